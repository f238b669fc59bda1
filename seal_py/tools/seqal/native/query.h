/* A read made ready for alignment: both strands as codes and packed, and its seeds. */
#pragma once
#include "formats/reads.h"
#include "seed_table.h"

/* Marks what one stage offers the others. tuned.c keeps its own copies. */
#ifndef STAGE
#define STAGE
#endif

enum {
    MAX_READ = 1000,
    READ_BYTES = MAX_READ + KERNEL_SLACK,
    READ_WORDS = MAX_READ / BASES_PER_WORD + 3,
    READ_BIT_WORDS = MAX_READ / 64 + 2,
};

/* Reads in formats/reads.py. */
typedef struct {
    const uint8_t *text;
    const read_fields *fields;
    const uint8_t *tags;
    const int64_t *tag_offsets; /* NULL if there are no tags */
} read_batch;

typedef struct {
    probe probe;
    slot found;
    int16_t offset; /* in the read as it was sequenced */
    bool flipped;
} seed;

typedef struct {
    const uint8_t *name, *qualities; /* Phred+33, as sequenced */
    const uint8_t *tags;
    int length, name_length, tags_length, seed_count;
    bool failed_qc, has_unknown, has_all_seeds;
    uint64_t seed_starts[READ_BIT_WORDS];
    uint64_t taken[READ_BIT_WORDS]; /* starts of the seeds whose every place is among the hits */
    const struct hit *supported;    /* the hit whose support was last counted, while that holds */
    int support;
    /* [0] is the read as sequenced and [1] its reverse complement. */
    uint64_t packed[2][READ_WORDS];
    uint64_t unknown[2][READ_WORDS]; /* the low bit of each N; only set if `has_unknown` */
    uint8_t codes[2][READ_BYTES];
    seed seeds[MAX_READ];
} query;

STAGE void prepare_query(query *q, const kernel_set *kernels, const read_batch *reads, int64_t row);
/* Starts to look up a few seeds that do not overlap, spread along the read. */
STAGE void probe_first_seeds(query *q, const seed_table *table);
/* Starts to look up every seed, in place of the first few. */
STAGE void probe_all_seeds(query *q, const seed_table *table);
STAGE void finish_probes(query *q);

static inline bool has_bit(const uint64_t *bits, int i) { return bits[i / 64] >> i % 64 & 1; }
static inline void set_bit(uint64_t *bits, int i) { bits[i / 64] |= 1ull << i % 64; }

/* The first seed start in `starts` at or after `from`, or -1. */
static inline int next_start(const query *q, const uint64_t *starts, int from) {
    int last = q->length - SEED_LENGTH;
    for (; from <= last; from = (from | 63) + 1) {
        uint64_t bits = starts[from / 64] >> from % 64;
        if (bits) return from + __builtin_ctzll(bits);
    }
    return -1;
}

/* The low bit of each of `count` bases (or the first 32) that does not match the genome. */
static inline uint64_t mismatches_at(const query *q, bool reverse, int offset,
                                     const genome *genome, int64_t position, int count) {
    uint64_t bits = differing_bases(bases_at(q->packed[reverse], offset),
                                    bases_at(genome->packed, position));
    if (q->has_unknown) bits |= bases_at(q->unknown[reverse], offset);
    return bits & first_bases(count);
}
