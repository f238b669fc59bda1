/* FS, SOR and QD, which follow from a site's counts. A table has the reads of the reference and of
 * other alleles, forward and reverse. */
#pragma once
#include "numbers.h"

enum { FISHER_READS = 200 }; /* a table of over twice as many is scaled down to this */

/* GATK replaces a QD this high by a random one around 30, and filters are trained on that. */
#define HIGHEST_QD 35.0
#define USUAL_HIGH_QD 30.0
#define HIGH_QD_DEVIATION 3.0

/* FS: Fisher's exact test, two-sided, in phred. */
static inline double strand_phred(const int table[2][2]) {
    int total = table[0][0] + table[0][1] + table[1][0] + table[1][1], t[2][2];
    double scale = total > 2 * FISHER_READS ? (double)total / FISHER_READS : 1;
    for (int i = 0; i < 4; i++) t[i / 2][i % 2] = table[i / 2][i % 2] / scale;
    int first = t[0][0] + t[0][1], second = t[1][0] + t[1][1], forward = t[0][0] + t[1][0];
    int low = greater(forward - second, 0), high = lesser(forward, first);
    double weights[2 * FISHER_READS + 1], all = 0, as_odd = 0;
    weights[low] = 1;
    for (int x = low; x < high; x++)
        weights[x + 1] =
            weights[x] * (first - x) * (forward - x) / ((x + 1) * (second - forward + x + 1));
    for (int x = low; x <= high; x++) {
        all += weights[x];
        if (weights[x] <= weights[t[0][0]] * (1 + 1e-6)) as_odd += weights[x];
    }
    return phred_of(as_odd / all);
}

/* SOR: the symmetric odds ratio. */
static inline double strand_odds(const int table[2][2]) {
    double reference = (table[0][0] + 1.0) / (table[0][1] + 1),
           other = (table[1][0] + 1.0) / (table[1][1] + 1);
    double ratio = reference / other + other / reference;
    return natural_log(ratio * fmin(reference, 1 / reference) / fmin(other, 1 / other));
}

static inline double quality_by_depth(double quality, int64_t depth, int64_t position) {
    if (quality / depth < HIGHEST_QD) return quality / depth;
    /* The sum of twelve uniform numbers is close to normal. These follow from the position. */
    uint64_t hash = position;
    double sum = 0;
    for (int i = 0; i < 12; i++) sum += (uint32_t)(hash = mix(hash, i + 1)) * 0x1p-32;
    return USUAL_HIGH_QD + HIGH_QD_DEVIATION * (sum - 6);
}
