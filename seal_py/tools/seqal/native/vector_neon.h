/* Vectors of 16 unsigned bytes, in NEON. vector_avx2.h has the same operations. */
#pragma once
#include <arm_neon.h>

#define VECTOR_NAME "neon"
#define VECTORIZED static inline
#define cpu_has_vectors() true

typedef uint8x16_t vector;
typedef uint16_t lane_bits;
enum { LANES = 16 };

VECTORIZED vector load(const uint8_t *from) { return vld1q_u8(from); }
VECTORIZED void store(uint8_t *to, vector v) { vst1q_u8(to, v); }
VECTORIZED vector splat(int value) { return vdupq_n_u8(value); }
VECTORIZED vector add(vector a, vector b) { return vaddq_u8(a, b); }
VECTORIZED vector add_saturating(vector a, vector b) { return vqaddq_u8(a, b); }
VECTORIZED vector subtract_saturating(vector a, vector b) { return vqsubq_u8(a, b); }
VECTORIZED vector maximum(vector a, vector b) { return vmaxq_u8(a, b); }
VECTORIZED vector minimum(vector a, vector b) { return vminq_u8(a, b); }
VECTORIZED vector both(vector a, vector b) { return vandq_u8(a, b); }
VECTORIZED vector unless(vector mask, vector v) { return vbicq_u8(v, mask); }
VECTORIZED vector equal(vector a, vector b) { return vceqq_u8(a, b); }
VECTORIZED vector choose(vector mask, vector yes, vector no) { return vbslq_u8(mask, yes, no); }
VECTORIZED vector times_four(vector v) { return vshlq_n_u8(v, 2); }
VECTORIZED vector look_up(const uint8_t table[16], vector i) { return vqtbl1q_u8(load(table), i); }
VECTORIZED vector splat_last(vector v) { return vdupq_laneq_u8(v, 15); }
VECTORIZED int least_lane(vector v) { return vminvq_u8(v); }

VECTORIZED lane_bits bits_of(vector mask) {
    vector bits = both(mask, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201ull)));
    bits = vpaddq_u8(bits, bits);
    bits = vpaddq_u8(bits, bits);
    return vgetq_lane_u16(vreinterpretq_u16_u8(vpaddq_u8(bits, bits)), 0);
}

/* The greatest of each lane and those before it. */
VECTORIZED vector running_maximum(vector v) {
    v = maximum(v, vextq_u8(splat(0), v, 15)), v = maximum(v, vextq_u8(splat(0), v, 14));
    v = maximum(v, vextq_u8(splat(0), v, 12));
    return maximum(v, vextq_u8(splat(0), v, 8));
}

VECTORIZED vector lane_numbers(void) {
    return vcombine_u8(vcreate_u8(0x0706050403020100), vcreate_u8(0x0f0e0d0c0b0a0908));
}

VECTORIZED vector reversed(vector v) { return vqtbl1q_u8(v, vsubq_u8(splat(15), lane_numbers())); }

/* Four lanes, each below 4, to a byte. The first goes in its lowest bits. */
VECTORIZED void store_packed(uint8_t *to, vector v) {
    v = vshlq_u8(v, vreinterpretq_s8_u32(vdupq_n_u32(0x06040200)));
    v = vpaddq_u8(v, v);
    uint32_t bytes = vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(v, v)), 0);
    memcpy(to, &bytes, sizeof bytes);
}

/* Each byte of `word`, from the lowest, in four lanes. */
VECTORIZED vector fourfold(uint64_t word) {
    return vqtbl1q_u8(vreinterpretq_u8_u64(vdupq_n_u64(word)), vshrq_n_u8(lane_numbers(), 2));
}

/* Two lanes, each below 16, to a byte. The first goes in its highest bits. */
VECTORIZED void store_nibbles(uint8_t *to, vector v) {
    v = vshlq_u8(v, vreinterpretq_s8_u16(vdupq_n_u16(4)));
    vst1_u8(to, vget_low_u8(vpaddq_u8(v, v)));
}

VECTORIZED vector splat_four(uint32_t bytes) { return vreinterpretq_u8_u32(vdupq_n_u32(bytes)); }
VECTORIZED vector high_nibbles(vector v) { return vshrq_n_u8(v, 4); }

/* Lane i takes lane i + 1 of `v`, and the last lane takes the first of `after`. */
VECTORIZED vector shift_down(vector v, vector after) { return vextq_u8(v, after, 1); }
