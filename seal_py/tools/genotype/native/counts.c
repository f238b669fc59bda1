/* The report's figures, over the sites that pass. `*` is its deletion's, and counts there alone. */
#include "site.h"

static bool is_snp(const allele *a) { return a->replaced == 1 && a->length == 1; }

static bool is_transition(const allele *a) {
    int sum = a->bases[0] + *text_in(a->source, a->source->reference);
    return sum == 'A' + 'G' || sum == 'C' + 'T';
}

static void count_variant(const site *s, const person *p, int64_t *counts) {
    bool is_variant = false;
    for (int copy = 0, last = 0; copy < p->ploidy; last = p->genotype.alleles[copy++]) {
        int number = p->genotype.alleles[copy];
        const allele *a = &s->alleles[number];
        if (number == last || is_spanning(a)) continue;
        is_variant = true, counts[SINGLETONS] += s->counts[number] == 1;
        if (is_snp(a)) counts[is_transition(a) ? TRANSITIONS : TRANSVERSIONS]++;
    }
    if (is_variant)
        counts[p->ploidy == 1 ? HAPLOID : is_homozygous(p) ? HOMOZYGOUS : HETEROZYGOUS]++;
}

void count_site(const site *s, const cohort *c) {
    c->site_counts[SITES]++;
    if (!s->passes) return;
    c->site_counts[PASSING]++;
    for (int a = 1; a < s->allele_count; a++) {
        if (is_spanning(&s->alleles[a])) continue;
        c->site_counts[s->alleles[a].replaced == s->alleles[a].length ? SNPS : INDELS]++;
        c->spectrum[s->counts[a]]++;
    }
    for (int i = 0; i < s->sample_count; i++) {
        const person *p = &s->people[i];
        int64_t *counts = c->sample_counts + (int64_t)i * SAMPLE_COUNTS;
        counts[p->is_called ? CALLED : MISSING]++;
        if (p->record && p->is_called) count_variant(s, p, counts);
    }
    count_trios(s, c);
}
