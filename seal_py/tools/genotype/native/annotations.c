/* The figures in INFO, with GATK's definitions. */
#include "calling/native/statistics.h"
#include "site.h"

enum {
    LEAST_TESTED_READS = 3, /* of a sample, for its strands to count in FS */
    LEAST_FOR_INBREEDING = 10, /* samples */
};
/* Counts of heterozygotes that are less likely than this, beside the likeliest, are left out. */
#define NEGLIGIBLE_WEIGHT 1e-16
#define HIGHEST_EXCESS 160.0

/* The upper of the middle two. It reorders the values. */
static double median(double *values, int count) {
    if (!count) return NAN;
    for (int low = 0, high = count - 1, middle = count / 2; low < high;) {
        double pivot = values[middle];
        int up = low, down = high;
        while (up <= down) {
            while (values[up] < pivot) up++;
            while (values[down] > pivot) down--;
            if (up > down) break;
            double kept = values[up];
            values[up++] = values[down], values[down--] = kept;
        }
        if (down < middle) low = up;
        if (middle < up) high = down;
    }
    return values[count / 2];
}

static void combine_info(site *s) {
    for (int rank = 0; rank < RANKS; rank++) {
        int count = 0;
        double reads = 0;
        for (int i = 0; i < s->carrier_count; i++) {
            const full_record *r = s->people[s->carriers[i]].record;
            if (r->start == s->locus && !isnan(r->ranks[rank]))
                s->values[count++] = r->ranks[rank], reads += greater(r->depth, 0);
        }
        s->notes.ranks[rank] = median(s->values, count);
        if (count) s->notes.ranked_reads = reads / count;
    }
    double squares = 0, reads = 0;
    for (int i = 0; i < s->carrier_count; i++) {
        const full_record *r = s->people[s->carriers[i]].record;
        if (r->start == s->locus && r->squared_mapqs >= 0 && r->mapq_reads > 0)
            squares += r->squared_mapqs, reads += r->mapq_reads;
    }
    s->notes.mapq = reads ? sqrt(squares / reads) : NAN;
}

static void add_strands(site *s) {
    int64_t all[4] = {0}, tested[4] = {0}, total = 0;
    for (int i = 0; i < s->carrier_count; i++) {
        const person *p = &s->people[s->carriers[i]];
        const int32_t *its = p->record->strands;
        if (p->is_blank || its[0] < 0) continue;
        int64_t reads = (int64_t)its[0] + its[1] + its[2] + its[3];
        for (int j = 0; j < 4; j++)
            all[j] += its[j], tested[j] += its[j] * (reads >= LEAST_TESTED_READS);
        total += reads, s->notes.has_strands = true;
    }
    int64_t divisor = 1 + (total >> 30);
    for (int j = 0; j < 4; j++) {
        s->notes.strands[j / 2][j % 2] = all[j] / divisor;
        s->notes.tested_strands[j / 2][j % 2] = tested[j] / divisor;
    }
}

/* Of the samples with a variant: those with two reads of it or more, if there are any. */
static int64_t variant_depth(const site *s) {
    int64_t all = 0, sure = 0;
    for (int i = 0; i < s->carrier_count; i++) {
        const person *p = &s->people[s->carriers[i]];
        int depths[MOST_ALLELES];
        if (!p->is_called || is_reference(p) || !allele_depths(s, p, depths)) continue;
        int64_t reads = 0;
        for (int a = 0; a < s->allele_count; a++) reads += depths[a];
        all += reads ? reads : greater(p->depth, 0), sure += reads - depths[0] > 1 ? reads : 0;
    }
    return sure ? sure : all;
}

/* The chances that a diploid has two, one and no copies of the reference. */
static inline void zygosity(const site *s, const person *p, double chances[3]) {
    int het = 1, homozygous = 2;
    if (s->allele_count > 2) {
        for (int a = 1, first = 1, least = p->phreds[0]; a < s->allele_count; first += ++a) {
            if (p->phreds[first] < p->phreds[het]) het = first, homozygous = first + a;
            if (least && !p->phreds[first]) least = 0;
            for (int b = 1; least && b <= a; b++)
                if (!p->phreds[first + b]) {
                    chances[0] = chances[1] = 0, chances[2] = 1;
                    return;
                }
        }
    }
    chances[0] = likelihood_at(p->phreds[0]), chances[1] = likelihood_at(p->phreds[het]);
    chances[2] = likelihood_at(p->phreds[homozygous]);
    double scale = 1 / (chances[0] + chances[1] + chances[2]);
    for (int i = 0; i < 3; i++) chances[i] *= scale;
}

/* Wigginton's exact test of Hardy and Weinberg's equilibrium, on the side of more heterozygotes. */
static double excess_hets(const int64_t counts[3]) {
    int64_t people = counts[0] + counts[1] + counts[2], hets = counts[1];
    int64_t rare = 2 * lesser(counts[0], counts[2]) + hets;
    int64_t likeliest = rare * (2.0 * people - rare) / (2.0 * people - 1);
    likeliest += (likeliest ^ rare) & 1;
    double all = 1, as_many = likeliest >= hets;
    for (int step = -2; step <= 2; step += 4) {
        double weight = 1;
        for (int64_t n = likeliest; n + step >= 0 && n + step <= rare; n += step) {
            double rare_homs = (rare - n) / 2, common_homs = people - n - rare_homs;
            weight *= step < 0 ? n * (n - 1.0) / (4 * (rare_homs + 1) * (common_homs + 1))
                               : 4 * rare_homs * common_homs / ((n + 2.0) * (n + 1));
            if (weight < NEGLIGIBLE_WEIGHT) break;
            all += weight, as_many += n + step >= hets ? weight : 0;
        }
    }
    return as_many ? fmax(phred_of(as_many / all), 0) : HIGHEST_EXCESS;
}

static void test_equilibrium(site *s, const uint8_t *is_founder) {
    int64_t counts[3] = {0}, called = 0, people = 0;
    double sums[3] = {0};
    for (int i = 0; i < s->sample_count; i++) {
        const person *p = &s->people[i];
        if (!is_founder[i] || p->ploidy != 2 || p->is_blank || !(p->phreds || p->is_called))
            continue;
        double chances[3];
        if (p->phreds) zygosity(s, p, chances);
        else chances[1] = likelihood_at(p->quality), chances[0] = 1 - chances[1], chances[2] = 0;
        for (int j = 0; j < 3; j++) sums[j] += chances[j];
        counts[0] += chances[0] >= 0.5 || !p->phreds;
        counts[1] += chances[1] >= 0.5 && chances[1] != chances[0] && p->phreds;
        counts[2] += chances[2] >= 0.5 && chances[2] != chances[1];
        called += p->is_called, people++;
    }
    double share = (2 * sums[0] + sums[1]) / (2 * (sums[0] + sums[1] + sums[2]));
    double expected = 2 * share * (1 - share) * people;
    s->notes.excess_hets = called ? excess_hets(counts) : NAN;
    s->notes.inbreeding =
        people >= LEAST_FOR_INBREEDING && expected > 0 ? 1 - sums[1] / expected : NAN;
}

void annotate(site *s, const cohort *c) {
    s->notes = (annotations){0};
    combine_info(s), add_strands(s), test_equilibrium(s, c->is_founder);
    int64_t depth = variant_depth(s);
    s->notes.quality_by_depth =
        depth ? quality_by_depth(s->quality, depth, position_of(s->locus)) : NAN;
}
