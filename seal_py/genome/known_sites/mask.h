/* The mask: four bits for each base of a reference, the first of a byte in its high half.
 *
 * A code is the base (0 unknown, then A, C, G, T) plus MASK_KNOWN if a known site covers it, and
 * plus MASK_KNOWN again if that same site also covers the next base, so that bases inserted
 * between the two lie inside it. One look-up thus gives all that counting needs. */
#pragma once
#include <stdint.h>

enum { MASK_KNOWN = 5, MASK_JOINED = 2 * MASK_KNOWN };

static inline int mask_shift(int64_t at) { return at & 1 ? 0 : 4; }

static inline int mask_code(const uint8_t *mask, int64_t at) {
    return mask[at >> 1] >> mask_shift(at) & 15;
}

static inline int mask_base(const uint8_t *mask, int64_t at) {
    return mask_code(mask, at) % MASK_KNOWN;
}

static inline void mask_add_site(uint8_t *mask, int64_t start, int64_t end) {
    for (int64_t at = start; at < end; at++) {
        int old = mask_code(mask, at);
        int code = old % MASK_KNOWN + (at + 1 < end ? MASK_JOINED : MASK_KNOWN);
        if (code > old) mask[at >> 1] += (code - old) << mask_shift(at);
    }
}

static inline int mask_base_of_letter(uint8_t letter) {
    letter |= 0x20;
    return (letter == 'a') + 2 * (letter == 'c') + 3 * (letter == 'g') + 4 * (letter == 't');
}

/* Fills (count + 1) / 2 bytes. */
static inline void mask_pack(uint8_t *restrict mask, const uint8_t *letters, int64_t count) {
    for (int64_t i = 0; i < count / 2; i++)
        mask[i] = mask_base_of_letter(letters[2 * i]) << 4 |
                  mask_base_of_letter(letters[2 * i + 1]);
    if (count & 1) mask[count / 2] = mask_base_of_letter(letters[count - 1]) << 4;
}
