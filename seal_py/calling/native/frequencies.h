/* Allele frequencies and QUAL from the genotype likelihoods of any number of samples, each of any
 * ploidy, by the model of GATK's AlleleFrequencyCalculator.
 *
 * The frequencies have a Dirichlet prior, and genotypes are drawn from them as Hardy and Weinberg
 * say. From flat frequencies, the alleles' counts and frequencies are estimated by turns. */
#pragma once
#include <stdbool.h>

#include "numbers.h"

enum {
    MOST_ALLELES = 8, /* with the reference, which is allele 0 */
    MOST_PLOIDY = 32,
    MOST_GENOTYPES = 1024,
    NEGLIGIBLE_PHRED = 2500, /* a likelihood this far below a sample's best counts as 0 */
};

/* The prior, as counts: a heterozygosity of 1 in 1,000 for SNPs and of 1 in 8,000 for indels, with
 * a standard deviation of 0.01. */
#define REFERENCE_PRIOR 10.0
#define SNP_PRIOR 0.01
#define INDEL_PRIOR 0.00125
#define SETTLED_COUNT 0.1
/* A probability that can still be multiplied by another as small. */
#define SAFE_PROBABILITY 1e-140

typedef struct {
    const int *phreds; /* of each genotype in VCF's order, with a least of 0 */
    int ploidy;
    int others; /* further samples that have just the same */
} sample_likelihoods;

typedef struct {
    int allele_count, sample_count;
    int spanning; /* the number of `*`, or 0 */
    double priors[MOST_ALLELES];
    const sample_likelihoods *samples;
} site_likelihoods;

typedef struct {
    double counts[MOST_ALLELES]; /* expected, in all samples together */
    /* In phred, the chance that no sample has the allele. The reference's is QUAL: the chance that
     * no sample has any allele but it and `*`. */
    double absence[MOST_ALLELES];
} allele_estimate;

/* A genotype's alleles, in rising order. All zeros is the first genotype. */
typedef struct {
    uint8_t alleles[MOST_PLOIDY];
} genotype;

static inline void next_genotype(genotype *g, int ploidy) {
    int copy = 0;
    while (copy + 1 < ploidy && g->alleles[copy] == g->alleles[copy + 1]) g->alleles[copy++] = 0;
    g->alleles[copy]++;
}

/* Or INT32_MAX, if there are more. */
static inline int genotype_count(int allele_count, int ploidy) {
    if (ploidy == 2 && allele_count < 1 << 15) return allele_count * (allele_count + 1) / 2;
    int64_t count = 1;
    for (int i = 0; i < ploidy && count < INT32_MAX; i++)
        count = count * (allele_count + i) / (i + 1);
    return lesser(count, INT32_MAX);
}

static double LIKELIHOODS[NEGLIGIBLE_PHRED + 1];

__attribute__((constructor)) static void tabulate_likelihoods(void) {
    for (int phred = 0; phred < NEGLIGIBLE_PHRED; phred++)
        LIKELIHOODS[phred] = probability_of(phred);
}

static inline double likelihood_at(int phred) {
    return LIKELIHOODS[lesser(phred, NEGLIGIBLE_PHRED)];
}

/* The genotypes of one ploidy: each one's prior, and a bit for each allele that it holds. */
typedef struct {
    int ploidy, count;
    double priors[MOST_GENOTYPES];
    uint8_t holds[MOST_GENOTYPES];
} genotype_priors;

static inline void weigh_genotypes_by(genotype_priors *p, const double *frequencies,
                                      int allele_count, int ploidy) {
    p->ploidy = ploidy, p->count = genotype_count(allele_count, ploidy);
    genotype g = {0};
    for (int i = 0; i < p->count; i++, next_genotype(&g, ploidy)) {
        p->priors[i] = 1, p->holds[i] = 0;
        for (int copy = 0, same = 0; copy < ploidy; copy++) {
            same = copy && g.alleles[copy] == g.alleles[copy - 1] ? same + 1 : 1;
            p->priors[i] *= frequencies[g.alleles[copy]] * (copy + 1) / same;
            p->holds[i] |= 1 << g.alleles[copy];
        }
    }
}

/* `count` is `p->count`, given apart so that the commonest can be a constant. */
__attribute__((always_inline)) static inline void
add_counts(const site_likelihoods *site, const genotype_priors *p, int count, double *counts) {
    double shares[count];
    for (int i = 0; i < count; i++) shares[i] = 0;
    for (int s = 0; s < site->sample_count; s++) {
        if (site->samples[s].ploidy != p->ploidy) continue;
        const int *phreds = site->samples[s].phreds;
        double total = 0;
        for (int i = 0; i < count; i++) total += likelihood_at(phreds[i]) * p->priors[i];
        double scale = (1 + site->samples[s].others) / total;
        for (int i = 0; i < count; i++) shares[i] += likelihood_at(phreds[i]) * scale;
    }
    genotype g = {0};
    for (int i = 0; i < count; i++, next_genotype(&g, p->ploidy))
        for (int copy = 0; copy < p->ploidy; copy++)
            counts[g.alleles[copy]] += shares[i] * p->priors[i];
}

/* The weight of a sample's genotypes without these alleles, however small, in phred. */
static inline double phred_without(const int *phreds, const genotype_priors *p, int alleles) {
    int least = INT32_MAX;
    double sum = 0;
    for (int i = 0; i < p->count; i++)
        if (!(p->holds[i] & alleles)) least = lesser(least, phreds[i]);
    for (int i = 0; i < p->count; i++)
        if (!(p->holds[i] & alleles)) sum += likelihood_at(phreds[i] - least) * p->priors[i];
    return least + phred_of(sum);
}

/* In phred, the chance that no sample of a ploidy has any of `alleles`, a bit for each. */
__attribute__((always_inline)) static inline double
absence_of(const site_likelihoods *site, const genotype_priors *p, int count, int alleles) {
    double phred = 0, product = 1;
    for (int s = 0; s < site->sample_count; s++) {
        if (site->samples[s].ploidy != p->ploidy) continue;
        const int *phreds = site->samples[s].phreds;
        double total = 0, without = 0;
        for (int i = 0; i < count; i++) {
            double weight = likelihood_at(phreds[i]) * p->priors[i];
            total += weight, without += p->holds[i] & alleles ? 0 : weight;
        }
        int times = 1 + site->samples[s].others;
        if (without <= SAFE_PROBABILITY)
            phred += times * (phred_without(phreds, p, alleles) - phred_of(total));
        else if (times > 1) phred += times * phred_of(without / total);
        else product *= without / total;
        if (product < SAFE_PROBABILITY) phred += phred_of(product), product = 1;
    }
    return fmax(phred + phred_of(product), 0);
}

/* No sample may have more than MOST_GENOTYPES. */
static inline allele_estimate estimate_alleles(const site_likelihoods *site) {
    int allele_count = site->allele_count;
    uint64_t ploidies = 0;
    for (int s = 0; s < site->sample_count; s++) ploidies |= 1ull << site->samples[s].ploidy;
    allele_estimate found = {0};
    genotype_priors p;
    double frequencies[MOST_ALLELES];
    for (int a = 0; a < allele_count; a++) frequencies[a] = 1.0 / allele_count;
    for (bool has_moved = true; has_moved;) {
        double counts[MOST_ALLELES] = {0}, sum = 0;
        for (uint64_t left = ploidies; left; left &= left - 1) {
            weigh_genotypes_by(&p, frequencies, allele_count, __builtin_ctzll(left));
            if (p.count == 3) add_counts(site, &p, 3, counts);
            else add_counts(site, &p, p.count, counts);
        }
        has_moved = false;
        for (int a = 0; a < allele_count; a++) {
            has_moved |= fabs(counts[a] - found.counts[a]) > SETTLED_COUNT;
            sum += frequencies[a] = (found.counts[a] = counts[a]) + site->priors[a];
        }
        for (int a = 0; a < allele_count; a++) frequencies[a] /= sum;
    }
    int variants = ((1 << allele_count) - 2) & ~(1 << site->spanning);
    for (; ploidies; ploidies &= ploidies - 1) {
        weigh_genotypes_by(&p, frequencies, allele_count, __builtin_ctzll(ploidies));
        double quality = p.count == 3 ? absence_of(site, &p, 3, variants)
                                      : absence_of(site, &p, p.count, variants);
        for (int a = 0; a < allele_count; a++)
            found.absence[a] +=
                !a || variants == 1 << a ? quality : absence_of(site, &p, p.count, 1 << a);
    }
    return found;
}
