/* A compiled reference: four bits for each base, the first of a byte in its high half.
 *
 * A code is the base (0 unknown, then A, C, G, T) plus SITE_KNOWN if a known site covers it, and
 * plus SITE_KNOWN again if that same site also covers the next base, so that bases inserted
 * between the two lie inside it. One look-up thus gives all that recalibration needs. */
#pragma once
#include <stdint.h>
#include <string.h>

enum { SITE_KNOWN = 5, SITE_JOINED = 2 * SITE_KNOWN };

static inline int reference_shift(int64_t at) { return at & 1 ? 0 : 4; }

static inline int reference_code(const uint8_t *codes, int64_t at) {
    return codes[at >> 1] >> reference_shift(at) & 15;
}

static inline int reference_base(const uint8_t *codes, int64_t at) {
    return reference_code(codes, at) % SITE_KNOWN;
}

/* The bases from `start` to `end` of the contig at `offset`, a byte each in BAM's codes. Those
 * beyond the contig's ends are N. */
static inline void reference_decode(const uint8_t *codes, int64_t offset, int64_t length,
                                    int64_t start, int64_t end, uint8_t *bases) {
    static const uint8_t BAM[16] = {15, 1, 2, 4, 8, 15, 1, 2, 4, 8, 15, 1, 2, 4, 8, 15};
    memset(bases, 15, end - start);
    int64_t at = offset + (start > 0 ? start : 0), stop = offset + (end < length ? end : length);
    if (at >= stop) return;
    bases += at - offset - start;
    if (at & 1) *bases++ = BAM[reference_code(codes, at++)];
    for (; at + 1 < stop; at += 2) {
        uint8_t two = codes[at >> 1];
        *bases++ = BAM[two >> 4], *bases++ = BAM[two & 15];
    }
    if (at < stop) *bases = BAM[reference_code(codes, at)];
}

static inline void reference_add_site(uint8_t *codes, int64_t start, int64_t end) {
    for (int64_t at = start; at < end; at++) {
        int old = reference_code(codes, at);
        int code = old % SITE_KNOWN + (at + 1 < end ? SITE_JOINED : SITE_KNOWN);
        if (code > old) codes[at >> 1] += (code - old) << reference_shift(at);
    }
}

static inline int base_of_letter(uint8_t letter) {
    letter |= 0x20;
    return (letter == 'a') + 2 * (letter == 'c') + 3 * (letter == 'g') + 4 * (letter == 't');
}

/* Fills (count + 1) / 2 bytes. */
static inline void reference_pack(uint8_t *restrict codes, const uint8_t *letters, int64_t count) {
    for (int64_t i = 0; i < count / 2; i++)
        codes[i] = base_of_letter(letters[2 * i]) << 4 | base_of_letter(letters[2 * i + 1]);
    if (count & 1) codes[count / 2] = base_of_letter(letters[count - 1]) << 4;
}
