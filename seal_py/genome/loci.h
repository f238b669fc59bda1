/* Loci: a contig's number and a position, both from 0, in one integer that sorts as reads do.
 * loci.py is the same for Python. */
#pragma once
#include <stdint.h>

/* A position before its contig's start gives a locus before it too. */
static inline int64_t locus_of(int64_t contig, int64_t position) {
    return contig * (1ll << 32) + position;
}

static inline int64_t contig_of(int64_t locus) { return locus >> 32; }
static inline int64_t position_of(int64_t locus) { return locus & UINT32_MAX; }

/* The loci from `start` on and before `end`: a row of intervals.py's `Intervals`. */
typedef struct {
    int64_t start, end;
} interval;

/* In a sorted list whose last interval lies after every locus. */
static inline const interval *first_ending_after(const interval *from, int64_t locus) {
    while (from->end <= locus) from++;
    return from;
}

/* The number of the first of `count` sorted intervals that ends after `locus`, or else `count`. */
static inline int64_t find_ending_after(const interval *intervals, int64_t count, int64_t locus) {
    int64_t low = 0, high = count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (intervals[middle].end > locus) high = middle;
        else low = middle + 1;
    }
    return low;
}
