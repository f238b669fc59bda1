/* Records of one template that overlap are one molecule, and get one say between them. */
#pragma once
#include "reads.h"

/* Some files lack the flag where RNEXT is `*`. */
static inline bool has_mapped_mate(const bam_record *r) {
    return (r->flag & (BAM_PAIRED | BAM_MATE_UNMAPPED)) == BAM_PAIRED && r->mate_contig >= 0 &&
           r->mate_position >= 0;
}

/* Whether its molecule came from the reverse strand. */
static inline bool is_f2r1(const bam_record *r) {
    return !(r->flag & BAM_REVERSE) == !(r->flag & BAM_FIRST);
}

/* Whether the mates face each other, so that the template's length can be trusted. */
static inline bool has_clear_insert(const bam_record *r, span read) {
    if (!r->template_length || !has_mapped_mate(r)) return false;
    if (!(r->flag & BAM_REVERSE) == !(r->flag & BAM_MATE_REVERSE)) return false;
    if (r->flag & BAM_REVERSE) return read.end - 1 > r->mate_position;
    return read.start <= (int64_t)r->mate_position + r->template_length;
}

/* Reconciles the store's last read with an earlier record of its name, or lets it wait for one. */
void meet_mate(read_store *store, const context *cx, short_read *read, const bam_record *record);
/* For a read that stands for many, whose mates can't be looked up: they are taken to agree. */
void presume_mate(short_read *read, const bam_record *record);
