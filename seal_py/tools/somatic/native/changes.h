/* A change of one base, between its neighbours, as damage to one strand causes it. */
#pragma once
#include "somatic.h"

enum { CHANGES = 128 }; /* without their strands */

/* A, C, G and T are 0 to 3. */
static inline int rank_of(uint8_t base) { return __builtin_ctz(base); }

/* From the highest bits: the base (A or C), the one before, the one after, the new base, and 1 if
 * all those are of the reverse strand. NO_CHANGE if a base is not known. */
static inline int change_at(const uint8_t *reference, uint8_t base) {
    if (!(is_known(reference[-1]) & is_known(*reference) & is_known(reference[1]) & is_known(base)))
        return NO_CHANGE;
    int is_reverse = rank_of(*reference) >> 1, flip = 3 * is_reverse, step = 1 - 2 * is_reverse;
    return (rank_of(*reference) ^ flip) << 7 | (rank_of(reference[-step]) ^ flip) << 5 |
           (rank_of(reference[step]) ^ flip) << 3 | (rank_of(base) ^ flip) << 1 | is_reverse;
}
