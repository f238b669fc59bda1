/* The odds of an allele whose share is not known. All are natural logs. */
#pragma once
#include "calling/native/annotations.h"

/* From a pile, in two parts: one for all of its bases, and one for each base of the allele. */
typedef struct {
    double of_counts, prior_odds; /* the second is against a base's being the allele's */
} pile_odds;

pile_odds odds_of_counts(int others, int count);
double odds_of_base(pile_odds odds, double error);

/* From likelihoods, by variational Bayes with a flat prior on the alleles' shares. */
typedef struct {
    double evidence; /* the log of the likelihood, over all shares */
    double shares[MAX_CANDIDATES + 1];
} mixture;

mixture fit_mixture(const site_reads *reads, const choice *alleles);
/* For each of the `wanted` but the first: with all of the site's alleles, against without it. */
void odds_of_alleles(const site_reads *reads, const choice *wanted, double *odds);
/* That a diploid sample has only the reference, against its being heterozygous for the allele. */
double odds_against_heterozygote(const site_reads *reads, int allele);
