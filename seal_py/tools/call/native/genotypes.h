/* A region's calls: at each site the likelihood of each genotype, and how sure it is that the
 * sample has a variant there. */
#pragma once
#include "calling/native/annotations.h"

enum { MAX_ALTERNATES = 6, MAX_ALLELES = MAX_ALTERNATES + 2 };

typedef struct call {
    int64_t position;
    int replaced, ploidy;
    int allele_count;
    allele alleles[MAX_ALLELES];
    int expected_counts[MAX_ALLELES];
    int genotype[2]; /* both NONE if the reads can't tell; the same twice if haploid */
    int likelihoods[MAX_ALLELES * (MAX_ALLELES + 1) / 2], genotype_quality;
    double quality;
    bool is_mixed; /* a haploid SNP whose reads have two alleles, as two strains give */
    annotations notes;
    const struct call *phase_set; /* its first call, or NULL if this one is not phased */
    bool is_flipped; /* the genotype's second allele lies on the set's first haplotype */
} call;

static inline span call_span(const call *c) {
    return (span){c->position, c->position + c->replaced};
}

typedef struct {
    bool gvcf;
    int64_t deleted_until; /* a locus: the end of the deletions that were called so far */
    int64_t mixed_sites; /* at the task's own loci, written or not */
} genotyper;

typedef LIST(call) call_list;

/* They lie in the region's arena. */
call_list genotype_region(genotyper *genotyper, region *r);
