/* The two encodings that sort keys are built from.
 *
 * Both sort as bytes in the order of what they stand for, and neither is ever a prefix of another.
 * So they can be joined into compound keys, and inverted to sort backwards.
 *
 *   text     its bytes, with 00 written as 00 FF, then 00 00
 *   number   a big-endian double: the sign bit set if it is positive, all bits inverted if not
 */
#pragma once

#include <endian.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "core/buffer.h"

#define SIGN_BIT (UINT64_C(1) << 63)

static inline void put_byte(buffer *out, uint8_t byte) { put_bytes(out, &byte, 1); }

static inline void put_int64(buffer *out, int64_t number) { put_bytes(out, &number, 8); }

static inline void put_text(buffer *out, const char *text, size_t size) {
    const char *end = text + size, *zero;
    while ((zero = memchr(text, 0, end - text))) {
        put_bytes(out, text, zero + 1 - text);
        put_byte(out, 0xFF);
        text = zero + 1;
    }
    put_bytes(out, text, end - text);
    put_bytes(out, "\0", 2);
}

static inline void put_number(buffer *out, double number) {
    uint64_t bits;
    if (isnan(number)) number = NAN; /* One NaN, after infinity, on every processor. */
    memcpy(&bits, &number, 8);
    bits = htobe64(bits & SIGN_BIT ? ~bits : bits | SIGN_BIT);
    put_bytes(out, &bits, 8);
}

static inline double get_number(const char *encoded) {
    uint64_t bits;
    double number;
    memcpy(&bits, encoded, 8);
    bits = be64toh(bits);
    bits = bits & SIGN_BIT ? bits ^ SIGN_BIT : ~bits;
    memcpy(&number, &bits, 8);
    return number;
}
