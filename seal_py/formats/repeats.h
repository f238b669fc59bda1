/* What the encoders of BAM and of lines share: finding repeats where they are told to look.
 *
 * A repeat is held until the next is found, which replaces it if it reaches back as far. So a name
 * that starts like the last read's and ends like its mate's takes one repeat, and not three.
 *
 * The codes come from a sample, so a block is written in one pass. Every repeat is checked against
 * the bytes, so a wrong hunch costs only size. */
#pragma once
#include "core/vectors.h"
#include "formats/huffman.h"

enum { MAX_CONTENT_BYTES = 1 << 16, RECENT_BITS = 13, CONTENT_SLACK = 96 };
/* A sample costs as much time as a block, and one for every block would save 1% of the size. */
enum { SAMPLE_BYTES = 48 << 10, BLOCKS_PER_SAMPLE = 16 };
/* Bytes that must agree before a repeat is worth its length and distance. */
enum { WORD = 4 };

/* Bytes of a held repeat that may become literals, if that lets the next repeat replace it. */
enum { SPARED = 2 };

/* Bytes below this, as qualities are, can be coded in pairs. */
enum { SMALL_BYTES = 64 };

/* Start it as zeros, and use it for neighbouring blocks of one kind. */
typedef struct {
    block_codes codes;
    code pairs[SMALL_BYTES * SMALL_BYTES]; /* for two such bytes in a row */
    uint32_t blocks;
    uint16_t recent[1 << RECENT_BITS]; /* by hash, where four bytes were last seen */
    /* A copy, so that vectors can be read past its ends. */
    uint8_t content[MAX_CONTENT_BYTES + 2 * CONTENT_SLACK];
} quick_deflater;

/* Each returns the size of the stream. `out` has room for twice MAX_CONTENT_BYTES. */
size_t deflate_records(quick_deflater *, const uint8_t *records, size_t size, uint8_t *out);
size_t deflate_lines(quick_deflater *, const uint8_t *text, size_t size, uint8_t *out);

/* The sample and the block each get their own copy of the code, with the state in registers. */
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    const uint8_t *first, *done, *end;
    const uint8_t *held_start, *held_stop; /* The latest repeat, which a longer one may replace. */
    ptrdiff_t held_distance;
    uint16_t *recent;
    symbol_counts *counts; /* If set, symbols are counted and not written. */
    const block_codes *codes;
    const code *pairs;
    bit_stream stream;
} encoder;

INLINE uint64_t after(code first, uint64_t bits) { return bits << (first & 63) | first >> 8; }

INLINE void put_four(encoder *e, code a, code b, code c, code d) {
    put_bits(&e->stream, after(a, after(b, after(c, d >> 8))), (a + b + c + d) & 0xff);
}

/* Qualities go two to a look-up. Returns 0 if these bytes or their codes are too large for that. */
INLINE int put_small_eight(encoder *e, const uint8_t *at) {
    uint64_t word = word_at(at, 8);
    if (word & 0xc0c0c0c0c0c0c0c0) return 0;
    word = (word & 0x003f003f003f003f) | (word >> 2 & 0x0fc00fc00fc00fc0);
    code a = e->pairs[(uint16_t)word], b = e->pairs[(uint32_t)word >> 16];
    code c = e->pairs[(uint16_t)(word >> 32)], d = e->pairs[word >> 48];
    if (((a + b + c + d) & 0xff) > MOST_BITS_PUT) return 0;
    put_four(e, a, b, c, d);
    return 1;
}

INLINE void put_literals(encoder *e, const uint8_t *stop) {
    const uint8_t *at = e->done;
    if (e->counts) {
        while (at < stop) e->counts->symbols[*at++]++;
        return;
    }
    const code *codes = e->codes->symbols;
    while (stop - at > 4)
        if (stop - at >= 8 && put_small_eight(e, at)) at += 8;
        else put_four(e, codes[at[0]], codes[at[1]], codes[at[2]], codes[at[3]]), at += 4;
    /* Masks, since a branch on the number that are left would often be mispredicted. */
    static const code KEPT[8] = {-1, -1, -1, -1};
    const code *kept = KEPT + 4 - (stop - at);
    put_four(e, codes[at[0]] & kept[0], codes[at[1]] & kept[1], codes[at[2]] & kept[2],
             codes[at[3]] & kept[3]);
}

INLINE void put_held(encoder *e) {
    ptrdiff_t size = e->held_stop - e->held_start;
    if (!size) return;
    put_literals(e, e->held_start);
    e->done = e->held_stop;
    ranged range = distance_symbol(e->held_distance);
    if (e->counts) {
        e->counts->symbols[length_symbol(size).symbol]++;
        e->counts->distances[range.symbol]++;
        return;
    }
    code length = e->codes->lengths[size], symbol = e->codes->distances[range.symbol];
    put_bits(&e->stream, after(length, after(symbol, range.extra)),
             ((length + symbol) & 0xff) + range.extra_bits);
}

INLINE const uint8_t *later(const uint8_t *a, const uint8_t *b) { return a > b ? a : b; }

INLINE void lengthen_held(encoder *e) {
    const uint8_t *stop = e->held_stop;
    const uint8_t *limit = e->end - e->held_start < MAX_MATCH ? e->end : e->held_start + MAX_MATCH;
    uint64_t difference;
    while (!(difference = word_at(stop, 8) ^ word_at(stop - e->held_distance, 8)) && stop + 8 < limit)
        stop += 8;
    stop += difference ? __builtin_ctzll(difference) / 8 : 8;
    e->held_stop = stop < limit ? stop : limit;
}

/* The word at `at` is also `distance` bytes before. Widen that repeat both ways, and hold it. */
INLINE void hold_repeat(encoder *e, const uint8_t *at, ptrdiff_t distance) {
    const uint8_t *start = at, *lowest = e->first + distance;
    uint64_t difference;
    lowest = later(lowest, e->done);
    while (!(difference = word_at(start - 8, 8) ^ word_at(start - 8 - distance, 8)) &&
           start - 8 > lowest)
        start -= 8;
    start -= difference ? __builtin_clzll(difference) / 8 : 8;
    if (start < lowest) start = lowest;
    if (start > e->held_start + SPARED || at + WORD - start > MAX_MATCH) {
        put_held(e);
        if (start < e->held_stop) start = e->held_stop;
        if (at + WORD - start > MAX_MATCH) start = at;
    }
    e->held_start = start, e->held_stop = at + WORD, e->held_distance = distance;
    lengthen_held(e);
}

/* Every repeat at one distance, 64 bytes at a time. The last may go on past `stop`. */
INLINE void find_at_distance(encoder *e, const uint8_t *at, const uint8_t *stop, ptrdiff_t distance) {
    enum { WINDOW = 64, STARTS = WINDOW - WORD + 1 };
    for (; at = later(at, e->held_stop), stop - at >= WORD; at += STARTS) {
        uint64_t same = equal_bits(at, at - distance, WINDOW);
        if (stop - at < WINDOW) same &= (1ull << (stop - at)) - 1;
        uint64_t words = same & same >> 1;
        words &= words >> 2;
        uint64_t starts = words & ~(words << 1), lasts = words & ~(words >> 1);
        for (; starts; starts &= starts - 1, lasts &= lasts - 1) {
            put_held(e);
            e->held_start = at + __builtin_ctzll(starts), e->held_distance = distance;
            e->held_stop = at + __builtin_ctzll(lasts) + WORD;
        }
        if (words >> (STARTS - 1)) lengthen_held(e);
    }
}

INLINE uint16_t *slot_of(encoder *e, const uint8_t *at) {
    return e->recent + ((uint32_t)word_at(at, WORD) * 0x9e3779b1u >> (32 - RECENT_BITS));
}

/* `likely` is a distance to try first, or 0. */
INLINE void find_by_hash(encoder *e, const uint8_t *at, const uint8_t *stop, ptrdiff_t likely) {
    for (at = later(at, e->held_stop); stop - at >= WORD;) {
        uint32_t word = word_at(at, WORD);
        uint16_t *seen = slot_of(e, at);
        const uint8_t *earlier = e->first + *seen;
        *seen = at - e->first;
        if (likely && word == word_at(at - likely, WORD)) earlier = at - likely;
        if (word != word_at(earlier, WORD) || (size_t)(at - earlier - 1) >= MAX_DISTANCE) {
            at++;
            continue;
        }
        hold_repeat(e, at, at - earlier);
        at = e->held_stop;
    }
}

INLINE void encode(encoder *e, void find_repeats(encoder *)) {
    e->done = e->held_start = e->held_stop = e->first;
    find_repeats(e);
    put_held(e);
    put_literals(e, e->end);
}

static inline void make_pairs(code *pairs, const code *symbols) {
    for (int i = 0; i < SMALL_BYTES * SMALL_BYTES; i++) {
        code first = symbols[i % SMALL_BYTES], second = symbols[i / SMALL_BYTES];
        code bits = (first + second) & 0xff;
        pairs[i] = bits > 24 ? MOST_BITS_PUT + 1 : after(first, second >> 8) << 8 | bits;
    }
}

/* `find_repeats` may be given only the first `sample_size` bytes. */
INLINE size_t deflate_with(void find_repeats(encoder *), quick_deflater *d, const uint8_t *content,
                           size_t size, size_t sample_size, uint8_t *out) {
    const uint8_t *first = memcpy(d->content + CONTENT_SLACK, content, size);
    if (d->blocks++ % BLOCKS_PER_SAMPLE == 0) {
        symbol_counts counts = {0};
        encode(&(encoder){first, .end = first + sample_size, .recent = d->recent, .counts = &counts},
               find_repeats);
        make_block_codes(&counts, &d->codes);
        make_pairs(d->pairs, d->codes.symbols);
        memset(d->recent, 0, sizeof d->recent);
    }
    encoder writer = {first, .end = first + size, .recent = d->recent, .codes = &d->codes,
                      .pairs = d->pairs, .stream = start_block(&d->codes, out)};
    encode(&writer, find_repeats);
    return end_block(&d->codes, &writer.stream) - out;
}
