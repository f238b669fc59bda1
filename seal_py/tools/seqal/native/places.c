/* From the places where a seed occurs to hits. */
#include "search.h"

enum {
    PLACES_AT_ONCE = 48, /* that memory is asked for */
    SIDE_BY_SIDE = 8,    /* candidates whose costs one vector holds */
    LIST_AHEAD = 100,    /* places: a seed with more is seldom taken */
    /* For XA, a word at the edge of what matches may cost this much. */
    EDGE_COST_FOR_XA = 3 * MISMATCH_COST,
    /* So many words that are unlike the genome rule a place out, or one fewer among many places:
     * most of a large family's copies have a gap, and are far too poor even with it. */
    UNLIKE_WORDS_FOR_XA = 3,
    FEW_COPIES = 4,
};

static inline void want_diagonal(const genome *genome, const query *q, int64_t diagonal,
                                 burst *lines) {
    add_to_burst(lines, word_of(genome, diagonal), word_of(genome, diagonal + q->length) + 1);
}

static inline candidate candidate_at(const query *q, const seed *seed, uint64_t place) {
    int reverse = (place & 1) ^ seed->flipped;
    int offset = seed->offset + (-reverse & (q->length - SEED_LENGTH - 2 * seed->offset));
    int64_t diagonal = (int64_t)(place >> 1) - offset;
    return diagonal * (1 << CANDIDATE_SHIFT) + (uint16_t)(2 * offset + reverse);
}

static hit *add_candidate(search *s, int mate, candidate c) {
    hit *h = add_hit(s, mate, is_reverse(c), diagonal_of(c));
    if (h) h->anchor_start = offset_of(c);
    return h;
}

static uint64_t place_of(const seed *seed, int index) {
    if (seed->found.count == 1) return seed->found.value;
    return place_in_list(seed->probe.lists + seed->found.value, index);
}

void add_places(search *s, int mate, const seed *seed) {
    const query *q = s->reads[mate];
    for (int i = 0; i < seed->found.count; i++) {
        const hit *h = add_candidate(s, mate, candidate_at(q, seed, place_of(seed, i)));
        if (h) want_diagonal(s->genome, q, h->diagonal, &s->lines);
    }
}

/* Takes the seeds that have one place or none. Most of them point to the same. */
void take_unique_seeds(search *s, int mate) {
    query *q = s->reads[mate];
    for (int i = 0; i < q->unique_count; i++) add_candidate(s, mate, q->unique[i]);
    for (int word = 0; word * 64 + SEED_LENGTH <= q->length && s->hit_count < MAX_HITS; word++)
        q->taken[word] |= q->unique_starts[word];
    q->supported = NULL;
}

/* Ends the look-up of the seeds, lists the places of the unique ones, and adds to `lines` what
 * all will need next. No CPU could guess which are unique, so nothing branches. */
void finish_probes(const genome *genome, query *q, burst *lines) {
    int count = 0, single = 0, repeated = 0, common = 0;
    int64_t last = 0;
    clear_bits(q->unique_starts, q->length);
    const seed *end = q->seeds + q->seed_count;
    for (seed *seed = q->seeds; seed < end; seed++) seed->found = finish_probe(seed->probe);
    for (const seed *seed = q->seeds; seed < end; seed++) {
        slot found = seed->found;
        candidate c = q->unique[count] = candidate_at(q, seed, found.value);
        int64_t key = 2 * diagonal_of(c) + is_reverse(c);
        count += (found.count == 1) & (key != last), last = found.count == 1 ? key : last;
        single += found.count == 1, repeated += found.count > 1;
        common += found.count == TOO_MANY;
        q->unique_starts[seed->offset >> 6] |= (uint64_t)(found.count <= 1) << (seed->offset & 63);
        add_to_burst_if(lines, seed->probe.lists + found.value, found.count - 2u < LIST_AHEAD);
    }
    q->unique_count = count, q->single_count = single;
    q->repeated_count = repeated, q->common_count = common;
    for (int i = 0; i < count; i++) want_diagonal(genome, q, diagonal_of(q->unique[i]), lines);
}

/* The places of some seeds, a batch at a time. Memory is asked for each batch one turn ahead. */
typedef struct {
    const query *q;
    const seed *const *seeds; /* ends in NULL */
    int next, end;            /* within the first of those */
    int count, coming_count;
    candidate *batch, *coming, room[2][PLACES_AT_ONCE];
} place_reader;

static void want_list(const seed *seed, int first, int end) {
    const uint8_t *list = seed->probe.lists + seed->found.value;
    if (seed->found.count < 2) return;
    for (int at = first * PLACE_SIZE; at < end * PLACE_SIZE; at += CACHE_LINE) prefetch(list + at);
    prefetch(list + end * PLACE_SIZE);
}

static inline void list_candidates(const query *q, const seed *seed, int first, int count,
                                   candidate *all) {
    const uint8_t *list = seed->probe.lists + seed->found.value;
    if (seed->found.count == 1) {
        *all = candidate_at(q, seed, seed->found.value);
        return;
    }
    candidate at_zero[2] = {candidate_at(q, seed, 0), candidate_at(q, seed, 1)};
    for (int i = 0; i < count; i++) {
        uint64_t place = place_in_list(list, first + i);
        all[i] = (candidate)(place >> 1 << CANDIDATE_SHIFT) + at_zero[place & 1];
    }
}

static inline void want_candidates(const genome *genome, const query *q, const candidate *all,
                                   int count) {
    const uint64_t *first = genome->packed, *last = first + q->length / BASES_PER_WORD + 1;
    for (int i = 0; i < count; i++) {
        uint64_t word = (uint64_t)diagonal_of(all[i]) / BASES_PER_WORD;
        prefetch(first + word), prefetch(last + word);
    }
}

static void read_ahead(const search *s, place_reader *r) {
    int count = 0;
    while (*r->seeds && count < PLACES_AT_ONCE) {
        int more = min_int(r->end - r->next, PLACES_AT_ONCE - count);
        list_candidates(r->q, *r->seeds, r->next, more, r->coming + count);
        count += more, r->next += more;
        if (r->next == r->end && *++r->seeds) r->next = 0, r->end = (*r->seeds)->found.count;
    }
    want_candidates(s->genome, r->q, r->coming, r->coming_count = count);
}

/* `first` and `end` are for the first seed. All the places of the others are read. */
static void start_places(search *s, int mate, const seed *const *seeds, int first, int end,
                         place_reader *r) {
    r->q = s->reads[mate], r->seeds = seeds, r->next = first, r->end = end;
    r->batch = r->room[0], r->coming = r->room[1];
    want_list(*seeds, first, end);
    prefetch_burst(&s->lines);
    read_ahead(s, r);
}

static bool next_places(const search *s, place_reader *r) {
    candidate *spare = r->batch;
    r->batch = r->coming, r->count = r->coming_count, r->coming = spare, r->coming_count = 0;
    if (*r->seeds) read_ahead(s, r);
    return r->count;
}

/* For each word of the read and each candidate. An N is no mismatch. */
static inline __attribute__((always_inline)) void count_mismatches(
    const search *s, const query *q, const candidate *all, int count, bool has_unknown,
    int16_t (*mismatches)[PLACES_AT_ONCE]) {
    int last = (q->length - 1) / BASES_PER_WORD;
    uint64_t last_bases = first_bases(q->length - last * BASES_PER_WORD);
    for (int i = 0; i < count; i++) {
        const uint64_t *read = q->packed[is_reverse(all[i])];
        const uint64_t *unknown = q->unknown[is_reverse(all[i])];
        const uint64_t *genome = word_of(s->genome, diagonal_of(all[i]));
        uint64_t shift = (uint64_t)diagonal_of(all[i]) % BASES_PER_WORD, bits = 0;
        for (int word = 0; word <= last; word++) {
            bits = differing_bases(read[word], bases_at(genome + word, shift));
            if (has_unknown) bits &= ~unknown[word];
            mismatches[word][i] = count_bases(bits);
        }
        mismatches[last][i] = count_bases(bits & last_bases);
    }
}

/* The compiler's own vectors, which it builds for any CPU. A comparison gives -1 where true. */
typedef int16_t costs __attribute__((vector_size(SIDE_BY_SIDE * sizeof(int16_t))));

static inline costs cheaper(costs a, costs b) { return b ^ ((a ^ b) & (a < b)); }

/* A low estimate of each candidate's cost with gaps. A word that is unlike the genome may lie
 * beyond a gap, and counts as `unlike_cost`, or less if it is short. So may part of a word beside
 * it or at the read's end, which counts as `edge_cost` at most. */
static void estimate_costs(const search *s, const query *q, const candidate *all, int count,
                           int16_t edge_cost, int16_t unlike_cost, int16_t *rough) {
    int16_t mismatches[READ_WORDS][PLACES_AT_ONCE];
    if (q->has_unknown) count_mismatches(s, q, all, count, true, mismatches);
    else count_mismatches(s, q, all, count, false, mismatches);
    for (int first = 0; first < count; first += SIDE_BY_SIDE) {
        costs sum = {0}, last = {0}, edge = sum + edge_cost, most = edge, here;
        costs in_use = (costs){0, 1, 2, 3, 4, 5, 6, 7} < (int16_t)(count - first);
        for (int word = 0, left = q->length; left > 0; word++, left -= BASES_PER_WORD) {
            memcpy(&here, mismatches[word] + first, sizeof here);
            here &= in_use;
            costs like = here < (int16_t)((min_int(left, BASES_PER_WORD) + 1) / 2);
            costs limit = (like & INT16_MAX) | edge;
            int16_t unlike = min_int(unlike_cost, left * 3 / 4);
            sum += cheaper(last, limit) + (~like & unlike);
            last = cheaper((here & like) * MISMATCH_COST, most), most = limit;
        }
        sum += cheaper(last, edge);
        memcpy(rough + first, &sum, sizeof sum);
    }
}

/* `excess` is how far its rough cost is from mattering. */
static void sift_out(search *s, int mate, candidate c, int excess) {
    int *count = s->near_miss_counts + mate;
    int for_xa = s->reads[mate]->length * (100 - NEAR_EQUAL_PERCENT) / 100 - MARGIN;
    s->sifted_out[mate]++, s->near_misses[mate][*count] = c;
    *count += (*count < MAX_NEAR_MISSES) & (excess <= for_xa);
}

/* Most places of a common seed are far worse than the best so far, and never become hits. Those
 * that do are measured at once, which raises the bar for the rest. */
void sift_places(search *s, int mate, const seed *seed, int first, int end) {
    int highest = highest_read_cost(s, mate);
    const struct seed *seeds[] = {seed, NULL};
    place_reader r;
    for (start_places(s, mate, seeds, first, end, &r); next_places(s, &r);) {
        int16_t rough[PLACES_AT_ONCE];
        estimate_costs(s, r.q, r.batch, r.count, CHEAPEST_GAP, 0, rough);
        for (int i = 0; i < r.count; i++) {
            hit *h = NULL;
            if (rough[i] > highest) sift_out(s, mate, r.batch[i], rough[i] - highest);
            else h = add_candidate(s, mate, r.batch[i]);
            if (h) admit_hit(s, h), highest = highest_read_cost(s, mate);
        }
    }
}

/* Adds the places at which `sample` of the read matches too, but for a third of its bases. */
void add_places_like(search *s, int mate, const seed *seed, span sample) {
    const query *q = s->reads[mate];
    int length = sample.end - sample.start, offsets[2] = {sample.start, q->length - sample.end};
    const struct seed *seeds[] = {seed, NULL};
    place_reader r;
    for (start_places(s, mate, seeds, 0, seed->found.count, &r); next_places(s, &r);)
        for (candidate *c = r.batch; c < r.batch + r.count; c++) {
            int reverse = is_reverse(*c), at = offsets[reverse];
            uint64_t bits = mismatches_at(q, reverse, at, s->genome, diagonal_of(*c) + at, length);
            if (3 * count_bases(bits) <= length) add_candidate(s, mate, *c);
        }
}

/* Adds the places on ALT contigs. */
void add_alt_places(search *s, int mate, const seed *seed) {
    const query *q = s->reads[mate];
    for (int i = 0; i < seed->found.count; i++) {
        uint64_t place = place_of(seed, i);
        if (!contig_at(s, place >> 1)->label) continue;
        const hit *h = add_candidate(s, mate, candidate_at(q, seed, place));
        if (h) want_diagonal(s->genome, q, h->diagonal, &s->lines);
    }
}

/* For a read that is placed already: the hits are measured, but take no part in the search. */
static void add_copies(search *s, int mate, const candidate *all, int count, int highest_cost,
                       bool among_many) {
    int16_t rough[PLACES_AT_ONCE];
    estimate_costs(s, s->reads[mate], all, count, EDGE_COST_FOR_XA,
                   highest_cost / (UNLIKE_WORDS_FOR_XA - among_many) + 1, rough);
    for (int i = 0; i < count; i++) {
        hit *h = rough[i] <= highest_cost ? add_candidate(s, mate, all[i]) : NULL;
        if (h) measure_hit(s, h);
    }
}

void add_copies_from_seeds(search *s, int mate, const seed *const *seeds, int highest_cost) {
    place_reader r;
    for (start_places(s, mate, seeds, 0, (*seeds)->found.count, &r); next_places(s, &r);)
        add_copies(s, mate, r.batch, r.count, highest_cost, (*seeds)->found.count > FEW_COPIES);
}

void add_copies_from_near_misses(search *s, int mate, int highest_cost) {
    int count = s->near_miss_counts[mate];
    if (count) add_copies(s, mate, s->near_misses[mate], count, highest_cost, count > FEW_COPIES);
}
