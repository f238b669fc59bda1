/* Logarithms and powers from the four operations alone. The C library's differ in their last bit
 * between CPUs, and that bit could change a digit of the output. */
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

#define LN_2 0.6931471805599453
#define LN_10 2.302585092994046

static inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t greater(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t rounded(double positive) { return (int64_t)(positive + 0.5); }

/* Of a positive number, to 13 digits. */
static inline double natural_log(double x) {
    int exponent;
    double fraction = frexp(x, &exponent);
    if (fraction < 0.75) fraction *= 2, exponent--;
    double z = (fraction - 1) / (fraction + 1), sum = 0;
#pragma GCC unroll 10
    for (int odd = 19; odd > 0; odd -= 2) sum = sum * (z * z) + 1.0 / odd;
    return exponent * LN_2 + 2 * z * sum;
}

static inline double exponential(double x) {
    if (x < -700) return 0;
    int exponent = (int)(x / LN_2 + (x < 0 ? -0.5 : 0.5));
    double rest = x - exponent * LN_2, sum = 1;
#pragma GCC unroll 12
    for (int term = 12; term > 0; term--) sum = 1 + sum * (rest * (1.0 / term));
    return ldexp(sum, exponent);
}

static inline double phred_of(double probability) {
    return natural_log(probability) * (-10 / LN_10);
}
static inline double probability_of(double phred) { return exponential(phred * (-LN_10 / 10)); }

static inline uint64_t word_at(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* Of 8 bytes or more. */
static inline uint32_t hash_of(const uint8_t *bytes, int length) {
    uint64_t hash = 0;
    for (int i = 0; i + 8 < length; i += 8) hash = mix(hash, word_at(bytes + i));
    return mix(hash, word_at(bytes + length - 8)) * 0x9e3779b97f4a7c15 >> 32;
}
