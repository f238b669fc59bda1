/* The reads as the aligner laid them, position by position. One pass over it finds the active
 * positions and the callable ones, and counts bases for the models of contamination and of
 * orientation.
 *
 * A base that equals the reference's only adds to a depth. Each other one, and each base beside a
 * gap or a soft clip, is a `difference` in its position's list. */
#pragma once
#include "changes.h"

enum { DEEPEST_PLAIN = 200 }; /* a deeper position with under two changed bases counts as this */

typedef struct {
    int32_t depth_changes[MAX_SAMPLES], placed_changes[MAX_SAMPLES]; /* from the position before */
    int32_t poor_bases; /* of the tumour, with its deleted ones */
    int32_t last_difference; /* plus one */
} pile_site;

typedef struct {
    int32_t position, earlier, copies; /* `earlier` is as `last_difference` */
    uint8_t sample, allele, quality; /* what it tells for activity; no quality tells nothing */
    uint8_t base; /* 0 if it is the reference's, and UNKNOWN_BASE if there is none */
    bool is_good, is_placed, is_f2r1, is_gap;
} difference;

typedef struct {
    const context *context;
    const somatic_options *options;
    findings *found;
    pile_site *sites; /* by position */
    LIST(difference) differences;
    int depths[MAX_SAMPLES], placed[MAX_SAMPLES]; /* at the last position that was scored */
    int contig;
    int64_t compared[MAX_SAMPLES], mismatches[MAX_SAMPLES]; /* on that contig */
    bool counts_orientations;
    /* The commonest of `orientation_row`: by depth, change and bases in F1R2. */
    uint32_t (*plain_counts)[CHANGES][2];
} pile;

/* False if there is no memory. */
bool pile_init(pile *p, stream *stream, const somatic_options *options, findings *found);
void pile_restart(pile *p);
void pile_add(pile *p, activity *activity, mapped_read *read, const sampled_record *sampled);
/* All reads that start before `frontier` are in. */
void pile_score(pile *p, activity *activity, int64_t frontier);
void pile_finish(pile *p);
void pile_free(pile *p);

enum { INDEL_ALLELE = 4, PILE_ALLELES }; /* after A, C, G and T */

static inline const difference *numbered(const pile *p, int number) {
    return number ? &p->differences.items[number - 1] : NULL;
}

#define FOR_DIFFERENCES(d, p, position) \
    for (const difference *d = numbered(p, (p)->sites[position].last_difference); d; \
         d = numbered(p, d->earlier))
