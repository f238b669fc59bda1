/* Base quality recalibration: what the kernels share with each other and with Cython.
 *
 * A base has four covariates: its read's group, its reported quality, its context (the bases that
 * the machine read last, itself included) and its cycle (from 0, apart for each mate).
 * Contexts are numbered in alphabetical order, and one more column takes the bases with none. */
#pragma once
#include <stdbool.h>

#include "formats/bam_record.h"
#include "genome/loci.h"

enum {
    MAX_QUALITY = 93,
    /* Bases that must not count go to a row of their own, so the inner loop has no branch. */
    SKIPPED = MAX_QUALITY + 1,
    QUALITY_ROWS = SKIPPED + 1,
    MAX_READ_LENGTH = 50000,
    MAX_CONTEXT_SIZE = 7,
    /* One error. BAQ shares errors among neighbours, and whole numbers add up alike in any order.
     * Every number up to 16 divides this one, and 64 bits still hold 10^11 errors. */
    ERROR_UNIT = 72072000,
    DINUCLEOTIDES = 17,
    /* Reads are counted by the window of 16 bases in which they start, hashed into 4,096 bins. */
    WINDOW_BITS = 4,
    WINDOW_BIN_BITS = 12,
    WINDOW_BINS = 1 << WINDOW_BIN_BITS,
};

enum { MISMATCH, INSERTION, DELETION, EVENTS };

/* What became of a record. From STOPS on, a kernel stops at it and leaves the rest to Python. */
typedef enum {
    USED, FILTERED, OFF_TARGET, NO_READ_GROUP, MALFORMED,
    STOPS, TOO_LONG = STOPS, UNKNOWN_CONTIG, BAD_QUALITY_TAG, BAD_MD_TAG, NOT_IN_TABLE, NO_MEMORY,
} verdict;

/* The header's read-group IDs, sorted and each with its NUL, and the group that each counts in. */
typedef struct {
    const uint8_t *ids;
    const int64_t *offsets;
    const int32_t *groups;
    int count;
} read_groups;

/* contexts[group][observations, errors][quality][context]
 * cycles[group][observations, errors][mate][quality][cycle] */
typedef struct {
    int64_t *contexts, *cycles;
    int context_size;
} event_counts;

typedef struct {
    read_groups read_groups;
    const uint8_t *mask;
    /* For each of the header's contigs: its offset in the mask (-1 if absent) and its length. */
    const int64_t *contig_extents;
    const interval *targets; /* With none, every read counts. */
    int64_t target_count;
    int least_quality, low_quality_tail;
    bool use_original_qualities, baq;
    double baq_gap_open;
    /* A read counts if a 32-bit hash of its name is at most this. */
    uint32_t sample_limit;

    int event_count, cycle_capacity;
    event_counts events[EVENTS];
    /* For the original Seal's table, instead of `events`:
     * [group][observations, errors][mate][quality][cycle][dinucleotide] */
    int64_t *joint;
    bool errors_from_md;
    /* If not NULL, mismatches' observations go here first, since one small counter costs half as
     * much as two large ones: [group][mate][cycle][quality][dinucleotide]. Each is added to
     * `events` when it overflows, and by `add_pending`. */
    uint8_t *pending;

    uint8_t *group_seen;
    int64_t verdicts[STOPS], windows[WINDOW_BINS];
    int longest_read;
} counter;

enum { GROUP_NOT_IN_TABLE = -2, GROUP_KEPT = -3 };

/* A new quality is by_context + by_cycle, held between 1 and MAX_QUALITY, then binned.
 * by_context[group][quality][context]; by_cycle[group][mate][cycle][quality] */
typedef struct {
    read_groups read_groups;
    const int8_t *by_context, *by_cycle;
    const uint8_t *bins; /* 256 of them, or NULL */
    int context_size, cycles, least_quality, low_quality_tail;
    bool use_original_qualities, emit_original_qualities;
    bool just_aligned; /* The records have no OQ, BI or BD tags to look for. */
} recalibration;

/* Both go from record *next, and leave it at `count` or at the record whose verdict they return. */
verdict count_records(counter *, const uint8_t *data, const int64_t *offsets, int64_t count,
                      int64_t *next);
void add_pending(counter *, int group);
/* `out` may be `data` unless original qualities are emitted. */
verdict recalibrate_records(const recalibration *, const uint8_t *data, const int64_t *offsets,
                            int64_t count, int64_t *next, uint8_t *out, int64_t *out_offsets,
                            int64_t verdicts[STOPS]);
