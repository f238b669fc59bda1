/* From the places where a seed occurs to hits. */
#include "search.h"

enum { PREFETCH_DISTANCE = 10 }; /* places: enough work to cover a cache miss */

static inline void prefetch_diagonal(const genome *genome, const query *q, int64_t diagonal) {
    prefetch(word_of(genome, diagonal));
    prefetch(word_of(genome, diagonal + q->length) + 1);
}

typedef struct {
    int64_t diagonal;
    int offset; /* of the seed */
    bool reverse;
} candidate;

static inline candidate candidate_at(const query *q, const seed *seed, uint64_t place) {
    bool reverse = (place & 1) != seed->flipped;
    int offset = reverse ? q->length - SEED_LENGTH - seed->offset : seed->offset;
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
        if (h) prefetch_diagonal(s->genome, q, h->diagonal);
    }
}

/* Asks for what the first seeds' hits will need. Most of them are one hit. */
void prefetch_places(const genome *genome, const query *q) {
    int64_t last = 0;
    for (const seed *seed = q->seeds; seed < q->seeds + q->seed_count; seed++) {
        if (seed->found.count > 1) prefetch(seed->probe.lists + seed->found.value);
        if (seed->found.count != 1) continue;
        int64_t diagonal = candidate_at(q, seed, seed->found.value).diagonal;
        if (diagonal != last) prefetch_diagonal(genome, q, last = diagonal);
    }
    prefetch_stretches(&genome->contigs, last), prefetch_stretches(&genome->ambiguous, last);
}

/* A low estimate of a candidate's cost with gaps, from the mismatches in each word of bases. A
 * word that is unlike the genome may lie beyond a gap, and so may part of a word beside it or at
 * the read's end. Such words count for little, and an N for nothing. */
static inline int rough_cost(const search *s, const query *q, candidate c) {
    int cost = 0, last_cost = 0;
    bool after_unlike = true;
    for (int from = 0; from < q->length; from += BASES_PER_WORD) {
        int length = min_int(q->length - from, BASES_PER_WORD);
        uint64_t bits = differing_bases(q->packed[c.reverse][from / BASES_PER_WORD],
                                        bases_at(s->genome->packed, c.diagonal + from));
        if (q->has_unknown) bits &= ~q->unknown[c.reverse][from / BASES_PER_WORD];
        int mismatches = count_bases(bits & first_bases(length));
        bool unlike = 2 * mismatches >= length;
        cost += unlike ? min_int(last_cost, CHEAPEST_GAP) : last_cost;
        last_cost = unlike ? 0 : mismatches * MISMATCH_COST;
        if (after_unlike) last_cost = min_int(last_cost, CHEAPEST_GAP);
        after_unlike = unlike;
    }
    return cost + min_int(last_cost, CHEAPEST_GAP);
}

/* Most places of a common seed are far worse than the best so far, and never become hits. Those
 * that do are measured at once, which raises the bar for the rest. */
void sift_places(search *s, int mate, const seed *seed, int first, int end) {
    const query *q = s->reads[mate];
    int highest = highest_read_cost(s, mate);
    for (int i = first, ahead = first; i < end; i++) {
        for (; ahead < min_int(i + PREFETCH_DISTANCE, end); ahead++)
            prefetch_diagonal(s->genome, q, candidate_at(q, seed, place_of(seed, ahead)).diagonal);
        candidate c = candidate_at(q, seed, place_of(seed, i));
        int rough = rough_cost(s, q, c);
        s->sifted_out[mate] += rough > highest;
        hit *h = rough <= highest ? add_candidate(s, mate, c) : NULL;
        if (h) admit_hit(s, h), highest = highest_read_cost(s, mate);
    }
}
