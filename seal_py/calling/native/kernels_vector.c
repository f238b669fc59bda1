/* The kernels of kernels.h, written once over the compiler's vectors, for NEON or AVX2. */
#include "kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>
#define VECTOR_NAME "avx2"
#define VECTORIZED static inline __attribute__((target("avx2,popcnt")))
#define cpu_has_vectors() __builtin_cpu_supports("avx2")
#define LANE_NUMBERS {0, 1, 2, 3, 4, 5, 6, 7}
#define LANES 8
#elif defined(__aarch64__)
#include <arm_neon.h>
#define VECTOR_NAME "neon"
#define VECTORIZED static inline
#define cpu_has_vectors() true
#define LANE_NUMBERS {0, 1, 2, 3}
#define LANES 4
#endif

#ifdef VECTOR_NAME
#include "pair_hmm_lanes.h"

enum { WIDTH = 4 * LANES };

typedef uint8_t bytes __attribute__((vector_size(WIDTH), aligned(1), may_alias));
typedef int8_t byte_mask __attribute__((vector_size(WIDTH)));

VECTORIZED bytes load(const uint8_t *from) { return *(const bytes *)from; }

VECTORIZED uint32_t bits_of(byte_mask mask) {
#if defined(__x86_64__)
    return _mm256_movemask_epi8((__m256i)mask);
#else
    uint8x16_t bits = (uint8x16_t)mask & (uint8x16_t)vdupq_n_u64(0x8040201008040201);
    return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
#endif
}

/* In whole vectors, unless the read is so short that they might pass its qualities. */
VECTORIZED bool unpack(const uint8_t *restrict packed, int length, uint8_t *restrict bases) {
    typedef uint8_t half __attribute__((vector_size(WIDTH / 2), aligned(1), may_alias));
    typedef uint16_t pairs __attribute__((vector_size(WIDTH)));
    if (length < WIDTH) return plain_kernels.unpack(packed, length, bases);
    uint32_t odd = 0;
    for (int i = 0; i < length; i += WIDTH) {
        pairs two = __builtin_convertvector(*(const half *)(packed + i / 2), pairs);
        bytes each = *(bytes *)(bases + i) = (bytes)((two >> 4 | two << 8) & 0x0f0f);
        uint32_t inside = (1ull << lesser(length - i, WIDTH)) - 1;
        odd |= bits_of((each == 0) | ((each & (each - 1)) != 0)) & inside;
    }
    return odd;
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

VECTORIZED uint32_t find_word(const uint8_t *bases, const uint8_t *word) {
    uint32_t found = 0;
    for (int i = 0; i < 32; i += WIDTH) {
        byte_mask equal = load(bases + i) == word[0];
        for (int j = 1; j < 8; j++) equal &= load(bases + i + j) == word[j];
        found |= bits_of(equal) << i;
    }
    return found;
}

VECTORIZED int find_seed(const uint8_t *bases, int from, int end, const uint8_t *seed) {
    for (uint32_t found; from < end; from += 32)
        if ((found = find_word(bases + from, seed)))
            return lesser(from + __builtin_ctz(found), end);
    return end;
}

VECTORIZED void add_qualities(const uint8_t *restrict qualities, int length,
                              uint32_t *restrict sums) {
    for (int i = 0; i < length; i++) sums[i] += qualities[i];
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

#define KERNELS(name, hmm) \
    {name, unpack, mark_doubtful, count_mismatches, find_base, find_seed, add_qualities, hmm, \
     fill_band}

const kernel_set *fastest_kernels(void) {
    static const kernel_set vector_kernels = KERNELS(VECTOR_NAME, pair_hmm);
    if (!cpu_has_vectors()) return &plain_kernels;
#if defined(__x86_64__)
    static const kernel_set wide_kernels = KERNELS("avx512", pair_hmm_avx512);
    if (__builtin_cpu_supports("avx512dq")) return &wide_kernels;
#endif
    return &vector_kernels;
}

#else

const kernel_set *fastest_kernels(void) { return &plain_kernels; }

#endif
