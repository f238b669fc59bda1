/* Writing deflate (RFC 1951): its bit stream, and a dynamic block's Huffman codes. */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    END_OF_BLOCK = 256, SYMBOLS = 286, DISTANCE_SYMBOLS = 30,
    MIN_MATCH = 3, MAX_MATCH = 258, MAX_DISTANCE = 32768,
    /* One less than deflate allows, so that four codes fit in a word beside seven waiting bits. */
    MAX_CODE_BITS = 14,
};

static inline uint64_t word_at(const uint8_t *at, int size) {
    uint64_t word = 0;
    memcpy(&word, at, size);
    return word;
}

/* Bits to write, times 256, plus their number. */
typedef uint32_t code;

typedef struct {
    uint8_t *out;
    uint64_t waiting;
    uint32_t waiting_bits;
} bit_stream;

enum { MOST_BITS_PUT = 56 };

/* Each call may write eight bytes past the stream's end. */
static inline void put_bits(bit_stream *s, uint64_t bits, uint32_t count) {
    s->waiting |= bits << s->waiting_bits;
    s->waiting_bits += count;
    memcpy(s->out, &s->waiting, 8);
    s->out += s->waiting_bits / 8;
    s->waiting >>= s->waiting_bits & 56;
    s->waiting_bits &= 7;
}

/* A length or a distance is a symbol, and extra bits that pick one value of the symbol's range. */
typedef struct {
    uint32_t symbol, extra, extra_bits;
} ranged;

static inline ranged in_ranges(uint32_t value, int symbols_log) {
    int extra_bits = 31 - __builtin_clz(value | 1 << symbols_log) - symbols_log;
    uint32_t symbol = (extra_bits << symbols_log) + (value >> extra_bits);
    return (ranged){symbol, value & ((1u << extra_bits) - 1), extra_bits};
}

static inline ranged distance_symbol(uint32_t distance) { return in_ranges(distance - 1, 1); }

static inline ranged length_symbol(uint32_t length) {
    ranged r = length == MAX_MATCH ? (ranged){28, 0, 0} : in_ranges(length - MIN_MATCH, 2);
    r.symbol += END_OF_BLOCK + 1;
    return r;
}

typedef struct {
    uint32_t symbols[SYMBOLS], distances[DISTANCE_SYMBOLS];
} symbol_counts;

typedef struct {
    code symbols[SYMBOLS], distances[DISTANCE_SYMBOLS];
    code lengths[MAX_MATCH + 1]; /* with their extra bits */
    uint8_t header[320];         /* of a last block that uses these codes */
    uint32_t header_bits;
} block_codes;

/* Codes that suit a sample. Every symbol gets one, since the sample needn't hold them all. */
void make_block_codes(const symbol_counts *sample, block_codes *codes);

static inline bit_stream start_block(const block_codes *codes, uint8_t *out) {
    uint32_t bytes = codes->header_bits / 8;
    memcpy(out, codes->header, bytes);
    return (bit_stream){out + bytes, codes->header[bytes], codes->header_bits % 8};
}

/* Returns the end of the stream. */
static inline uint8_t *end_block(const block_codes *codes, bit_stream *s) {
    put_bits(s, codes->symbols[END_OF_BLOCK] >> 8, codes->symbols[END_OF_BLOCK] & 0xff);
    return s->out + (s->waiting_bits > 0);
}
