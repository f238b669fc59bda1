/* Figures from one range of coordinate-sorted records.
 *
 * There are two depths. `plain` takes every aligned base of a read that is not a duplicate.
 * `strict` takes only good bases of well-mapped reads, by the rules of Picard's CollectHsMetrics
 * where there are targets, and else by those of CollectWgsMetrics. */
#pragma once
#include "genome/composition.h"
#include "tools/qc/mates.h"
#include "tools/qc/reads.h"

enum {
    QC_FLAG_VALUES = 4096,
    QC_GC_VALUES = 256,
    QC_ALLELES = 3, /* the reference's, the other one, and neither */
    QC_UNSORTED = -1,
    QC_NO_MEMORY = -2,
};

typedef struct __attribute__((packed)) {
    int64_t locus;
    uint8_t reference, alternative; /* in BAM's codes */
    float frequency;
} qc_site;

typedef struct {
    int64_t bases, mapq_20, on_target, mate_on_other_contig, mate_on_other_contig_mapq_5;
    /* Aligned bases: all, by their nearness to a target, and by why `strict` left them out. */
    int64_t aligned, on_bait, near_bait;
    int64_t duplicate, low_mapq, unpaired, low_quality, overlap, good;
} qc_totals;

typedef struct {
    /* The caller sets these and the tracks' territories. All else must be zeroed. */
    int has_targets;
    const interval *target, *territory;
    const uint8_t *tiles;
    const int64_t *contig_tiles; /* the first and the end of each contig's */
    int64_t contig_count;
    const qc_site *site; /* sorted, and the last lies after every locus */
    int32_t *alleles;    /* by site, group and allele */
    const char *groups;  /* read groups' IDs, each with its NUL; any other is one more group */
    int group_count;

    qc_totals totals;
    read_figures reads;
    int64_t flags[QC_FLAG_VALUES], reads_by_gc[QC_GC_VALUES];
    depth_track plain, strict;
    mate_table mates; /* its `first` and `latest` are the range's first and latest starts */
    int has_begun;
} qc_state;

/* Returns 0, QC_UNSORTED or QC_NO_MEMORY. */
int qc_add(qc_state *state, const uint8_t *records, const int64_t *offsets, int64_t count);
/* Count the tiles that have their middle in the territory, by their GC content. */
void qc_count_tiles(const qc_state *state, int64_t *counts);
