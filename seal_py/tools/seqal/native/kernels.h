/* The three loops that have NEON, AVX2 and plain forms. All forms give the same answers.
 *
 * A kernel may read and write up to KERNEL_SLACK bytes past the end of any array it is given. */
#pragma once
#include "bases.h"
#include "scoring.h"

enum {
    KERNEL_SLACK = 96,
    RANKED_LENGTH = 5, /* bases that a rank is computed from */
    SYNCMER_LENGTH = 9, /* bases under five ranks in a row */
    MAX_BAND = 160,    /* diagonals; a multiple of every vector's width */
    BAND_STRIDE = MAX_BAND + 32,
    UNREACHABLE = 255, /* where a band's byte costs saturate */
};

/* The extension of an alignment from a fixed start, by dynamic programming on a band.
 *
 * costs[row][lane] is the least cost of aligning the first `row` bases of the query to the first
 * `row + lane - origin` of the target. A step down is a match or mismatch, a step right a
 * deletion, and a step down and left an insertion. A kernel may fill more lanes than `width`, up
 * to MAX_BAND: the caller chooses a width outside which all costs reach the bound. */
typedef struct {
    const uint8_t *query, *target; /* codes; the target is readable from -origin */
    int rows, origin, width;
    uint8_t (*costs)[BAND_STRIDE];
    int bound;   /* in: only cheaper extensions matter; out: the cheapest, with its clip */
    int end_row; /* out: where the cheapest ends, or 0 if none beats the bound */
    int end_cost, rows_filled;
} band;

typedef struct {
    const char *name;
    /* Letters of either case to codes, in place. The slack must hold `A`. True if any is N. */
    bool (*encode)(uint8_t *bases, int length);
    /* Sets bit i if an open syncmer starts at i: the middle one of its five ranks is the strict
     * minimum. `ranks` is scratch space. Bits past `length - SYNCMER_LENGTH` are undefined. */
    void (*mark_syncmers)(const uint8_t *codes, int length, uint8_t *ranks, uint64_t *syncmers);
    /* Fills the rows after the first, until none can beat the bound. */
    void (*fill_band)(band *band);
} kernel_set;

extern const kernel_set plain_kernels;
/* NEON or AVX2 if this CPU has it, and otherwise the plain ones. */
const kernel_set *fastest_kernels(void);

/* A 5-mer's rank is the sum of a weight for each of its four pairs of bases. The last two rows
 * are the first two for the other strand, so that both strands of a 5-mer rank alike. */
extern const uint8_t RANK_WEIGHTS[4][16];

static inline int substitution_cost(int code) {
    return code == UNKNOWN_BASE ? UNKNOWN_COST : MISMATCH_COST;
}

static inline int clip_cost(int bases) { return bases ? CLIP_COST + bases : 0; }

/* Takes note of a finished row's least cost. False if no later row can beat the bound. */
static inline bool note_row(band *band, int row, int least) {
    band->rows_filled = row;
    if (least >= min_int(band->bound, UNREACHABLE)) return false;
    int total = least + clip_cost(band->rows - row);
    if (total < band->bound) band->bound = total, band->end_row = row, band->end_cost = least;
    return true;
}
