/* Sixteen bytes at a time, with what every x86-64 and Arm processor has. */
#pragma once
#include <stdint.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

typedef uint8_t byte_vector __attribute__((vector_size(16), aligned(1), may_alias));

static inline byte_vector vector_at(const void *at) { return *(const byte_vector *)at; }

/* The top bit of each byte, as of a comparison's result. The first is the lowest. */
static inline uint64_t bits_of(byte_vector found) {
#if defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8((__m128i)found);
#else
    uint64_t halves[2];
    __builtin_memcpy(halves, &found, sizeof halves);
    for (int i = 0; i < 2; i++)
        halves[i] = (halves[i] & 0x8080808080808080) * 0x0002040810204081 >> 56;
    return halves[0] | halves[1] << 8;
#endif
}

/* A bit for each of `size` bytes, a multiple of 16 up to 64, that is the same in both. */
static inline uint64_t equal_bits(const uint8_t *a, const uint8_t *b, int size) {
    uint64_t bits = 0;
    for (int at = 0; at < size; at += 16)
        bits |= bits_of((byte_vector)(vector_at(a + at) == vector_at(b + at))) << at;
    return bits;
}
