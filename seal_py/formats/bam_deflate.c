/* Deflate that knows where BAM's repeats are, and so doesn't search everywhere for them:
 *
 *     fixed fields, name, CIGAR, tags   in earlier records, found by a hash of four bytes
 *     bases                             in the last read that starts an even number of bases
 *                                       before, as two bases share a byte; else by the hash
 *     qualities                         in runs of one value
 *
 * A repeat is held until the next is found, which replaces it if it reaches back as far. So a name
 * that starts like the last read's and ends like its mate's takes one repeat, and not three.
 *
 * The codes come from a sample, so a block is written in one pass. Every repeat is checked against
 * the bytes, so a wrong hunch costs only size. */
#include "formats/bam_deflate.h"

#include "formats/bam_record.h"

/* A sample costs as much time as a block, and one for every block would save 1% of the size. */
enum { SAMPLE_BYTES = 48 << 10, BLOCKS_PER_SAMPLE = 16 };
/* Bytes that must agree before a repeat is worth its length and distance. */
enum { WORD = 4 };

/* Bytes of a held repeat that may become literals, if that lets the next repeat replace it. */
enum { SPARED = 2 };
/* Bytes between those of a read's bases that the hash table gets. Most bases are in many reads. */
enum { BASES_STRIDE = 9 };

typedef uint8_t vector __attribute__((vector_size(16), aligned(1), may_alias));

/* The sample and the block each get their own copy of the code, with the state in registers. */
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    const uint8_t *first, *done, *end;
    const uint8_t *held_start, *held_stop; /* The latest repeat, which a longer one may replace. */
    ptrdiff_t held_distance;
    uint16_t *recent;
    symbol_counts *counts; /* If set, symbols are counted and not written. */
    const block_codes *codes;
    bit_stream stream;
} encoder;

INLINE uint64_t after(code first, uint64_t bits) { return bits << (first & 63) | first >> 8; }

INLINE void put_four(encoder *e, code a, code b, code c, code d) {
    put_bits(&e->stream, after(a, after(b, after(c, d >> 8))), (a + b + c + d) & 0xff);
}

INLINE void put_literals(encoder *e, const uint8_t *stop) {
    const uint8_t *at = e->done;
    if (e->counts) {
        while (at < stop) e->counts->symbols[*at++]++;
        return;
    }
    const code *codes = e->codes->symbols;
    for (; stop - at > 4; at += 4)
        put_four(e, codes[at[0]], codes[at[1]], codes[at[2]], codes[at[3]]);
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

/* The word at `at` is also `distance` bytes before. Widen that repeat both ways, and hold it. */
INLINE void hold_repeat(encoder *e, const uint8_t *at, ptrdiff_t distance) {
    const uint8_t *start = at, *stop = at + WORD, *lowest = e->first + distance;
    uint64_t difference;
    lowest = lowest > e->done ? lowest : e->done;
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

    const uint8_t *limit = e->end - start < MAX_MATCH ? e->end : start + MAX_MATCH;
    while (!(difference = word_at(stop, 8) ^ word_at(stop - distance, 8)) && stop + 8 < limit)
        stop += 8;
    stop += difference ? __builtin_ctzll(difference) / 8 : 8;
    e->held_start = start, e->held_stop = stop < limit ? stop : limit, e->held_distance = distance;
}

/* The first of 16 places where a word repeats the byte before it, or 16. */
INLINE int first_run(const uint8_t *at) {
    vector before = *(const vector *)(at - 1), others = {0};
    for (int i = 0; i < WORD; i++) others |= before ^ *(const vector *)(at + i);
    vector found = (vector)(others == 0);
    uint64_t low = word_at((uint8_t *)&found, 8), high = word_at((uint8_t *)&found + 8, 8);
    return !(low | high) ? 16 : low ? __builtin_ctzll(low) / 8 : 8 + __builtin_ctzll(high) / 8;
}

INLINE void find_runs(encoder *e, const uint8_t *at, const uint8_t *stop) {
    for (at = at > e->held_stop ? at : e->held_stop; stop - at >= WORD;) {
        int skipped = first_run(at);
        at += skipped;
        if (skipped == sizeof(vector) || stop - at < WORD) continue;
        hold_repeat(e, at, 1);
        at = e->held_stop + 1;
    }
}

INLINE uint16_t *slot_of(encoder *e, const uint8_t *at) {
    return e->recent + ((uint32_t)word_at(at, WORD) * 0x9e3779b1u >> (32 - RECENT_BITS));
}

/* `likely` is a distance to try first, or 0. */
INLINE void find_by_hash(encoder *e, const uint8_t *at, const uint8_t *stop, ptrdiff_t likely) {
    for (at = at > e->held_stop ? at : e->held_stop; stop - at >= WORD;) {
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

INLINE int64_t unclipped_start(const bam_record *r) {
    uint32_t op = r->cigar_count ? bam_cigar(r)[0] : 0;
    return (int64_t)r->position - (cigar_kind(op) == CIGAR_SOFT_CLIP ? cigar_length(op) : 0);
}

/* The distance to the same bases in an earlier read, or 0. */
INLINE ptrdiff_t overlap_distance(const bam_record *r, const bam_record *earlier) {
    int64_t shift = (unclipped_start(r) - unclipped_start(earlier)) / 2;
    ptrdiff_t distance = bam_bases(r) - bam_bases(earlier) - shift;
    /* A clipped read may start a little before the earlier one. */
    int overlaps = shift >= -(int64_t)sizeof *r && shift < earlier->length / 2;
    return overlaps && distance <= MAX_DISTANCE ? distance : 0;
}

INLINE void encode(encoder *e) {
    const bam_record *latest_by_parity[2] = {NULL, NULL};
    e->held_start = e->held_stop = e->first;
    for (const uint8_t *at = e->first; at < e->end;) {
        const bam_record *r = (const bam_record *)at;
        const bam_record **latest = latest_by_parity + (unclipped_start(r) & 1);
        const uint8_t *bases = bam_bases(r), *qualities = bam_qualities(r);
        find_by_hash(e, at, bases, 0);
        find_by_hash(e, bases, qualities, *latest ? overlap_distance(r, *latest) : 0);
        for (at = bases; at + WORD <= qualities; at += BASES_STRIDE)
            *slot_of(e, at) = at - e->first;
        *latest = r;
        find_runs(e, qualities + 1, bam_tags(r));
        find_by_hash(e, bam_tags(r), at = bam_end(r), 0);
    }
    put_held(e);
    put_literals(e, e->end);
}

static void sample_codes(bam_deflater *d, const uint8_t *first, size_t size) {
    const uint8_t *end = first;
    while (end < first + size && end < first + SAMPLE_BYTES)
        end = bam_end((const bam_record *)end);
    symbol_counts counts = {0};
    encoder sampler = {first, first, end, .recent = d->recent, .counts = &counts};
    encode(&sampler);
    make_block_codes(&counts, &d->codes);
    memset(d->recent, 0, sizeof d->recent);
}

size_t deflate_records(bam_deflater *d, const uint8_t *records, size_t size, uint8_t *out) {
    const uint8_t *first = memcpy(d->content + CONTENT_SLACK, records, size);
    if (d->blocks++ % BLOCKS_PER_SAMPLE == 0) sample_codes(d, first, size);
    encoder writer = {first, first, first + size, .recent = d->recent, .codes = &d->codes,
                      .stream = start_block(&d->codes, out)};
    encode(&writer);
    return end_block(&d->codes, &writer.stream) - out;
}
