#include "odds.h"

#include "special.h"

enum { MAX_ITERATIONS = 200 };

#define CONVERGED 0.001 /* the share of the reads that still move */

pile_odds odds_of_counts(int others, int count) {
    return (pile_odds){
        log_beta(count + 1.0, others + 1.0),
        exponential(digamma(others + 1.0) - digamma(count + 1.0)),
    };
}

double odds_of_base(pile_odds odds, double error) {
    double right = 1 - error, sum = right + error * odds.prior_odds, is_true = right / sum;
    return natural_log(sum / error) - (1 - is_true) * natural_log(odds.prior_odds);
}

/* A sum of logs, with one log for many factors. */
typedef struct {
    double log, product;
} log_sum;

static inline void add_log(log_sum *sum, double factor, int copies) {
    if (copies > 1) sum->log += copies * natural_log(factor);
    else if ((sum->product *= factor) < 1e-200 || sum->product > 1e200)
        *sum = (log_sum){sum->log + natural_log(sum->product), 1};
}

static double total_of(log_sum sum) { return sum.log + natural_log(sum.product); }

/* Shares out the reads by the `weights`, and returns the log of their likelihood if asked to. */
static inline double share_out(const site_reads *reads, const int *numbers, int count,
                               const double *weights, double *restrict counts, bool wants_log) {
    log_sum likelihood = {0, 1};
    for (int a = 0; a < count; a++) counts[a] = 0;
    for (int i = 0; i < reads->read_count; i++) {
        const double *row = likelihoods_of(reads, i);
        int copies = reads->reads[i]->read.copies;
        double sum = 1e-60; /* for a read that none of these alleles explains */
        for (int a = 0; a < count; a++) sum += weights[a] * row[numbers[a]];
        double scale = copies / sum;
        for (int a = 0; a < count; a++) counts[a] += scale * row[numbers[a]];
        if (wants_log) add_log(&likelihood, sum, copies);
    }
    for (int a = 0; a < count; a++) counts[a] *= weights[a];
    return total_of(likelihood);
}

static void fill_weights(const double *posterior, int count, double total, double *logs,
                         double *weights) {
    double of_all = digamma(total);
    for (int a = 0; a < count; a++)
        weights[a] = exponential(logs[a] = digamma(posterior[a]) - of_all);
}

mixture fit_mixture(const site_reads *reads, const choice *alleles) {
    enum { ROOM = MAX_CANDIDATES + 1 };
    int count = alleles->count;
    double posterior[ROOM] = {0}, logs[ROOM], weights[ROOM], counts[ROOM], total = count;
    for (int a = 0; a < count; a++) posterior[a] = 1;
    for (int iteration = 0; count > 1 && iteration < MAX_ITERATIONS; iteration++) {
        fill_weights(posterior, count, total, logs, weights);
        if (count == 2) share_out(reads, alleles->numbers, 2, weights, counts, false);
        else share_out(reads, alleles->numbers, count, weights, counts, false);
        double moved = total = 0;
        for (int a = 0; a < count; a++) {
            moved += fabs(counts[a] + 1 - posterior[a]);
            total += posterior[a] = counts[a] + 1;
        }
        if (moved < CONVERGED * total) break;
    }
    fill_weights(posterior, count, total, logs, weights);
    mixture fit = {share_out(reads, alleles->numbers, count, weights, counts, true)};
    fit.evidence += log_gamma(count) - log_gamma(total);
    for (int a = 0; a < count; a++) {
        fit.evidence += log_gamma(posterior[a]) - counts[a] * logs[a];
        fit.shares[a] = posterior[a] / total;
    }
    return fit;
}

static double evidence_without(const site_reads *reads, int left_out) {
    choice others = {0};
    for (int a = 0; a < reads->allele_count; a++)
        if (a != left_out) others.numbers[others.count++] = a;
    return fit_mixture(reads, &others).evidence;
}

void odds_of_alleles(const site_reads *reads, const choice *wanted, double *odds) {
    double with_all = evidence_without(reads, NONE);
    for (int a = 1; a < wanted->count; a++)
        odds[a] = with_all - evidence_without(reads, wanted->numbers[a]);
}

double odds_against_heterozygote(const site_reads *reads, int allele) {
    log_sum odds = {0, 1};
    for (int i = 0; i < reads->read_count; i++) {
        const double *row = likelihoods_of(reads, i);
        add_log(&odds, (2 * row[0] + 1e-60) / (row[0] + row[allele] + 1e-60),
                reads->reads[i]->read.copies);
    }
    return total_of(odds);
}
