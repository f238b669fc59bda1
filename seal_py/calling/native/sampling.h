/* Which records count: HaplotypeCaller's read filters, and no limit on depth.
 *
 * Where many reads start at one locus, those that differ only in their qualities are merged into
 * one with `copies`, and their mean qualities. If even the distinct ones are too many, only every
 * 2nd, 4th, 8th... new one is kept, and it stands for those that follow it and end where it does.
 * So depths are exact, and each allele keeps its share. */
#pragma once
#include "context.h"
#include "formats/bam_record.h"

struct sampled_record {
    const bam_record *record;
    int copies;
    uint8_t sample;
    /* Only in a group that merges: */
    uint32_t hash;
    int next; /* with the same slot */
    int summed; /* reads whose qualities are in the sums, which one read alone doesn't need */
    uint32_t *quality_sums;
};

enum { RECENT_STARTS = 64 };

/* The records that start at one locus, in their input order. */
typedef struct {
    int64_t locus;
    int64_t reads; /* with their copies */
    LIST(sampled_record) records;
    int copied; /* records before this one outlive their batch */
    arena arena;
    struct merger *merger; /* NULL unless it merges */
    struct { int64_t locus, reads; } recent[RECENT_STARTS]; /* groups that merged */
} start_group;

/* Fails for a record that would count, but that can't be called from. */
bool is_usable(const context *cx, const bam_record *record);

void group_add(start_group *group, const context *cx, const bam_record *record, int sample);
/* Lets the group outlive the batch that its records lie in. */
void group_copy_records(start_group *group);
void mean_qualities(const sampled_record *sampled, uint8_t *qualities);
void group_clear(start_group *group);
void group_free(start_group *group);
