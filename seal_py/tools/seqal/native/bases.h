/* Bases as codes (a byte each) and packed (two bits each, the first in a word's lowest bits). */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A, C, G and T are 0 to 3, so a complement is `code ^ 3`. NO_BASE matches nothing. */
enum { UNKNOWN_BASE = 4, NO_BASE = 8, BASES_PER_WORD = 32 };

#define EACH_BYTE(value) (0x0101010101010101ull * (value))
#define EACH_BASE 0x5555555555555555ull

static inline int64_t min_int64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_int64(int64_t a, int64_t b) { return a > b ? a : b; }

static inline uint64_t load_word(const void *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline void store_word(void *to, uint64_t word) { memcpy(to, &word, sizeof word); }

static inline int base_at(const uint64_t *packed, uint64_t position) {
    return packed[position / BASES_PER_WORD] >> position % BASES_PER_WORD * 2 & 3;
}

/* The 32 bases from `position` on. Reads one word beyond them. */
static inline uint64_t bases_at(const uint64_t *packed, uint64_t position) {
    const uint64_t *word = packed + position / BASES_PER_WORD;
    int shift = position % BASES_PER_WORD * 2;
    return word[0] >> shift | word[1] << 1 << (63 - shift);
}

/* Covers the first `count` bases of a word, or all of them. */
static inline uint64_t first_bases(int count) {
    return count >= BASES_PER_WORD ? ~0ull : (1ull << 2 * count) - 1;
}

/* The low bit of each base in which two words differ. */
static inline uint64_t differing_bases(uint64_t a, uint64_t b) {
    return ((a ^ b) | (a ^ b) >> 1) & EACH_BASE;
}

/* How many such low bits are set. */
static inline int count_bases(uint64_t bits) { return __builtin_popcountll(bits); }

static inline uint64_t reverse_complement_word(uint64_t bases) {
    bases = __builtin_bswap64(~bases);
    bases = (bases >> 4 & EACH_BYTE(0x0f)) | (bases & EACH_BYTE(0x0f)) << 4;
    return (bases >> 2 & EACH_BYTE(0x33)) | (bases & EACH_BYTE(0x33)) << 2;
}

/* The low two bits of eight bytes, as sixteen bits. */
static inline uint64_t pack_eight(uint64_t codes) {
    codes &= EACH_BYTE(3);
    codes = (codes | codes >> 6) & 0x000f000f000f000full;
    return codes * 0x0001001001001000ull >> 48;
}

/* Two bits of each of 32 codes, from bit `shift` up. */
static inline uint64_t pack_word(const uint8_t *codes, int shift) {
    uint64_t word = 0;
    for (int i = 0; i < BASES_PER_WORD; i += 8)
        word |= pack_eight(load_word(codes + i) >> shift) << 2 * i;
    return word;
}

static inline uint64_t unpack_eight(uint64_t bases) {
    bases = ((bases & 0xffff) | (bases & 0xffff) << 24) & 0x000000ff000000ffull;
    bases = (bases | bases << 12) & 0x000f000f000f000full;
    return (bases | bases << 6) & EACH_BYTE(3);
}

/* Writes up to seven codes more than `count`. */
static inline void unpack_bases(const uint64_t *packed, int64_t start, int count, uint8_t *codes) {
    for (int i = 0; i < count; i += 8)
        store_word(codes + i, unpack_eight(bases_at(packed, start + i)));
}

/* A strong mix of all 64 bits. */
static inline uint64_t mix(uint64_t x) {
    x *= 0x9e3779b97f4a7c15ull;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ull;
    return x ^ x >> 32;
}
