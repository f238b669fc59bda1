/* Aligns a hit with gaps, by extending its anchor to the left and to the right.
 *
 * An extension to the left is one to the right on the other strand. Each gets the narrowest band
 * that holds every alignment cheaper than the one known, so it is exact for gaps up to the band's
 * limits. Gaps are then moved as far left as they go at the same cost. */
#include "search.h"

enum {
    MAX_INSERTION = 56, /* bases; the rest of the widest band allows deletions of 103 */
    NARROW_BAND = 32,   /* diagonals: a whole number of vectors, so that all kernels fill alike */
    MAX_SHORT_INSERTION = 14,
    MAX_TARGET = MAX_READ + MAX_BAND,
    SHIFT_PATIENCE = 3, /* new mismatches, at which a gap is moved no further */
    LIKELY_RUN = 8,     /* bases: see has_run_nearby. Fewer than a gap's cost seldom pay for it. */
    LONG_CLIP = 12,     /* bases; within a shorter one, reaching the read's end may pay */
    USUAL_ROWS = 16,    /* that a band fills in vain */
};

typedef struct {
    const uint8_t *query;
    uint8_t padding[MAX_INSERTION], target[MAX_TARGET + KERNEL_SLACK];
    int length, target_length;
    gap_kind kind;
    bool settled; /* whether no gap is to be sought on this side */
    /* The result. Its operations run from the far end back to the anchor. */
    int cost, read_used, target_used, op_count;
    uint32_t ops[MAX_CIGAR / 2];
} extension;

static int append_op(uint32_t *ops, int count, int kind, int length) {
    if (!length) return count;
    if (count && cigar_kind(ops[count - 1]) == kind) ops[count - 1] += length << 4;
    else ops[count++] = cigar_op(kind, length);
    return count;
}

/* Unpacks the first `count` codes of the target. Past the contig's end nothing matches. */
static void fetch_target(const search *s, const hit *h, bool leftward, int count, extension *e) {
    int64_t edge = h->diagonal + (leftward ? h->anchor_start : h->anchor_end);
    e->target_length = min_int64(leftward ? edge - h->contig->start : h->contig->end - edge, count);
    uint64_t words[MAX_TARGET / BASES_PER_WORD + 1];
    const uint64_t *packed = s->genome->packed;
    int word_count = (count + BASES_PER_WORD - 1) / BASES_PER_WORD;
    if (leftward)
        for (int i = 0; i < word_count; i++)
            words[i] = reverse_complement_word(bases_at(packed, edge -= BASES_PER_WORD));
    else
        for (int i = 0; i < word_count; i++) words[i] = bases_at(packed, edge + i * BASES_PER_WORD);
    memset(e->padding, NO_BASE, sizeof e->padding);
    s->kernels->unpack(words, word_count, e->target);
    if (e->target_length < count)
        memset(e->target + e->target_length, NO_BASE, count - e->target_length);
}

static void start_extension(const search *s, const hit *h, bool leftward, extension *e) {
    const query *q = s->reads[h->mate];
    e->length = leftward ? h->anchor_start : q->length - h->anchor_end;
    e->query = q->codes[h->reverse != leftward] + q->length - e->length;
    e->cost = h->ungapped[leftward].cost;
    e->target_used = e->read_used = h->ungapped[leftward].bases;
    e->op_count = append_op(e->ops, 0, CIGAR_MATCH, e->read_used);
}

/* The length of the gap that ends in a cell: positive for a deletion, negative for an insertion. */
static int gap_before(const band *b, int row, int lane) {
    int opened = b->costs[row][lane] - GAP_OPEN_COST;
    for (int length = 1;; length++) {
        if (length <= lane && b->costs[row][lane - length] + length * DELETED_BASE_COST <= opened)
            return length;
        if (length <= row && lane + length < b->width &&
            b->costs[row - length][lane + length] + length * INSERTED_BASE_COST <= opened)
            return -length;
    }
}

static int end_lane(const band *b) {
    const uint8_t *costs = b->costs[b->end_row];
    for (int shift = 0;; shift++) {
        if (b->origin + shift < b->width && costs[b->origin + shift] == b->end_cost)
            return b->origin + shift;
        if (shift <= b->origin && costs[b->origin - shift] == b->end_cost) return b->origin - shift;
    }
}

static void trace_back(const band *b, extension *e) {
    int lane = end_lane(b), row = b->end_row;
    /* A base or two past the contig's end can cost less as mismatches than as a clip. */
    row -= max_int(row + lane - b->origin - e->target_length, 0);
    e->cost = b->costs[row][lane] + clip_cost(e->length - row);
    e->read_used = row, e->target_used = row + lane - b->origin, e->op_count = 0;
    while (row || lane != b->origin) {
        int matched = 0;
        for (; row; row--, matched++) {
            int code = b->query[row - 1];
            int step = code == b->target[row - 1 + lane - b->origin] ? 0 : substitution_cost(code);
            if (b->costs[row - 1][lane] + step != b->costs[row][lane]) break;
        }
        e->op_count = append_op(e->ops, e->op_count, CIGAR_MATCH, matched);
        if (!row && lane == b->origin) break;
        int gap = gap_before(b, row, lane);
        e->op_count = append_op(e->ops, e->op_count, gap > 0 ? CIGAR_DELETION : CIGAR_INSERTION,
                                max_int(gap, -gap));
        lane -= gap, row += min_int(gap, 0);
    }
}

/* Whether a diagonal outside the narrow band matches well enough to pay for a gap that leads to
 * it. Most clips are adapter or another locus, and this is a tenth of the work of a wide band. */
static bool may_have_long_gap(const search *s, const band *b) {
    uint8_t scores[MAX_BAND + KERNEL_SLACK], most = 0;
    s->kernels->score_lanes(b, scores);
    memset(scores + max_int(b->origin - MAX_SHORT_INSERTION, 0), 0, NARROW_BAND);
    for (uint8_t lane = 0, origin = b->origin; lane < b->width; lane++) {
        uint8_t length = lane < origin ? origin - lane : lane - origin;
        uint8_t gain = scores[lane] > length ? scores[lane] - length : 0;
        most = gain > most ? gain : most;
    }
    return most > GAP_OPEN_COST;
}

/* Whether some of `part` matches exactly on another diagonal of the narrow band. Most rivals' clips
 * don't, and this is far less work than that band. The compiler makes it SIMD. */
static bool has_run_nearby(const search *s, const hit *h, span part) {
    enum { STARTS = BASES_PER_WORD - LIKELY_RUN + 1, OWN = NARROW_BAND / 2 };
    /* Bits, for each diagonal but the hit's own. Two are repeated, to fill the vectors. */
    static const uint64_t SHIFTS[NARROW_BAND] = {
        2,  2,  4,  6,  8,  10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30,
        34, 34, 36, 38, 40, 42, 44, 46, 48, 50, 52, 54, 56, 58, 60, 62,
    };
    uint64_t runs = 0;
    for (int at = part.start; at + LIKELY_RUN <= part.end; at += STARTS) {
        uint64_t read = bases_at(s->reads[h->mate]->packed[h->reverse], at), broken = ~0ull;
        uint64_t low = bases_at(s->genome->packed, h->diagonal + at - OWN);
        uint64_t high = bases_at(s->genome->packed, h->diagonal + at + OWN);
#pragma GCC unroll 1
        for (int lane = 0; lane < NARROW_BAND; lane++) {
            uint64_t bits = read ^ (low >> SHIFTS[lane] | high << (64 - SHIFTS[lane]));
            bits |= bits >> 1, bits |= bits >> 2, bits |= bits >> 4;
            broken &= bits | bits >> LIKELY_RUN;
        }
        runs |= ~broken & first_bases(min_int(part.end - at - LIKELY_RUN + 1, STARTS));
    }
    return runs & EACH_BASE;
}

/* Returns the least that the extension may cost. */
static int settle_if_unlikely(search *s, hit *h, bool leftward, extension *e) {
    span part = leftward ? (span){0, e->length} : (span){h->anchor_end, h->anchor_end + e->length};
    e->settled = e->kind == LIKELY_GAPS && e->length - e->read_used >= LONG_CLIP &&
                 !has_run_nearby(s, h, part);
    if (e->settled) h->gaps_tried = LIKELY_GAPS;
    return e->settled ? e->cost : min_int(e->cost, CHEAPEST_GAP);
}

/* An extension starts at a mismatch. If it cannot afford a gap and another edit, the gap must come
 * first, and all the rest must match. That spares a band for most reads with two errors. */
static bool lacks_only_gap(const search *s, const hit *h, bool leftward, const band *b) {
    enum { NEAR = LIKELY_RUN + (MISMATCH_COST + 1) / INSERTED_BASE_COST };
    if (b->bound > CHEAPEST_GAP + MISMATCH_COST || b->rows < NEAR) return false;
    int start = leftward ? h->anchor_start - NEAR : h->anchor_end;
    return !s->reads[h->mate]->has_unknown && !has_run_nearby(s, h, (span){start, start + NEAR});
}

static int band_effort(int rows, int width) { return (rows + 8) * ((width + 31) / 32 * 32); }

/* Replaces the extension if gaps bring its cost below both its own and `bound`. */
static void extend_with_gaps(search *s, hit *h, bool leftward, int bound, extension *e) {
    band b = {e->query, e->target, e->length, .costs = s->band_costs, min_int(bound, e->cost)};
    int for_bases = b.bound - 1 - GAP_OPEN_COST;
    if (for_bases < DELETED_BASE_COST || e->settled || lacks_only_gap(s, h, leftward, &b)) return;
    b.origin = min_int(for_bases / INSERTED_BASE_COST, MAX_INSERTION);
    b.width = min_int(b.origin + 1 + for_bases / DELETED_BASE_COST, MAX_BAND);
    fetch_target(s, h, leftward, b.rows + (b.width + 31) / 32 * 32 - b.origin, e);
    if (b.width > NARROW_BAND && !(e->kind == LONG_GAPS && may_have_long_gap(s, &b))) {
        b.origin = min_int(b.origin, MAX_SHORT_INSERTION), b.width = NARROW_BAND;
        h->gaps_tried = min_int(h->gaps_tried, max_int(e->kind, SHORT_GAPS));
    }
    s->kernels->fill_band(&b);
    s->band_cells += band_effort(b.rows_filled, b.width);
    if (b.end_row) trace_back(&b, e);
}

/* How far a gap can move left at no cost, if `room` bases can move to its other side. */
static int free_shift(const search *s, const hit *h, uint32_t gap, int offset, int64_t position,
                      int room) {
    const uint8_t *before = s->reads[h->mate]->codes[h->reverse] + offset;
    const uint8_t *after = before + (cigar_uses_read(gap) ? cigar_length(gap) : 0);
    int64_t past = position + (cigar_uses_reference(gap) ? cigar_length(gap) : 0);
    int best = 0, least = 0;
    for (int shift = 1, lost = 0; shift <= room && lost - least < SHIFT_PATIENCE; shift++) {
        lost += (before[-shift] == base_at(s->genome->packed, position - shift)) -
                (after[-shift] == base_at(s->genome->packed, past - shift));
        if (lost <= least) best = shift, least = lost;
    }
    return best;
}

static void move_gaps_left(const search *s, const hit *h, uint32_t *ops) {
    int offset = h->read_start;
    int64_t position = h->start;
    for (int i = 0; i < h->cigar_count; i++) {
        if (i && i + 1 < h->cigar_count && cigar_kind(ops[i - 1]) == CIGAR_MATCH &&
            cigar_kind(ops[i + 1]) == CIGAR_MATCH) {
            int shift = free_shift(s, h, ops[i], offset, position, cigar_length(ops[i - 1]) - 1);
            ops[i - 1] -= shift << 4, ops[i + 1] += shift << 4, offset -= shift, position -= shift;
        }
        if (cigar_uses_read(ops[i])) offset += cigar_length(ops[i]);
        if (cigar_uses_reference(ops[i])) position += cigar_length(ops[i]);
    }
}

static void adopt_extensions(search *s, hit *h, const extension *left, const extension *right) {
    uint32_t *ops = s->cigars + s->cigar_count;
    memcpy(ops, left->ops, left->op_count * sizeof *ops);
    int count = append_op(ops, left->op_count, CIGAR_MATCH, h->anchor_end - h->anchor_start);
    for (int i = right->op_count; i--;)
        count = append_op(ops, count, cigar_kind(right->ops[i]), cigar_length(right->ops[i]));
    h->superseded = false, s->reads[h->mate]->supported = NULL;
    h->cigar = ops, h->cigar_count = count, s->cigar_count += count;
    h->read_start = h->anchor_start - left->read_used;
    h->read_end = h->anchor_end + right->read_used;
    h->start = h->diagonal + h->anchor_start - left->target_used;
    h->end = h->diagonal + h->anchor_end + right->target_used;
    int clips = (left->read_used < left->length) + (right->read_used < right->length);
    h->score = s->reads[h->mate]->length - left->cost - right->cost + CLIP_COST * clips;
    h->peak = max_int(h->peak, h->score);
    h->cost = left->cost + right->cost + handicap(s, h);
    move_gaps_left(s, h, ops);
}

/* Deals with the diagonal that a gap leads to. If it has a hit, only one of the two may count. If
 * not it gets one, since in a tandem repeat it may do better with no gap at all. */
static void reach_diagonal(search *s, hit *h, int64_t diagonal, span along) {
    if (diagonal == h->diagonal) return;
    hit *other = find_hit(s, h->mate, h->reverse, diagonal);
    if (other && other->measured && !other->superseded && !h->superseded)
        (other->cost <= h->cost ? h : other)->superseded = true;
    if (!other && (other = add_hit(s, h->mate, h->reverse, diagonal)))
        other->anchor_start = along.start, other->rescued = true;
    if (other && !h->superseded) other->crossed_start = along.start, other->crossed_end = along.end;
}

static void reach_diagonals(search *s, hit *h) {
    int offset = h->read_start;
    int64_t position = h->start;
    for (const uint32_t *op = h->cigar; op < h->cigar + h->cigar_count; op++) {
        int length = cigar_length(*op);
        if (cigar_kind(*op) == CIGAR_MATCH)
            reach_diagonal(s, h, position - offset, (span){offset, offset + length});
        if (cigar_uses_read(*op)) offset += length;
        if (cigar_uses_reference(*op)) position += length;
    }
}

/* Improves the hit if gaps bring its cost to `highest_cost` or less, and raises its floor. */
void try_gaps(search *s, hit *h, int highest_cost, gap_kind kind) {
    bool done = h->fully_gapped && kind <= h->gaps_tried;
    if (done || s->cigar_count + MAX_CIGAR > CIGAR_POOL) return;
    int bound = min_int(highest_cost + 1, h->cost) - handicap(s, h);
    extension left, right;
    left.kind = right.kind = kind, h->gaps_tried = LONG_GAPS;
    start_extension(s, h, true, &left);
    start_extension(s, h, false, &right);
    int right_floor = settle_if_unlikely(s, h, false, &right), left_floor = 0;
    if (right_floor < bound) left_floor = settle_if_unlikely(s, h, true, &left);
    if (h->gaps_tried == LIKELY_GAPS) s->band_cells += band_effort(USUAL_ROWS, NARROW_BAND);
    if (left_floor + right_floor < bound) {
        extend_with_gaps(s, h, true, bound - right_floor, &left);
        extend_with_gaps(s, h, false, bound - left.cost, &right);
    }
    if (left.cost + right.cost < bound) {
        adopt_extensions(s, h, &left, &right);
        reach_diagonals(s, h);
    }
    int likely = h->gaps_tried == LIKELY_GAPS ? left_floor + right_floor + handicap(s, h) : 0;
    h->floor = min_int(h->cost, max_int(highest_cost + 1, likely));
    h->fully_gapped = h->floor == h->cost;
}
