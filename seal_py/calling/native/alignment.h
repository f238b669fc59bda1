/* A sequence laid on the reference: a read, or a haplotype.
 *
 * Bases are one byte each, with BAM's codes: 1, 2, 4, 8 for A, C, G, T, and 15 for N. Positions
 * count from 0 on one contig. An alignment starts and ends with an aligned base, and its gaps
 * carry their own positions, so clipping it copies nothing. */
#pragma once
#include "memory.h"
#include "numbers.h"

enum { UNKNOWN_BASE = 15 };

static inline bool is_known(uint8_t base) { return 0x116 >> base & 1; }

typedef struct {
    int64_t start, end; /* without the end */
} span;

static inline bool overlap(span a, span b) { return a.start < b.end && b.start < a.end; }
static inline span widened(span s, int64_t by) { return (span){s.start - by, s.end + by}; }

static inline span joined(span a, span b) {
    return (span){lesser(a.start, b.start), greater(a.end, b.end)};
}

static inline span common_span(span a, span b) {
    return (span){greater(a.start, b.start), lesser(a.end, b.end)};
}

/* After the base before `position`, some bases are inserted, or deleted, or both. */
typedef struct {
    int64_t position;
    int inserted, deleted;
} gap;

typedef struct {
    const uint8_t *bases;
    const gap *gaps;
    int length, gap_count;
    span span;
} alignment;

/* The bases between two gaps. `number` gaps lie before it, and `index` bases. */
typedef struct {
    int number, index, length;
    int64_t position;
} block;

static inline block block_at(const alignment *a, int number, int index, int64_t position) {
    int64_t end = number < a->gap_count ? a->gaps[number].position : a->span.end;
    return (block){number, index, (int)(end - position), position};
}

static inline block next_block(const alignment *a, block b) {
    if (b.number == a->gap_count) return (block){.number = b.number + 1};
    gap g = a->gaps[b.number];
    return block_at(a, b.number + 1, b.index + b.length + g.inserted, g.position + g.deleted);
}

#define FOR_BLOCKS(b, a) \
    for (block b = block_at(a, 0, 0, (a)->span.start); b.number <= (a)->gap_count; \
         b = next_block(a, b))

static inline span block_span(block b) { return (span){b.position, b.position + b.length}; }

/* Keeps only the bases that lie in `kept`, which may be none. */
void clip_gapped(alignment *a, span kept);

static inline void clip(alignment *a, span kept) {
    if (a->gap_count) return clip_gapped(a, kept);
    kept = common_span(a->span, kept);
    a->length = (int)greater(kept.end - kept.start, 0);
    if (a->length) a->bases += kept.start - a->span.start, a->span = kept;
}

/* Of the first aligned base from `index` on, or else the end. */
int64_t position_at(const alignment *a, int index);
/* Of the base at `position`, which must be in the span. In a deletion, that of the next base. */
int index_at(const alignment *a, int64_t position, bool *is_deleted);

/* Makes an alignment from left to right, and leaves out any gap at either end. */
typedef struct {
    alignment made;
    gap *gaps; /* with room for all */
    int inserted, deleted;
} builder;

static inline builder start_building(const uint8_t *bases, int64_t position, gap *gaps) {
    return (builder){{bases, gaps, 0, 0, {position, position}}, gaps, 0, 0};
}

static inline void add_aligned(builder *b, int count) {
    alignment *a = &b->made;
    if (!count) return;
    if (b->inserted | b->deleted) {
        if (a->length) {
            b->gaps[a->gap_count++] = (gap){a->span.end, b->inserted, b->deleted};
            a->length += b->inserted;
        } else {
            a->bases += b->inserted, a->span.start += b->deleted;
        }
        a->span.end += b->deleted;
        b->inserted = b->deleted = 0;
    }
    a->length += count, a->span.end += count;
}

/* How many of the first `most` bases are equal. */
static inline int common_prefix(const uint8_t *a, const uint8_t *b, int most) {
    for (int i = 0; i < most; i += 8) {
        uint64_t differences = word_at(a + i) ^ word_at(b + i);
        if (differences) return (int)lesser(i + __builtin_ctzll(differences) / 8, most);
    }
    return most;
}

/* The same for the bases before `a` and `b`. */
static inline int common_suffix(const uint8_t *a, const uint8_t *b, int most) {
    int count = 0;
    while (count + 8 <= most && word_at(a - count - 8) == word_at(b - count - 8)) count += 8;
    while (count < most && a[-count - 1] == b[-count - 1]) count++;
    return count;
}
