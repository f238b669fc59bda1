/* What each read says by itself: its bases, clips, errors, adapter and insert size.
 * Where Picard has the figure, its rules decide which reads count. */
#pragma once
#include "formats/bam_record.h"

enum {
    /* Picard's least mapping quality, and its least base quality. */
    QC_GOOD = 20,
    /* Longer reads, more mismatches and larger inserts go in their histogram's last bin. */
    QC_MAX_LENGTH = 1000,
    QC_MAX_MISMATCHES = 100,
    QC_MAX_INSERT = 10000,
    QC_CATEGORIES = 3,   /* first of a pair, second, unpaired */
    QC_ORIENTATIONS = 3, /* FR, RF, tandem */
};

/* One walk over a record's CIGAR and tags. The tags are -1 or NULL where absent. */
typedef struct {
    int64_t span, aligned, inserted, deleted, indels, hard_clipped, soft_clipped, clipped_3_prime;
    int32_t edits, mate_mapq, is_split;
    const char *read_group;
} read_facts;

typedef struct {
    int64_t reads, bases, q30_bases, with_adapter;
    int64_t mapped, forward, improper, with_mapped_mate, judged_for_chimeras, chimeras;
    int64_t aligned_bases, inserted_bases, indels, edits, mismatches, without_edits;
    int64_t good_reads, good_bases, good_q20_bases, good_mismatches;
    int64_t hard_clipped, soft_clipped, clipped_3_prime, reads_clipped_3_prime;
} read_totals;

typedef struct {
    read_totals totals[QC_CATEGORIES];
    int64_t lengths[QC_CATEGORIES][QC_MAX_LENGTH + 1];
    int64_t mismatches[QC_CATEGORIES][QC_MAX_MISMATCHES + 1];
    int64_t inserts[QC_ORIENTATIONS][QC_MAX_INSERT + 1], largest_insert[QC_ORIENTATIONS];
} read_figures;

static inline int has_mapped_mate(const bam_record *r) {
    return (r->flag & (BAM_PAIRED | BAM_MATE_UNMAPPED)) == BAM_PAIRED;
}

static inline int has_mate_on_contig(const bam_record *r) {
    return has_mapped_mate(r) && r->mate_contig == r->contig;
}

read_facts facts_of(const bam_record *r);
/* For a primary read that passed the instrument's filter, of whose aligned bases `q20` are good. */
void count_read(read_figures *figures, const bam_record *r, const read_facts *facts, int q20);
