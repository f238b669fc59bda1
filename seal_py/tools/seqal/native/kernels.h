/* The loops that have NEON, AVX2 and plain forms. All forms give the same answers.
 *
 * A kernel may read and write up to KERNEL_SLACK bytes past the end of any array it is given. */
#pragma once
#include "bases.h"
#include "scoring.h"

enum {
    KERNEL_SLACK = 96,
    RANKED_LENGTH = 5, /* bases that a rank is computed from */
    SYNCMER_LENGTH = 9, /* bases under five ranks in a row */
    SIEVE_NIBBLES = 8, /* of a word that `sieve` seeks: 16 packed bases */
    MAX_BAND = 160,    /* diagonals; a multiple of every vector's width */
    BAND_STRIDE = MAX_BAND + 32,
    UNREACHABLE = 224, /* a band's costs from here on are not exact; bytes need the rest as room */
};

/* The extension of an alignment from a fixed start, by dynamic programming on a band.
 *
 * costs[row][lane] is the least cost of aligning the first `row` bases of the query to the first
 * `row + lane - origin` of the target. A step down is a match or mismatch, a step right a
 * deletion, and a step down and left an insertion, which after the first row never follows a
 * deletion: the other order costs the same. A kernel may fill more lanes than `width`, up to
 * MAX_BAND: the caller chooses a width outside which all costs reach the bound. */
typedef struct {
    const uint8_t *query, *target; /* codes; the target is readable from -origin */
    int rows, origin, width;
    uint8_t (*costs)[BAND_STRIDE];
    int bound;   /* in: only cheaper extensions matter; out: the cheapest, with its clip */
    int end_row; /* out: where the cheapest ends, or 0 if none beats the bound */
    int end_cost, rows_filled;
} band;

/* Where to put a sequence as codes and packed. A packed N is A. */
typedef struct {
    uint8_t *codes;
    uint64_t *packed;
} strand;

typedef struct {
    const char *name;
    /* Letters of either case to a strand and its reverse complement. Reads no slack of `letters`.
     * True if any is N. */
    bool (*encode)(const uint8_t *letters, int length, strand own, strand other);
    /* Whole words of packed bases to codes. */
    void (*unpack)(const uint64_t *packed, int words, uint8_t *codes);
    /* Codes to BAM's four bits each. */
    void (*to_nibbles)(const uint8_t *codes, int length, uint8_t *nibbles);
    /* Phred+33 to numbers, perhaps in reverse. Uses no slack. */
    void (*to_phred)(const uint8_t *text, int length, bool reverse, uint8_t *qualities);
    /* Sets bit i if an open syncmer starts at i: the middle one of its five ranks is the strict
     * minimum. `ranks` is scratch space. Bits past `length - SYNCMER_LENGTH` are undefined. */
    void (*mark_syncmers)(const uint8_t *codes, int length, uint8_t *ranks, uint64_t *syncmers);
    /* For each of `count` bytes, the bits that all the tables have for the nibbles from there on,
     * low nibble first. Sets a bit of `any` for each that has some; later bits are undefined. */
    void (*sieve)(const uint8_t *bytes, int count, const uint8_t (*tables)[16], uint8_t *bits,
                  uint64_t *any);
    /* Fills the rows, until none can beat the bound. */
    void (*fill_band)(band *band);
    /* For each lane, the best score of a stretch without gaps, up to 255. One that reaches the
     * last row also scores the clip that it spares. */
    void (*score_lanes)(const band *band, uint8_t *scores);
} kernel_set;

extern const kernel_set plain_kernels;
/* NEON or AVX2 if this CPU has it, and otherwise the plain ones. */
const kernel_set *fastest_kernels(void);

/* A 5-mer's rank is the sum of a weight for each of its four pairs of bases. The last two rows
 * are the first two for the other strand, so that both strands of a 5-mer rank alike. */
extern const uint8_t RANK_WEIGHTS[4][16];

extern const uint8_t BAM_NIBBLES[16];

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
