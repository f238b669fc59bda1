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
VECTORIZED vector subtract_saturating(vector a, vector b) { return _mm256_subs_epu8(a, b); }
VECTORIZED vector maximum(vector a, vector b) { return _mm256_max_epu8(a, b); }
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

/* The greatest of each lane and those before it. */
VECTORIZED vector running_maximum(vector v) {
    v = maximum(v, _mm256_slli_si256(v, 1)), v = maximum(v, _mm256_slli_si256(v, 2));
    v = maximum(v, _mm256_slli_si256(v, 4)), v = maximum(v, _mm256_slli_si256(v, 8));
    vector last = _mm256_shuffle_epi8(v, splat(15));
    return maximum(v, _mm256_permute2x128_si256(last, last, 0x08));
}

VECTORIZED vector lane_numbers(void) {
    return _mm256_set_epi64x(0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908,
                             0x0706050403020100);
}

VECTORIZED vector reversed(vector v) {
    v = _mm256_shuffle_epi8(v, subtract_saturating(splat(31), lane_numbers()));
    return _mm256_permute4x64_epi64(v, 0x4e);
}

/* Four lanes, each below 4, to a byte. The first goes in its lowest bits. */
VECTORIZED void store_packed(uint8_t *to, vector v) {
    v = _mm256_madd_epi16(_mm256_maddubs_epi16(v, _mm256_set1_epi16(0x0401)),
                          _mm256_set1_epi32(0x00100001));
    v = _mm256_shuffle_epi8(v, _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64((__m128i *)to, _mm_unpacklo_epi32(_mm256_castsi256_si128(v),
                                                       _mm256_extracti128_si256(v, 1)));
}

/* Each byte of `word`, from the lowest, in four lanes. */
VECTORIZED vector fourfold(uint64_t word) {
    return _mm256_shuffle_epi8(_mm256_set1_epi64x(word),
                               both(_mm256_srli_epi16(lane_numbers(), 2), splat(7)));
}

/* Two lanes, each below 16, to a byte. The first goes in its highest bits. */
VECTORIZED void store_nibbles(uint8_t *to, vector v) {
    v = _mm256_maddubs_epi16(v, _mm256_set1_epi16(0x0110));
    _mm_storeu_si128((__m128i *)to,
                     _mm_packus_epi16(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1)));
}

VECTORIZED vector splat_four(uint32_t bytes) { return _mm256_set1_epi32(bytes); }
VECTORIZED vector high_nibbles(vector v) { return both(_mm256_srli_epi16(v, 4), splat(15)); }

/* Lane i takes lane i + 1 of `v`, and the last lane takes the first of `after`. */
VECTORIZED vector shift_down(vector v, vector after) {
    return _mm256_alignr_epi8(_mm256_permute2x128_si256(v, after, 0x21), v, 1);
}
