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

typedef struct seed {
    probe probe;
    slot found;
    int16_t offset; /* in the read as it was sequenced */
    bool flipped;
} seed;

/* A place that a seed points to: a diagonal, the seed's offset (which may be negative) and a
 * strand, in one number. */
typedef int64_t candidate;

enum { CANDIDATE_SHIFT = 16 };

static inline int64_t diagonal_of(candidate c) { return c >> CANDIDATE_SHIFT; }
static inline int offset_of(candidate c) { return (int16_t)c >> 1; }
static inline bool is_reverse(candidate c) { return c & 1; }

typedef struct {
    const uint8_t *name, *qualities; /* Phred+33, as sequenced */
    const uint8_t *tags;
    int length, name_length, tags_length, seed_count, unique_count;
    int single_count, repeated_count, common_count; /* seeds with one place, more, and TOO_MANY */
    bool failed_qc, has_unknown, has_all_seeds;
    uint64_t seed_starts[READ_BIT_WORDS];
    uint64_t taken[READ_BIT_WORDS]; /* starts of the seeds whose every place is among the hits */
    uint64_t unique_starts[READ_BIT_WORDS]; /* those of the seeds with one place or none */
    const struct hit *supported;    /* the hit whose support was last counted, while that holds */
    int support;
    /* [0] is the read as sequenced and [1] its reverse complement. */
    uint64_t packed[2][READ_WORDS];
    uint64_t unknown[2][READ_WORDS]; /* the low bit of each N; only set if `has_unknown` */
    uint8_t codes[2][READ_BYTES];
    seed seeds[MAX_READ];
    candidate unique[MAX_READ]; /* where those point */
} query;

STAGE void encode_query(query *q, const kernel_set *kernels, const read_batch *reads, int64_t row);
STAGE void find_seeds(query *q, const kernel_set *kernels);
/* Starts to look up a few seeds that do not overlap, spread along the read. */
STAGE void probe_first_seeds(query *q, const seed_table *table, burst *lines);
/* Starts to look up one more after each of those. */
STAGE void probe_second_seeds(query *q, const seed_table *table, burst *lines);
/* Starts to look up every seed, in place of the first few. */
STAGE void probe_all_seeds(query *q, const seed_table *table, burst *lines);

/* Those of a read's length. Clearing all would take ten times as long for most. */
static inline void clear_bits(uint64_t *bits, int length) {
    enum { USUAL_WORDS = 4 };
    memset(bits, 0, USUAL_WORDS * sizeof *bits);
    if (length > 64 * USUAL_WORDS) memset(bits, 0, (length + 63) / 64 * sizeof *bits);
}

static inline bool has_bit(const uint64_t *bits, unsigned i) { return bits[i / 64] >> i % 64 & 1; }
static inline void set_bit(uint64_t *bits, unsigned i) { bits[i / 64] |= 1ull << i % 64; }

/* The first set bit at or after `from`, in the words up to that of bit `last`, or -1. */
static inline int next_bit(const uint64_t *bits, int from, int last) {
    for (; from <= last; from = (from | 63) + 1) {
        uint64_t rest = bits[from >> 6] >> (from & 63);
        if (rest) return from + __builtin_ctzll(rest);
    }
    return -1;
}

/* The first seed start in `starts` at or after `from`, or -1. */
static inline int next_start(const query *q, const uint64_t *starts, int from) {
    return next_bit(starts, from, q->length - SEED_LENGTH);
}

/* The low bit of each of `count` bases (or the first 32) that does not match the genome. */
static inline uint64_t mismatches_at(const query *q, bool reverse, int offset,
                                     const genome *genome, int64_t position, int count) {
    uint64_t bits = differing_bases(bases_at(q->packed[reverse], offset),
                                    bases_at(genome->packed, position));
    if (q->has_unknown) bits |= bases_at(q->unknown[reverse], offset);
    return bits & first_bases(count);
}
