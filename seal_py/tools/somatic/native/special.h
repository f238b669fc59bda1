/* The gamma function and what follows from it. As in numbers.h, any CPU gives the same bits. */
#pragma once
#include <stdbool.h>

#include "calling/native/numbers.h"

enum { SERIES_START = 10 }; /* from here on, the asymptotic series are good to 12 digits */

#define HALF_LOG_2_PI 0.9189385332046728

static inline double log_gamma(double x) {
    double skipped = 1;
    for (; x < SERIES_START; x++) skipped *= x;
    double r = 1 / (x * x), series = 1 / 12.0 - r * (1 / 360.0 - r * (1 / 1260.0 - r / 1680));
    double sum = (x - 0.5) * natural_log(x) - x + HALF_LOG_2_PI + series / x;
    return skipped == 1 ? sum : sum - natural_log(skipped);
}

static inline double digamma(double x) {
    double skipped = 0;
    for (; x < SERIES_START; x++) skipped += 1 / x;
    double r = 1 / (x * x), series = 1 / 12.0 - r * (1 / 120.0 - r * (1 / 252.0 - r / 240));
    return natural_log(x) - 0.5 / x - r * series - skipped;
}

static inline double log_beta(double a, double b) {
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b);
}

static inline double log_choose(double n, double k) {
    return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1);
}

/* The log of the chance of `k` or more in `n` trials. The side with falling terms is summed. */
static inline double log_binomial_tail(double n, double k, double p) {
    if (k <= 0 || p >= 1) return 0;
    bool is_upper = k > n * p;
    if (!is_upper) k = n - k + 1, p = 1 - p;
    double first = log_choose(n, k) + k * natural_log(p) + (n - k) * natural_log(1 - p), sum = 1;
    for (double term = 1; k < n && term > 1e-14; k++)
        sum += term *= (n - k) / (k + 1) * p / (1 - p);
    return is_upper ? first + natural_log(sum) : natural_log(1 - exponential(first) * sum);
}
