/* The kernels of kernels.h, written once over the compiler's vectors, for NEON or AVX2. */
#include "kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>
#define VECTOR_NAME "avx2"
#define VECTORIZED static inline __attribute__((target("avx2,popcnt")))
#define cpu_has_vectors() __builtin_cpu_supports("avx2")
#define LANE_NUMBERS {0, 1, 2, 3, 4, 5, 6, 7}
enum { WIDTH = 32 };
#elif defined(__aarch64__)
#include <arm_neon.h>
#define VECTOR_NAME "neon"
#define VECTORIZED static inline
#define cpu_has_vectors() true
#define LANE_NUMBERS {0, 1, 2, 3}
enum { WIDTH = 16 };
#endif

#ifdef VECTOR_NAME

enum { LANES = WIDTH / 4 };

typedef uint8_t bytes __attribute__((vector_size(WIDTH), aligned(1), may_alias));
typedef int8_t byte_mask __attribute__((vector_size(WIDTH)));
typedef int32_t integers __attribute__((vector_size(WIDTH), aligned(4), may_alias));
typedef float floats __attribute__((vector_size(WIDTH)));

VECTORIZED bytes load(const uint8_t *from) { return *(const bytes *)from; }

VECTORIZED uint32_t bits_of(byte_mask mask) {
#if defined(__x86_64__)
    return _mm256_movemask_epi8((__m256i)mask);
#else
    uint8x16_t bits = (uint8x16_t)mask & (uint8x16_t)vdupq_n_u64(0x8040201008040201);
    return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
#endif
}

VECTORIZED void unpack(const uint8_t *restrict packed, int length, uint8_t *restrict bases) {
    /* In whole steps, which the compiler vectorizes. Qualities follow the bases in a record. */
    enum { STEP = 16 };
    int i = 0;
    for (; i < length && length >= 2 * STEP; i += 2 * STEP)
        for (int j = 0; j < STEP; j++) {
            uint16_t two = packed[i / 2 + j];
            two = (two >> 4 | two << 8) & 0x0f0f;
            memcpy(bases + i + 2 * j, &two, 2);
        }
    if (i < length) plain_kernels.unpack(packed, length, bases);
}

VECTORIZED void mark_doubtful(const uint8_t *bases, const uint8_t *reference,
                              const uint8_t *qualities, int least, int length, uint64_t *marks) {
    for (int i = 0; i < length; i += 64) {
        uint64_t word = 0;
        for (int j = 0; j < 64; j += WIDTH)
            word |= (uint64_t)bits_of((load(bases + i + j) != load(reference + i + j)) |
                                      (load(qualities + i + j) < (uint8_t)least)) << j;
        marks[i / 64] = length - i < 64 ? word & ((1ull << (length - i)) - 1) : word;
    }
}

VECTORIZED int count_mismatches(const uint8_t *a, const uint8_t *b, int length) {
    int count = 0, i = 0;
    for (; i + WIDTH <= length; i += WIDTH)
        count += __builtin_popcount(bits_of(load(a + i) != load(b + i)));
    uint32_t last = bits_of(load(a + i) != load(b + i)) & ((1u << (length - i)) - 1);
    return count + __builtin_popcount(last);
}

VECTORIZED uint32_t find_base(const uint8_t *bases, uint8_t base) {
    uint32_t found = 0;
    for (int i = 0; i < 32; i += WIDTH) found |= bits_of(load(bases + i) == base) << i;
    return found;
}

VECTORIZED void add_qualities(const uint8_t *restrict qualities, int length,
                              uint32_t *restrict sums) {
    for (int i = 0; i < length; i++) sums[i] += qualities[i];
}

/* Each lane is one pair. */
typedef struct {
    integers base, faced; /* `faced` is on the lowest diagonal */
    floats error, gap_rate;
} hmm_row;

VECTORIZED void transpose(const hmm_pair *pairs, int count, int longest, hmm_row *restrict rows) {
    int shortest = count < LANES ? 0 : longest;
    for (int lane = 0; lane < count; lane++) shortest = lesser(shortest, pairs[lane].length);
    memset(rows + shortest, 0, (longest + HMM_BAND - shortest) * sizeof *rows);
    for (int lane = 0; lane < count; lane++) {
        hmm_pair pair = pairs[lane];
        int row = 0;
        for (; row < pair.length; row++) {
            rows[row].base[lane] = pair.bases[row];
            rows[row].faced[lane] = pair.haplotype[row];
            rows[row].error[lane] = pair.errors[row];
            rows[row].gap_rate[lane] = pair.gap_rates[row];
        }
        for (; row < pair.length + HMM_BAND - 1; row++) rows[row].faced[lane] = pair.haplotype[row];
    }
}

/* As `likelihood_of` in kernels_plain.c, for up to LANES pairs. */
VECTORIZED void fill_lanes(hmm_pair *pairs, int count) {
    hmm_row rows[MAX_READ_LENGTH + HMM_BAND];
    int longest = 0;
    for (int lane = 0; lane < count; lane++) longest = greater(longest, pairs[lane].length);
    transpose(pairs, count, longest, rows);
    floats matched[HMM_BAND + 1] = {0}, inserted[HMM_BAND + 1] = {0}, gapped[HMM_BAND];
    for (int d = 0; d < HMM_BAND; d++) gapped[d] = (floats){0} + HMM_SCALE;
    for (int row = 0; row < longest;) {
        int stop = longest;
        for (int lane = 0; lane < count; lane++)
            if (pairs[lane].length > row) stop = lesser(stop, pairs[lane].length);
        for (; row < stop; row++) {
            floats right = 1 - rows[row].error, wrong = rows[row].error * (1.0f / 3);
            floats opens = rows[row].gap_rate, stays = 1 - (opens + opens), deleted = {0};
#pragma GCC unroll 16
            for (int d = 0; d < HMM_BAND; d++) {
                integers faced = rows[row + d].faced, is_right = (faced & rows[row].base) > 0;
                integers either = (is_right & (integers)right) | (~is_right & (integers)wrong);
                floats emitted = (floats)(either & (faced > 0));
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
        for (int lane = 0; lane < count; lane++)
            if (pairs[lane].length == row) pairs[lane].likelihood = sum[lane];
    }
}

VECTORIZED void pair_hmm(hmm_pair *pairs, int count) {
    for (int i = 0; i < count; i += LANES) fill_lanes(pairs + i, lesser(count - i, LANES));
}

VECTORIZED integers larger(integers a, integers b) {
#if defined(__x86_64__)
    return (integers)_mm256_max_epi32((__m256i)a, (__m256i)b);
#else
    return (integers)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
#endif
}

/* Writes the lowest byte of each lane. */
VECTORIZED void store_bytes(uint8_t *to, integers v) {
#if defined(__x86_64__)
    __m128i low = _mm256_castsi256_si128((__m256i)v),
            high = _mm256_extracti128_si256((__m256i)v, 1);
    __m128i halves = _mm_packs_epi32(low, high), narrow = _mm_packus_epi16(halves, halves);
#else
    uint8x8_t narrow = vmovn_u16(vcombine_u16(vmovn_u32((uint32x4_t)v), vdup_n_u16(0)));
#endif
    memcpy(to, &narrow, LANES);
}

/* Deletions run along a row. With each cell's score less the extensions up to it, the best one to
 * open from is a running maximum. */
VECTORIZED void fill_band(const band *given) {
    const band b = *given;
    const scoring s = b.scoring;
    const integers lane = LANE_NUMBERS, unreachable = (integers){0} + UNREACHABLE;
    for (int row = 0; row < b.rows; row++) {
        integers before = unreachable, extensions = lane * s.extend;
        for (int d = 0; d < b.width; d += LANES, extensions += LANES * s.extend) {
            integers *best = (integers *)(b.best + d),
                     *last_inserted = (integers *)(b.inserted + d);
            integers faced = *(const integers *)(b.target + row + d);
            integers aligned =
                *best + s.mismatch + ((faced == b.query[row]) & (s.match - s.mismatch));
            integers opened = __builtin_shuffle(best[0], best[1], lane + 1) + s.open;
            integers longer =
                __builtin_shuffle(last_inserted[0], last_inserted[1], lane + 1) + s.extend;
            integers inserted =
                ((faced < 0) & unreachable) | (~(faced < 0) & larger(opened, longer));
            integers undeleted = larger(aligned, inserted), level = undeleted - extensions,
                     most = level;
#pragma GCC unroll 3
            for (int by = 1; by < LANES; by *= 2)
                most = larger(most, __builtin_shuffle(most, (lane - by) & (lane >= by)));
            most = larger(most, before);
            integers earlier = __builtin_shuffle(before, most, lane + (LANES - 1));
            integers deleted = earlier + extensions + (s.open - s.extend),
                     is_deleted = deleted > undeleted;
            store_bytes(b.steps + row * b.width + d,
                        (is_deleted & DELETED) | (~is_deleted & (inserted > aligned) & INSERTED) |
                            (~(opened > longer) & INSERTION_GOES_ON) |
                            ((level > earlier) & DELETION_OPENS));
            *best = larger(undeleted, deleted), *last_inserted = inserted;
            before = __builtin_shuffle(most, (integers){0} + (LANES - 1));
        }
    }
}

static const kernel_set vector_kernels = {
    VECTOR_NAME, unpack, mark_doubtful, count_mismatches, find_base, add_qualities, pair_hmm,
    fill_band,
};

const kernel_set *fastest_kernels(void) {
    return cpu_has_vectors() ? &vector_kernels : &plain_kernels;
}

#else

const kernel_set *fastest_kernels(void) { return &plain_kernels; }

#endif
