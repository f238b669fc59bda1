/* Aligns a read along one diagonal, 32 bases at a time, visiting only the mismatches. */
#include "search.h"

/* Scores from which gaps are tried. A chance match of a seed or a rescue word seldom gets there. */
enum { GAPPED_SEED_SCORE = SEED_LENGTH + 3, GAPPED_RESCUE_SCORE = 14 };

/* So much of an alignment's cost may be bad luck, and says nothing of its tails. */
enum { CHANCE_COST = 2 * MISMATCH_COST };

/* A point on the diagonal, and the score of the bases before it. */
typedef struct {
    int offset, score;
} mark;

typedef struct {
    mark start, end; /* of the best local alignment */
    mark last;
    mark anchor; /* where the longest exact match starts */
    int anchor_length;
} walk;

/* The walk keeps its records as sort keys, so that it needs no branch: mismatches fall at random,
 * and a CPU cannot predict them. Ties go to the latest start and the earliest end. */
static inline int32_t start_key(mark m) { return m.score * 65536 + (MAX_READ - m.offset); }
static inline mark start_of(int32_t key) { return (mark){MAX_READ - (key & 65535), key >> 16}; }

static inline int64_t segment_key(int32_t start, mark end) {
    int64_t score = end.score - start_of(start).score;
    return score * (1ll << 48) | (int64_t)(MAX_READ - end.offset) << 32 | (uint32_t)start;
}

static inline int64_t run_key(mark start, int end) {
    return (int64_t)((end - start.offset) << 16 | start.offset) << 32 | (uint32_t)start.score;
}

static inline int cost_of_bits(uint64_t mismatches, uint64_t unknown) {
    int cost = count_bases(mismatches) * MISMATCH_COST;
    if (unknown) cost -= count_bases(mismatches & unknown) * (MISMATCH_COST - UNKNOWN_COST);
    return cost;
}

static inline __attribute__((always_inline)) walk walk_diagonal(const search *s, const hit *h,
                                                                span inside, bool has_unknown) {
    const query *q = s->reads[h->mate];
    mark run = {inside.start, inside.start};
    int32_t cost = 0, lowest = start_key(run);
    int64_t best = 0, longest = 0;
    for (int from = inside.start; from < inside.end; from += BASES_PER_WORD) {
        uint64_t bits =
            mismatches_at(q, h->reverse, from, s->genome, h->diagonal + from, inside.end - from);
        if (!bits) continue;
        uint64_t unknown = has_unknown ? bits & bases_at(q->unknown[h->reverse], from) : 0;
        /* A mismatch that closely follows another ends no best alignment, and one that another
         * closely follows starts none. So most of those in unrelated sequence need no visit. */
        uint64_t late = (bits ^ unknown) << 2, early = (bits ^ unknown) >> 2;
        late |= late << 2, late |= late << 4, early |= early >> 2, early |= early >> 4;
        for (uint64_t left = bits & ~(late & early); left; left &= left - 1) {
            uint64_t bit = left & -left;
            int offset = from + __builtin_ctzll(left) / 2;
            int before = cost + cost_of_bits(bits & (bit - 1), unknown);
            best = max_int64(best, segment_key(lowest, (mark){offset, offset - before}));
            longest = max_int64(longest, run_key(run, offset) & -(int64_t)!(late & bit));
            before += unknown & bit ? UNKNOWN_COST : MISMATCH_COST;
            run = (mark){offset + 1, offset + 1 - before};
            lowest = min_int(lowest, start_key(run));
        }
        cost += cost_of_bits(bits, unknown);
    }
    mark last = {inside.end, inside.end - cost};
    best = max_int64(best, segment_key(lowest, last));
    longest = max_int64(longest, run_key(run, inside.end));
    mark start = start_of((int32_t)best);
    mark end = {MAX_READ - (best >> 32 & 65535), start.score + (best >> 48)};
    return (walk){start, end, last, {longest >> 32 & 65535, (int32_t)longest}, longest >> 48};
}

static int cost_before(mark m) { return m.offset - m.score; }

/* The bases between the best local alignment and one end of the read. */
typedef struct {
    int cost, floor;
    bool clipped;
} tail;

/* Even beyond a gap, a tail is likely to lose points nearly as fast as the rest: `rate` in 256. */
static tail judge_tail(int length, int cost, int rate, bool leaves_contig) {
    bool several_mismatches = cost > MISMATCH_COST;
    bool clipped = length && (leaves_contig || cost >= clip_cost(length));
    if (clipped) cost = clip_cost(length);
    int floor = several_mismatches ? min_int(cost, CHEAPEST_GAP + length * rate / 256) : cost;
    return (tail){cost, floor, clipped};
}

/* Now and then the anchor lies outside the best alignment, which then says nothing of one side. */
static reach reach_of(int bases, int cost, int room) {
    return bases > 0 && cost < clip_cost(room) ? (reach){bases, cost} : (reach){0, clip_cost(room)};
}

/* `h->anchor_start` comes in as an offset that is known to lie in the contig. */
void measure_hit(search *s, hit *h) {
    int length = s->reads[h->mate]->length;
    h->contig = contig_at(s, h->diagonal + h->anchor_start);
    span inside = {max_int64(h->contig->start - h->diagonal, 0),
                   min_int64(h->contig->end - h->diagonal, length)};
    walk w = s->reads[h->mate]->has_unknown ? walk_diagonal(s, h, inside, true)
                                            : walk_diagonal(s, h, inside, false);
    int core = cost_before(w.end) - cost_before(w.start);
    int aligned = w.end.offset - w.start.offset;
    int rate = core > CHANCE_COST ? (core - CHANCE_COST) * 256 / aligned : 0;
    tail left = judge_tail(w.start.offset, cost_before(w.start), rate, inside.start > 0);
    tail right = judge_tail(length - w.end.offset, cost_before(w.last) - cost_before(w.end), rate,
                            inside.end < length);

    h->read_start = left.clipped ? w.start.offset : 0;
    h->read_end = right.clipped ? w.end.offset : length;
    h->start = h->diagonal + h->read_start, h->end = h->diagonal + h->read_end;
    h->anchor_start = w.anchor.offset, h->anchor_end = w.anchor.offset + w.anchor_length;
    h->cost = left.cost + core + right.cost;
    int to_the_left = left.cost + cost_before(w.anchor) - cost_before(w.start);
    h->ungapped[true] = reach_of(h->anchor_start - h->read_start, to_the_left, h->anchor_start);
    h->ungapped[false] =
        reach_of(h->read_end - h->anchor_end, h->cost - to_the_left, length - h->anchor_end);
    h->score = length - h->cost + CLIP_COST * (left.clipped + right.clipped);
    h->peak = w.end.score - w.start.score;
    h->floor = h->cost += handicap(s, h);
    h->measured = true;

    int saving = left.cost - left.floor + right.cost - right.floor;
    int needed = h->rescued ? GAPPED_RESCUE_SCORE : GAPPED_SEED_SCORE;
    if (h->peak >= needed) h->floor -= saving;
}
