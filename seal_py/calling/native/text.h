/* Numbers as VCF has them. Each function writes at `at`, and returns where it stopped. */
#pragma once
#include "numbers.h"

#define PUT(at, literal) ((char *)memcpy(at, literal, sizeof literal - 1) + sizeof literal - 1)

static inline char *put_number(char *at, uint64_t number) {
    int digits = 1;
    for (uint64_t bound = 10; number >= bound; bound *= 10) digits++;
    for (int i = digits - 1; i >= 0; i--) at[i] = '0' + number % 10, number /= 10;
    return at + digits;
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
