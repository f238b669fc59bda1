/* Vectors of 32 unsigned bytes, in AVX2. vector_neon.h has the same operations. */
#pragma once
#include <immintrin.h>

#define VECTOR_NAME "avx2"
#define VECTORIZED static inline __attribute__((target("avx2")))
#define cpu_has_vectors() \
    (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && \
     __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt"))

typedef __m256i vector;
typedef uint32_t lane_bits;
enum { LANES = 32 };

VECTORIZED vector load(const uint8_t *from) { return _mm256_loadu_si256((const vector *)from); }
VECTORIZED void store(uint8_t *to, vector v) { _mm256_storeu_si256((vector *)to, v); }
VECTORIZED vector splat(int value) { return _mm256_set1_epi8((char)value); }
VECTORIZED vector add(vector a, vector b) { return _mm256_add_epi8(a, b); }
VECTORIZED vector add_saturating(vector a, vector b) { return _mm256_adds_epu8(a, b); }
VECTORIZED vector minimum(vector a, vector b) { return _mm256_min_epu8(a, b); }
VECTORIZED vector both(vector a, vector b) { return _mm256_and_si256(a, b); }
VECTORIZED vector unless(vector mask, vector v) { return _mm256_andnot_si256(mask, v); }
VECTORIZED vector equal(vector a, vector b) { return _mm256_cmpeq_epi8(a, b); }
VECTORIZED vector times_four(vector v) { return add(add(v, v), add(v, v)); }
VECTORIZED lane_bits bits_of(vector mask) { return _mm256_movemask_epi8(mask); }

VECTORIZED vector choose(vector mask, vector yes, vector no) {
    return _mm256_blendv_epi8(no, yes, mask);
}

VECTORIZED vector look_up(const uint8_t table[16], vector i) {
    __m128i half = _mm_loadu_si128((const __m128i *)table);
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(half), i);
}

VECTORIZED vector splat_last(vector v) {
    return _mm256_shuffle_epi8(_mm256_permute2x128_si256(v, v, 0x11), splat(15));
}

VECTORIZED int least_lane(vector v) {
    __m128i half = _mm_min_epu8(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1));
    return _mm_extract_epi16(_mm_minpos_epu16(_mm_min_epu8(half, _mm_srli_epi16(half, 8))), 0);
}

/* In each sixteen lanes, lane i takes lane i - count. The first lanes take 0. */
#define shift_within_sixteen(v, count) _mm256_slli_si256(v, count)

/* Each lane's number among its sixteen. */
VECTORIZED vector sixteen_lanes(void) {
    const int64_t low = 0x0706050403020100, high = 0x0f0e0d0c0b0a0908;
    return _mm256_set_epi64x(high, low, high, low);
}

/* Only AVX2 has two halves. The lower comes from `rest`. */
VECTORIZED vector sixteenth_in_upper_half(vector v, vector rest) {
    return _mm256_permute2x128_si256(rest, _mm256_shuffle_epi8(v, splat(15)), 0x20);
}

/* Lane i takes lane i + 1 of `v`, and the last lane takes the first of `after`. */
VECTORIZED vector shift_down(vector v, vector after) {
    return _mm256_alignr_epi8(_mm256_permute2x128_si256(v, after, 0x21), v, 1);
}
