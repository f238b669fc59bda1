/* The aligner's BAM records, packed for the shuffle. See packing.c. */
#pragma once
#include "formats/bam_record.h"
#include "tools/seqal/native/genome.h"

enum { MODEL_NAME_BYTES = 63, MODEL_START_BYTES = 96, MODEL_END_BYTES = 32 };
/* Bytes by which a packed record can pass its own size. */
enum { MOST_PACKING_GROWTH = 8 };

/* What the records of one split are expected to hold. Any content is valid: it costs only size. */
typedef struct {
    uint8_t quality, name[MODEL_NAME_BYTES];
    uint8_t tags_start[MODEL_START_BYTES], tags_end[MODEL_END_BYTES];
} record_model;

typedef struct {
    const uint64_t *bases;
    const stretch *contigs;
} packed_genome;

typedef struct {
    uint8_t *data;
    int64_t *offsets, count;
} column;

void choose_model(record_model *, column records);

void pack_records(packed_genome, const record_model *, column records, column out);

/* The most that a packed record can unpack to. */
int64_t unpacked_bound(const uint8_t *packed, int64_t size);

/* `keys` are the records' coordinate keys, and `models` has one for each split. It stops at the
 * first record that may not fit in `room` bytes, and returns how many it has written. */
int64_t unpack_records(packed_genome, const record_model *models, const uint8_t *keys,
                       column packed, column out, int64_t room);
