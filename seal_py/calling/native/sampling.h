/* Which records count: HaplotypeCaller's read filters, and its limit on reads with one start. */
#pragma once
#include "formats/bam_record.h"
#include "context.h"

enum { MAX_READS_PER_START = 50 };

typedef struct {
    const bam_record *record;
    uint32_t hash; /* the same for both mates, so that they are kept or left out together */
    uint8_t sample;
    bool is_copy;
} sampled_record;

/* The records that start at one locus: those with the lowest hashes, in their input order. */
typedef struct {
    int64_t locus;
    int count;
    sampled_record records[MAX_READS_PER_START];
} start_group;

/* Fails for a record that would count, but that can't be called from. */
bool is_usable(const context *cx, const bam_record *record);

void group_add(start_group *group, const bam_record *record, int sample);
/* Lets the group outlive the batch that its records lie in. */
void group_copy_records(start_group *group);
void group_clear(start_group *group);
