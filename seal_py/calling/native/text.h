/* Numbers as VCF has them. Each function writes at `at`, and returns where it stopped. */
#pragma once
#include "numbers.h"

#define PUT(at, literal) ((char *)memcpy(at, literal, sizeof literal - 1) + sizeof literal - 1)

/* A digit in each byte, with the first in the lowest. */
static inline uint32_t four_digits(uint32_t number) {
    uint32_t pairs = number / 100 | number % 100 << 16, tens = pairs * 103 >> 10 & 0x000f000f;
    return tens | (pairs - 10 * tens) << 8;
}

static inline char *put_digits(char *at, uint32_t digits, int skipped) {
    digits = (digits + 0x30303030) >> 8 * skipped;
    memcpy(at, &digits, sizeof digits);
    return at + 4 - skipped;
}

static inline char *put_small_number(char *at, uint32_t number) {
    uint32_t digits = four_digits(number);
    return put_digits(at, digits, __builtin_ctz(digits | 1 << 24) / 8);
}

static __attribute__((unused)) char *put_large_number(char *at, uint64_t number) {
    uint64_t high = number / 10000;
    at = high < 10000 ? put_small_number(at, high) : put_large_number(at, high);
    return put_digits(at, four_digits(number % 10000), 0);
}

/* It may also change the three bytes after the number. */
static inline char *put_number(char *at, uint64_t number) {
    return number < 10000 ? put_small_number(at, number) : put_large_number(at, number);
}

static inline char *put_numbers(char *at, const int *numbers, int count) {
    for (int i = 0; i < count; i++) at = PUT(put_number(at, numbers[i]), ",");
    return at - 1;
}

/* With 2 to 4 decimals. */
static inline char *put_decimal(char *at, double value, int decimals) {
    int scale = decimals == 2 ? 100 : decimals == 3 ? 1000 : 10000;
    int64_t scaled = rounded(fabs(value) * scale);
    if (value < 0 && scaled) *at++ = '-';
    char *point = put_number(at, scaled / scale);
    at = put_number(point, scale + scaled % scale);
    *point = '.';
    return at;
}

/* An INFO field and its semicolon, or nothing for NAN. */
static inline char *put_rank(char *at, const char *key, double score) {
    return isnan(score) ? at : PUT(put_decimal(stpcpy(at, key), score, 3), ";");
}
