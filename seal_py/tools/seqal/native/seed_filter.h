/* For a small genome: a filter that spares most of the look-ups in near_seeds.c.
 *
 * It hashes each seed, on either strand, without its first flank. If a read's 19-mer fails it, no
 * change in that flank can make a seed of the genome. In a large genome nearly all would pass. */
#pragma once
#include "seeds.h"

enum {
    MAX_FILTERED_GENOME = 16 << 20, /* bases; a tenth of all 19-mers then pass */
    FILTER_BITS_PER_BASE = 8,       /* twenty for each entry */
};

typedef struct {
    uint64_t *bits; /* NULL if there is no filter */
    uint64_t bit_count;
} seed_filter;

static inline uint64_t filter_bit(const seed_filter *filter, uint64_t seed) {
    return ((seed >> 2 * SEED_FLANK) * 0x9e3779b97f4a7c15ull >> 32) * filter->bit_count >> 32;
}

static inline void add_to_filter(seed_filter *filter, uint64_t seed) {
    uint64_t bit = filter_bit(filter, seed);
    filter->bits[bit / 64] |= 1ull << bit % 64;
}

static inline bool passes_filter(const seed_filter *filter, uint64_t seed) {
    uint64_t bit = filter_bit(filter, seed);
    return !filter->bits || filter->bits[bit / 64] >> bit % 64 & 1;
}
