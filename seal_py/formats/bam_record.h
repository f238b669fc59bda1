/* One BAM record, as it lies in a file and in a batch: `block_size` first, at any alignment.
 *
 * Readers check that the name, CIGAR, bases, qualities and tags fit in the record before they
 * put it in a batch, so nothing here checks again. */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct __attribute__((packed, may_alias)) {
    uint32_t block_size;
    int32_t contig, position;
    uint8_t name_size /* with its NUL */, mapq;
    uint16_t bin, cigar_count, flag;
    int32_t length, mate_contig, mate_position, template_length;
} bam_record;

typedef uint32_t bam_cigar_op __attribute__((aligned(1), may_alias));

enum {
    BAM_PAIRED = 0x1, BAM_PROPER_PAIR = 0x2, BAM_UNMAPPED = 0x4, BAM_MATE_UNMAPPED = 0x8,
    BAM_REVERSE = 0x10, BAM_MATE_REVERSE = 0x20, BAM_FIRST = 0x40, BAM_SECOND = 0x80,
    BAM_SECONDARY = 0x100, BAM_QC_FAIL = 0x200, BAM_DUPLICATE = 0x400, BAM_SUPPLEMENTARY = 0x800,
};

enum {
    CIGAR_MATCH, CIGAR_INSERTION, CIGAR_DELETION, CIGAR_SKIP, CIGAR_SOFT_CLIP, CIGAR_HARD_CLIP,
    CIGAR_PADDING, CIGAR_EQUAL, CIGAR_DIFFERENT,
};

static inline int cigar_kind(uint32_t op) { return op & 15; }
static inline uint32_t cigar_length(uint32_t op) { return op >> 4; }
static inline int cigar_uses_read(uint32_t op) { return 0x193 >> cigar_kind(op) & 1; }
static inline int cigar_uses_reference(uint32_t op) { return 0x18d >> cigar_kind(op) & 1; }

static inline char *bam_name(const bam_record *r) { return (char *)(r + 1); }

static inline bam_cigar_op *bam_cigar(const bam_record *r) {
    return (bam_cigar_op *)(bam_name(r) + r->name_size);
}

/* Two bases a byte, the first in the high half: 1, 2, 4, 8 for A, C, G, T and 15 for N. */
static inline uint8_t *bam_bases(const bam_record *r) {
    return (uint8_t *)(bam_cigar(r) + r->cigar_count);
}

static inline uint8_t *bam_qualities(const bam_record *r) {
    return bam_bases(r) + ((size_t)r->length + 1) / 2;
}

static inline uint8_t *bam_tags(const bam_record *r) { return bam_qualities(r) + r->length; }
static inline uint8_t *bam_end(const bam_record *r) { return (uint8_t *)r + 4 + r->block_size; }

/* For a loop that reads only each record's start: the processor can't foresee such strides. */
static inline void bam_prefetch_start(const uint8_t *records, const int64_t *offsets, int64_t row,
                                      int64_t count) {
    enum { ROWS_AHEAD = 24 };
    if (row + ROWS_AHEAD >= count) return;
    __builtin_prefetch(records + offsets[row + ROWS_AHEAD]);
    __builtin_prefetch(records + offsets[row + ROWS_AHEAD] + 64);
}

/* For a loop that reads all of each record. */
static inline void bam_prefetch(const uint8_t *records, const int64_t *offsets, int64_t row,
                                int64_t count) {
    enum { ROWS_AHEAD = 8, USUAL_BYTES = 6 * 64 };
    if (row + ROWS_AHEAD >= count) return;
    for (int at = 0; at < USUAL_BYTES; at += 64)
        __builtin_prefetch((const void *)((uintptr_t)records + offsets[row + ROWS_AHEAD] + at));
}

static inline int64_t bam_reference_span(const bam_record *r) {
    const bam_cigar_op *cigar = bam_cigar(r);
    int64_t span = 0;
    for (int i = 0; i < r->cigar_count; i++)
        if (cigar_uses_reference(cigar[i])) span += cigar_length(cigar[i]);
    return span;
}

/* The BAI bin of [start, end). Past 512 Mb the field means nothing, and readers ignore it. */
static inline uint16_t bam_bin(int64_t start, int64_t end) {
    for (int shift = 14, first = 4681; first > 0; shift += 3, first >>= 3)
        if (start >> shift == (end - 1) >> shift) return (uint16_t)(first + (start >> shift));
    return 0;
}

/* Bytes in one value of a numeric tag type; 0 for any other type. */
static inline size_t bam_type_size(uint8_t type) {
    switch (type) {
    case 'A': case 'c': case 'C': return 1;
    case 's': case 'S': return 2;
    case 'i': case 'I': case 'f': return 4;
    case 'd': return 8;
    default: return 0;
    }
}

/* The byte after the NUL that ends a text, or NULL. Most are too short to be worth a call. */
static inline uint8_t *bam_after_text(const uint8_t *at, const uint8_t *end) {
    const uint64_t ones = 0x0101010101010101;
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, 8);
        if ((word = (word - ones) & ~word & 0x80 * ones))
            return (uint8_t *)at + __builtin_ctzll(word) / 8 + 1;
    }
    while (at < end)
        if (!*at++) return (uint8_t *)at;
    return NULL;
}

/* The byte after the tag that starts at `tag`, or NULL if it is malformed or passes `end`. */
static inline uint8_t *bam_next_tag(const uint8_t *tag, const uint8_t *end) {
    if (end - tag < 4) return NULL;
    const uint8_t *value = tag + 3;
    if (tag[2] == 'C') return (uint8_t *)value + 1;
    if (tag[2] == 'Z' || tag[2] == 'H') return bam_after_text(value, end);
    size_t room = end - value, size = bam_type_size(tag[2]);
    if (tag[2] == 'B' && room >= 5 && bam_type_size(value[0])) {
        uint32_t count;
        memcpy(&count, value + 1, 4);
        size = 5 + count * bam_type_size(value[0]);
    }
    return size && size <= room ? (uint8_t *)value + size : NULL;
}

/* The start of the tag called `name` (its type is at [2], its value at [3]), or NULL. */
static inline uint8_t *bam_find_tag(const bam_record *r, const char name[2]) {
    const uint8_t *end = bam_end(r);
    for (uint8_t *tag = bam_tags(r); tag && tag < end; tag = bam_next_tag(tag, end))
        if (tag[0] == name[0] && tag[1] == name[1]) return tag;
    return NULL;
}
