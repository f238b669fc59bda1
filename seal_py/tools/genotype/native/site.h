/* A site, as it goes from the samples' records to a line:
 *
 *   alleles.c      the records' alleles are merged, and the likeliest become candidates
 *   genotypes.c    frequencies decide which are real, and each sample gets a genotype of those
 *   annotations.c  the figures in INFO
 *   families.c     de novo calls and Mendelian errors
 *   lines.c        the line
 *   counts.c       the figures for the report */
#pragma once
#include "calling/native/frequencies.h"
#include "genotyper.h"

enum { MOST_ALTERNATES = 6, MOST_QUALITY = 99 };

typedef struct {
    const char *bases;
    int replaced, length; /* as a record_allele's */
    uint32_t hash;
    const full_record *source; /* its REF has the bases that are replaced */
    int64_t support; /* in phred */
} allele;

static inline bool is_spanning(const allele *a) { return a->bases[0] == '*'; }

/* Where a sample's track has got to. */
typedef struct {
    const track_entry *entry;
    const char *records;
} cursor;

typedef struct {
    const full_record *record; /* or NULL, and then `block` */
    const int *phreds; /* for the site's alleles, or NULL */
    track_entry block;
    int depth, quality; /* may be UNKNOWN */
    uint8_t ploidy; /* 0 if the gVCF says nothing of the site */
    bool is_blank, is_called;
    genotype genotype;
} person;

/* Most samples are in a reference block, and blocks with the same likelihoods are weighed once. Two
 * likelihoods are the same for that if both are so unlikely that no frequency could raise them. */
enum { SURE_PHRED = 200, BLOCK_KINDS = 3 << 16 };

/* A block's ploidy and its two likelihoods, a byte each. 0 if it says nothing of frequencies. */
static inline int kind_of_block(track_entry block) {
    /* One without PL is taken to rule out two copies of an allele by ten times its GQ. */
    int one = block.phreds[0], two = block.phreds[1] == UNSAID ? 10 * one : block.phreds[1];
    if (block.phreds[1] == UNSAID && (!one || block.kind != DIPLOID_BLOCK)) return 0;
    return block.kind << 16 | lesser(one, SURE_PHRED) << 8 | lesser(two, SURE_PHRED);
}

/* NAN where there is none. */
typedef struct {
    double ranks[RANKS], mapq, quality_by_depth, excess_hets, inbreeding, ranked_reads;
    bool has_strands;
    int tested_strands[2][2], strands[2][2];
} annotations;

enum { NOT_DE_NOVO, LOW_CONFIDENCE, HIGH_CONFIDENCE };

typedef struct site {
    int64_t locus, depth;
    int sample_count, carrier_count, highest_ploidy;
    person *people;
    int *carriers; /* the samples that have a full record here */

    int *block_counts; /* by kind */
    int *block_kinds, block_kind_count, blank_counts[3]; /* those without reads, by ploidy */

    int merged_length; /* of the longest REF that starts here */
    bool has_too_many; /* alleles, so that some were left out */
    int allele_count;
    allele alleles[MOST_ALLELES]; /* from 1 on */
    double quality, expected_counts[MOST_ALLELES];
    int counts[MOST_ALLELES], called_copies;
    annotations notes;
    uint8_t *de_novo; /* for each trio */
    bool passes;

    cursor *cursors;
    long_block *long_blocks; /* each sample's latest */
    sample_likelihoods *usable;
    double *values; /* room for one for each sample */
    buffer phreds, merged, table;
} site;

/* alleles.c. Returns false if memory runs out. */
bool merge_alleles(site *s);
/* A record's own number for each of the site's alleles: <NON_REF>'s for those that it lacks. */
void match_alleles(const site *s, const full_record *r, int *own);
/* Picks a sample's likelihoods of the genotypes of some of its alleles, with a least of 0. */
void pick_phreds(const int *all, const int *own, int allele_count, int ploidy, int *picked);

/* genotypes.c. The first leaves the alleles that are real, and the second those that somebody has.
 * Each leaves only the reference if the site is not to be written, and returns false as above. */
bool choose_alleles(site *s, bool is_deleted);
bool call_genotypes(site *s);
/* A sample's reads of each of the site's alleles. Returns whether it has any such counts. */
bool allele_depths(const site *s, const person *p, int *depths);

void annotate(site *s, const cohort *c);
void find_de_novo(site *s, const cohort *c);
void count_trios(const site *s, const cohort *c);
bool write_line(site *s, genotyper *g);
void count_site(const site *s, const cohort *c);

static inline int replaced_by(const site *s) {
    int replaced = 1;
    for (int a = 1; a < s->allele_count; a++) replaced = greater(replaced, s->alleles[a].replaced);
    return replaced;
}

static inline bool is_reference(const person *p) {
    return p->is_called && !p->genotype.alleles[p->ploidy - 1];
}

static inline bool is_homozygous(const person *p) {
    return p->is_called && p->genotype.alleles[0] == p->genotype.alleles[p->ploidy - 1];
}

static inline bool overlaps(intervals set, int64_t start, int64_t end) {
    int64_t next = find_ending_after(set.rows, set.count, start);
    return next < set.count && set.rows[next].start < end;
}
