/* For a small genome: a filter that spares most of the look-ups in near_seeds.c.
 *
 * A stem is a seed, on either strand, without its first flank. If the genome has no seed with a
 * read's stem, no change in that flank can make one. A large genome has nearly every stem. */
#pragma once
#include "seeds.h"

enum {
    MAX_STEM_GENOME = 16 << 20, /* bases; a tenth of all stems are then present */
    STEM_BITS_PER_BASE = 8,     /* twenty for each stem */
};

typedef struct {
    uint64_t *bits; /* NULL if there is no filter */
    uint64_t bit_count;
} stem_filter;

static inline uint64_t stem_bit(const stem_filter *stems, uint64_t seed) {
    return ((seed >> 2 * SEED_FLANK) * 0x9e3779b97f4a7c15ull >> 32) * stems->bit_count >> 32;
}

static inline void add_stem(stem_filter *stems, uint64_t seed) {
    uint64_t bit = stem_bit(stems, seed);
    stems->bits[bit / 64] |= 1ull << bit % 64;
}

static inline bool may_have_stem(const stem_filter *stems, uint64_t seed) {
    uint64_t bit = stem_bit(stems, seed);
    return !stems->bits || stems->bits[bit / 64] >> bit % 64 & 1;
}
