/* What the demultiplexing kernels share.
 *
 * A call is one byte, as in a BCL file: the quality times four, plus 0 to 3 for ACGT. Quality 0 is
 * a no-call. The kernels see clusters either as rows of calls or as parsed FASTQ, and reach their
 * bases only through `fetch`. */
#pragma once
#include <stdint.h>
#include <string.h>

#include "formats/reads.h"

enum {
    MAX_READS = 8,
    MAX_SPANS = 4,
    MAX_INDEX = 32,   /* bases: two bits each in one word */
    MAX_CYCLES = 1000, /* in one read */
    MAX_PREFIX = 200,
    MAX_ADAPTER = 250, /* bases: one byte counts the matches */
    MAX_RECORD = 1 << 15, /* bytes: more than the limits above allow */
    STRIP_CYCLES = 64, /* a cache line of each cluster's row */
    BUCKET_BASES = 6,
    BUCKETS = 1 << 2 * BUCKET_BASES,
    NO_CALL_QUALITY = '#',
};

typedef struct {
    int first_cycle, cycles;
    const uint8_t *text;
    const read_fields *fields;
} run_read;

typedef struct {
    int64_t count;
    run_read reads[MAX_READS];
    /* From a run folder: */
    const uint8_t *calls;
    int64_t stride;
    const int32_t *xy;
    char prefix[MAX_PREFIX];
    int prefix_length;
    /* From FASTQ: */
    const uint8_t *failed;
} cluster_set;

/* Cycles of one read. A length of 0 stands for none. */
typedef struct {
    int read, start, length, reversed;
} span;

/* Copies the cycles that the cluster has, and returns how many. */
static inline int fetch(const cluster_set *set, int64_t cluster, span wanted,
                        uint8_t *restrict bases, uint8_t *restrict qualities) {
    const run_read *read = &set->reads[wanted.read];
    int length = set->calls ? read->cycles : read->fields[cluster].length;
    length = length - wanted.start < wanted.length ? length - wanted.start : wanted.length;
    if (length <= 0) return 0;
    if (!set->calls) {
        memcpy(bases, read->text + read->fields[cluster].bases + wanted.start, length);
        memcpy(qualities, read->text + read->fields[cluster].qualities + wanted.start, length);
        return length;
    }
    const uint8_t *restrict calls =
        set->calls + cluster * set->stride + read->first_cycle + wanted.start;
    /* Whole vectors and no branches, so that the compiler makes it SIMD. Hence SLACK. */
    for (int i = 0; i < ((length + 15) & ~15); i++) {
        uint8_t base = calls[i] & 3, quality = calls[i] >> 2;
        uint8_t letter = base & 2 ? (base & 1 ? 'T' : 'G') : (base & 1 ? 'C' : 'A');
        bases[i] = quality ? letter : 'N';
        qualities[i] = quality ? quality + 33 : NO_CALL_QUALITY;
    }
    return length;
}

/* Bytes that `fetch` may read past a row of calls, and write past what it returns. */
enum { SLACK = 16 };

/* An index, filled up with N where the read is too short. `bases` holds MAX_INDEX + SLACK. */
static inline void fetch_index(const cluster_set *set, int64_t cluster, span wanted,
                               uint8_t *bases) {
    uint8_t qualities[MAX_INDEX + SLACK];
    for (int i = fetch(set, cluster, wanted, bases, qualities); i < wanted.length; i++)
        bases[i] = 'N';
}

/* calls.c */
void unpack_nibbles(const uint8_t *data, int skip, const uint8_t *table, int64_t count,
                    uint8_t *calls);
void pick_calls(const uint8_t *data, const uint32_t *picks, int64_t count, uint8_t *calls);
void transpose_strip(const uint8_t *strip, int64_t pitch, int64_t count, uint8_t *rows,
                     int64_t stride);

/* match.c */
typedef struct {
    uint64_t bases[2];
    int32_t row, sample;
    int32_t mismatches[2];
} barcode;

typedef struct {
    span spans[2];
    int parts;
    const int32_t *part_starts;   /* parts + 1 */
    const int32_t *bucket_starts; /* parts by BUCKETS + 1 */
    const barcode *barcodes;
} barcode_pool;

void match_clusters(const cluster_set *set, const barcode_pool *pools, int pool_count,
                    int32_t *rows, uint8_t *errors);

/* records.c */
typedef struct {
    const uint8_t *adapters; /* each ends with `+` */
    int adapters_length;
    int mask, stringency, least_overlap, least_length, least_real_bases;
} trimming;

typedef struct {
    span body[MAX_SPANS], umis[MAX_SPANS], indexes[2];
    int read_number;
    trimming trim;
} recipe;

enum { YIELD, YIELD_Q30, QUALITY_SUM, ADAPTER_BASES, SAMPLE_BASES, QUALITY_FIGURES };

void warm_up(const cluster_set *set, const int64_t *clusters, int64_t count, const int32_t *rows);
uint8_t *write_record(const cluster_set *set, int64_t cluster, const recipe *how, int sample_number,
                      uint8_t *out, int64_t *figures);

/* names.c */
void describe_read(const uint8_t *text, const read_fields *read, int32_t *lane, uint8_t *failed,
                   read_fields *first_index, read_fields *second_index);
