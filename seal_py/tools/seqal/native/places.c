/* From the places where a seed occurs to hits. */
#include "search.h"

enum {
    PLACES_AT_ONCE = 48, /* that memory is asked for */
    SIDE_BY_SIDE = 8,    /* candidates whose costs one vector holds */
    LIST_AHEAD = 100,    /* places: a seed with more is seldom taken */
    /* For XA, a word at the edge of what matches may cost this much, and three words that are
     * unlike the genome rule a place out. */
    EDGE_COST_FOR_XA = 4 * MISMATCH_COST,
    UNLIKE_WORDS_FOR_XA = 3,
};

static inline void want_diagonal(const genome *genome, const query *q, int64_t diagonal,
                                 burst *lines) {
    add_to_burst(lines, word_of(genome, diagonal), word_of(genome, diagonal + q->length) + 1);
}

static inline candidate candidate_at(const query *q, const seed *seed, uint64_t place) {
    int reverse = (place & 1) ^ seed->flipped;
    int offset = seed->offset + (-reverse & (q->length - SEED_LENGTH - 2 * seed->offset));
    return (candidate){(int64_t)(place >> 1) - offset, offset, reverse};
}

static hit *add_candidate(search *s, int mate, candidate c) {
    hit *h = add_hit(s, mate, c.reverse, c.diagonal);
    if (h) h->anchor_start = c.offset;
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
    int count = 0;
    int64_t last = 0;
    clear_bits(q->unique_starts, q->length);
    for (seed *seed = q->seeds, *end = seed + q->seed_count; seed < end; seed++) {
        slot found = seed->found = finish_probe(seed->probe);
        candidate c = q->unique[count] = candidate_at(q, seed, found.value);
        int64_t key = 2 * c.diagonal + c.reverse;
        count += (found.count == 1) & (key != last), last = found.count == 1 ? key : last;
        q->unique_starts[seed->offset >> 6] |= (uint64_t)(found.count <= 1) << (seed->offset & 63);
        add_to_burst_if(lines, seed->probe.lists + found.value, found.count - 2u < LIST_AHEAD);
    }
    q->unique_count = count;
    for (int i = 0; i < count; i++) want_diagonal(genome, q, q->unique[i].diagonal, lines);
    if (count) add_to_burst_if(lines, block_of(&genome->ambiguous, q->unique[0].diagonal), true);
}

/* Lists the candidates from `first` on, as many as go at once, and asks memory for them. */
static int list_candidates(search *s, const query *q, const seed *seed, int first, int end,
                           candidate *all) {
    int count = min_int(end - first, PLACES_AT_ONCE);
    for (int i = 0; i < count; i++) {
        all[i] = candidate_at(q, seed, place_of(seed, first + i));
        want_diagonal(s->genome, q, all[i].diagonal, &s->lines);
    }
    prefetch_burst(&s->lines);
    return count;
}

/* For each word of the read and each candidate. An N is no mismatch. */
static inline __attribute__((always_inline)) void count_mismatches(
    const search *s, const query *q, const candidate *all, int count, bool has_unknown,
    int16_t (*mismatches)[PLACES_AT_ONCE]) {
    int last = (q->length - 1) / BASES_PER_WORD;
    uint64_t last_bases = first_bases(q->length - last * BASES_PER_WORD);
    for (int i = 0; i < count; i++) {
        const uint64_t *read = q->packed[all[i].reverse], *unknown = q->unknown[all[i].reverse];
        const uint64_t *genome = word_of(s->genome, all[i].diagonal);
        uint64_t shift = (uint64_t)all[i].diagonal % BASES_PER_WORD, bits = 0;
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
 * beyond a gap, and counts as `unlike_cost`. So may part of a word beside it or at the read's end,
 * which counts as `edge_cost` at most. */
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
            sum += cheaper(last, limit) + (~like & unlike_cost);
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
    const query *q = s->reads[mate];
    int highest = highest_read_cost(s, mate);
    for (candidate all[PLACES_AT_ONCE]; first < end; first += PLACES_AT_ONCE) {
        int count = list_candidates(s, q, seed, first, end, all);
        int16_t rough[PLACES_AT_ONCE];
        estimate_costs(s, q, all, count, CHEAPEST_GAP, 0, rough);
        for (int i = 0; i < count; i++) {
            hit *h = NULL;
            if (rough[i] > highest) sift_out(s, mate, all[i], rough[i] - highest);
            else h = add_candidate(s, mate, all[i]);
            if (h) admit_hit(s, h), highest = highest_read_cost(s, mate);
        }
    }
}

/* Adds the places at which `sample` of the read matches too, but for a third of its bases. */
void add_places_like(search *s, int mate, const seed *seed, span sample) {
    const query *q = s->reads[mate];
    int length = sample.end - sample.start, offsets[2] = {sample.start, q->length - sample.end};
    candidate all[PLACES_AT_ONCE];
    for (int first = 0, end = seed->found.count; first < end; first += PLACES_AT_ONCE) {
        int count = list_candidates(s, q, seed, first, end, all);
        for (candidate *c = all; c < all + count; c++) {
            int at = offsets[c->reverse];
            uint64_t bits = mismatches_at(q, c->reverse, at, s->genome, c->diagonal + at, length);
            if (3 * count_bases(bits) <= length) add_candidate(s, mate, *c);
        }
    }
}

/* For a read that is placed already: the hits are measured, but take no part in the search. */
static void add_copies(search *s, int mate, candidate *all, int count, int highest_cost) {
    int16_t rough[PLACES_AT_ONCE];
    estimate_costs(s, s->reads[mate], all, count, EDGE_COST_FOR_XA,
                   highest_cost / UNLIKE_WORDS_FOR_XA + 1, rough);
    for (int i = 0; i < count; i++) {
        hit *h = rough[i] <= highest_cost ? add_candidate(s, mate, all[i]) : NULL;
        if (h) measure_hit(s, h);
    }
}

void add_copies_from_seed(search *s, int mate, const seed *seed, int highest_cost) {
    candidate all[PLACES_AT_ONCE];
    for (int first = 0, end = seed->found.count; first < end; first += PLACES_AT_ONCE) {
        int count = list_candidates(s, s->reads[mate], seed, first, end, all);
        add_copies(s, mate, all, count, highest_cost);
    }
}

void add_copies_from_near_misses(search *s, int mate, int highest_cost) {
    if (s->near_miss_counts[mate])
        add_copies(s, mate, s->near_misses[mate], s->near_miss_counts[mate], highest_cost);
}
