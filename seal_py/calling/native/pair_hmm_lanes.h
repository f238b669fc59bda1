/* The pair-HMM of kernels_plain.c over the compiler's vectors, with a pair in each lane. The file
 * that includes this defines VECTORIZED, LANES and LANE_NUMBERS. */
#pragma once
#include "kernels.h"

typedef int32_t integers __attribute__((vector_size(4 * LANES), aligned(1), may_alias));
typedef float floats __attribute__((vector_size(4 * LANES)));

typedef struct {
    floats error, gap_rate;
    integers base, faced; /* `faced` is on the lowest diagonal */
} hmm_row;

VECTORIZED void transpose(integers square[LANES]) {
    const integers lane = LANE_NUMBERS;
#pragma GCC unroll 4
    for (int size = 1; size < LANES; size *= 2) {
        integers low = lane + (((lane & size) != 0) & (LANES - size));
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++) {
            if (i & size) continue;
            integers first = square[i], second = square[i + size];
            square[i] = __builtin_shuffle(first, second, low);
            square[i + size] = __builtin_shuffle(first, second, low + size);
        }
    }
}

/* A vector of each pair's array from `row` on, turned so that each pair has a lane. A pair that has
 * ended gives its first rows again. */
#define LOAD_SQUARE(square, pairs, array, row, extra_rows) \
    do { \
        _Pragma("GCC unroll 16") for (int l_ = 0; l_ < LANES; l_++) \
            square[l_] = *(const integers *)(pairs[l_].array + \
                                             (row < pairs[l_].length + extra_rows ? row : 0)); \
        transpose(square); \
    } while (0)

/* Past a pair's end its chances are 0, so that no lane meets a NaN. */
VECTORIZED void lay_out(const hmm_pair *pairs, integers lengths, int longest,
                        hmm_row *restrict rows) {
    integers square[LANES];
    for (int row = 0; row < longest; row += LANES) {
        LOAD_SQUARE(square, pairs, errors, row, 0);
        for (int i = 0; i < LANES; i++)
            rows[row + i].error = (floats)(square[i] & (row + i < lengths));
        LOAD_SQUARE(square, pairs, gap_rates, row, 0);
        for (int i = 0; i < LANES; i++)
            rows[row + i].gap_rate = (floats)(square[i] & (row + i < lengths));
    }
    for (int row = 0; row < longest + HMM_BAND - 1; row += 4 * LANES) {
        integers faced[LANES];
        LOAD_SQUARE(square, pairs, bases, row, 0);
        LOAD_SQUARE(faced, pairs, haplotype, row, HMM_BAND - 1);
        for (int i = 0; i < LANES && row + 4 * i < longest + HMM_BAND - 1; i++)
            for (int byte = 0; byte < 4; byte++) {
                rows[row + 4 * i + byte].base = square[i] >> 8 * byte & 255;
                rows[row + 4 * i + byte].faced = faced[i] >> 8 * byte & 255;
            }
    }
}

VECTORIZED floats emission(integers faced, integers base, floats right, floats wrong) {
#if LANES == 16
    __mmask16 is_faced = _mm512_test_epi32_mask((__m512i)faced, (__m512i)faced);
    __mmask16 is_right = _mm512_test_epi32_mask((__m512i)faced, (__m512i)base);
    return _mm512_mask_mov_ps(_mm512_maskz_mov_ps(is_faced, wrong), is_right, right);
#else
    integers is_right = (faced & base) > 0;
    return (floats)(((is_right & (integers)right) | (~is_right & (integers)wrong)) & (faced > 0));
#endif
}

/* For LANES pairs. */
VECTORIZED floats fill_lanes(const hmm_pair *pairs) {
    hmm_row rows[MAX_READ_LENGTH + HMM_BAND + LANES];
    uint64_t last_rows[MAX_READ_LENGTH / 64 + 1] = {0};
    integers lengths;
    int longest = 0;
    for (int lane = 0; lane < LANES; lane++) {
        int length = lengths[lane] = pairs[lane].length;
        longest = greater(longest, length);
        last_rows[length / 64] |= 1ull << length % 64;
    }
    lay_out(pairs, lengths, longest, rows);
    floats matched[HMM_BAND + 1] = {0}, inserted[HMM_BAND + 1] = {0}, gapped[HMM_BAND];
    for (int d = 0; d < HMM_BAND; d++) gapped[d] = (floats){0} + HMM_SCALE;
    integers likelihoods = {0};
    int row = 0;
    FOR_MARKS(stop, last_rows, longest + 1) {
        for (; row < stop; row++) {
            floats right = 1 - rows[row].error, wrong = rows[row].error * (1.0f / 3);
            floats opens = rows[row].gap_rate, stays = 1 - (opens + opens), deleted = {0};
#pragma GCC unroll 16
            for (int d = 0; d < HMM_BAND; d++) {
                floats emitted = emission(rows[row + d].faced, rows[row].base, right, wrong);
                matched[d] = emitted * (matched[d] * stays + gapped[d] * GAP_CLOSES);
                if (d == HMM_REACH) matched[d] += HMM_FLOOR;
                inserted[d] = matched[d + 1] * opens + inserted[d + 1] * GAP_EXTENDS;
                gapped[d] = inserted[d] + deleted;
                deleted = matched[d] * opens + deleted * GAP_EXTENDS;
            }
        }
        floats sum = {0};
#pragma GCC unroll 16
        for (int d = 0; d < HMM_BAND; d++) sum += matched[d] + inserted[d];
        likelihoods |= (integers)sum & (lengths == stop);
    }
    return (floats)likelihoods;
}

VECTORIZED void pair_hmm(hmm_pair *pairs, int count) {
    for (int first = 0; first < count; first += LANES) {
        hmm_pair lanes[LANES];
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = pairs[lesser(first + lane, count - 1)];
        floats likelihoods = fill_lanes(lanes);
        for (int lane = 0; lane < lesser(LANES, count - first); lane++)
            pairs[first + lane].likelihood = likelihoods[lane];
    }
}
