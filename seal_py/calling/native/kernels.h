/* The loops that have vector and plain forms. All forms give the same bits.
 *
 * A kernel may read and write up to SLACK bytes past the end of any array that it is given. */
#pragma once
#include "alignment.h"

/* A read is compared with a haplotype along one diagonal, and this many on each side. A longer gap
 * is less likely than the read's being misplaced, which caps all likelihoods anyway. */
enum { HMM_REACH = 4, HMM_BAND = 2 * HMM_REACH + 1 };

#define GAP_EXTENDS 0.1f
#define GAP_CLOSES 0.9f
/* Every cell is scaled up by HMM_SCALE, and HMM_FLOOR is added on the diagonal, so that none
 * becomes a denormal number. It is 10⁻²⁰ after scaling, far below any likelihood that counts. */
#define HMM_SCALE 0x1p60f
#define HMM_FLOOR 0.01f

typedef struct {
    const uint8_t *bases;
    const float *errors, *gap_rates; /* for each base of the read */
    const uint8_t *haplotype; /* from the lowest diagonal's first base; zeros beyond its ends */
    int length;
    float likelihood; /* out: summed over all starts in the band, and scaled */
} hmm_pair;

typedef struct {
    int match, mismatch, open, extend; /* `open` is for a gap's first base */
} scoring;

enum { BAND_STEP = 8, UNREACHABLE = -(1 << 29) };

/* A cell's step: how its best path arrives, whether an insertion into it goes on from the row
 * before, and whether a deletion into the next cell opens here. */
enum { ALIGNED, INSERTED, DELETED, ARRIVAL = 3, INSERTION_GOES_ON = 4, DELETION_OPENS = 8 };

/* Cell `d` of a row pairs that row's base with `target[row + d]`. */
typedef struct {
    const uint8_t *query;
    const int32_t *target; /* negative before its start, where no path may go */
    int rows, width; /* a multiple of BAND_STEP */
    scoring scoring;
    int32_t *best, *inserted; /* of the last row, and then BAND_STEP that are unreachable */
    uint8_t *steps; /* out: for each cell */
} band;

/* The indels that a read's end is tried against, in bases either way. */
enum { MAX_SHIFT = 10 };

typedef struct {
    const char *name;
    /* BAM's two bases a byte to one. True if any is not A, C, G or T. */
    bool (*unpack)(const uint8_t *packed, int length, uint8_t *bases);
    /* Sets bit i if base i differs from the reference's, or its quality is below `least`, and
     * clears the rest of the last word. */
    void (*mark_doubtful)(const uint8_t *bases, const uint8_t *reference, const uint8_t *qualities,
                          int least, int length, uint64_t *marks);
    int (*count_mismatches)(const uint8_t *a, const uint8_t *b, int length);
    /* Bit i says if `bases[i]` is `base`, for i from 0 to 31. */
    uint32_t (*find_base)(const uint8_t *bases, uint8_t base);
    /* The first index from `from` on at which the seed's 8 bases start, or else `end`. */
    int (*find_seed)(const uint8_t *bases, int from, int end, const uint8_t *seed);
    void (*add_qualities)(const uint8_t *qualities, int length, uint32_t *sums);
    void (*pair_hmm)(hmm_pair *pairs, int count);
    void (*fill_band)(const band *band);
} kernel_set;

extern const kernel_set plain_kernels;
/* NEON, AVX2 or AVX-512 if this CPU has it, and otherwise the plain ones. */
const kernel_set *fastest_kernels(void);
void pair_hmm_avx512(hmm_pair *pairs, int count);

enum { MARK_WORDS = MAX_READ_SPAN / 64 + 1 };

/* Runs the statement that follows for each set bit `i` below `length`. */
#define FOR_MARKS(i, marks, length) \
    for (int word_ = 0, i; word_ * 64 < (length); word_++) \
        for (uint64_t left_ = (marks)[word_]; \
             left_ && (i = word_ * 64 + __builtin_ctzll(left_), true); left_ &= left_ - 1)
