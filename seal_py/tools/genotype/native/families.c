/* The pedigree at a site: de novo calls, by GATK's PossibleDeNovo, and Mendelian errors. */
#include "site.h"

enum {
    HIGH_QUALITY = 20, LOW_QUALITY = 10, /* GQ */
    /* A de novo allele has fewer copies in the cohort than this, or than one in so many samples. */
    COMMON_COPIES = 4, SAMPLES_FOR_A_COPY = 1000,
};

static const person NOBODY = {0};

static const person *person_of(const site *s, int64_t sample) {
    return sample < 0 ? &NOBODY : &s->people[sample];
}

/* The parent that the child's only copy is from, or NULL if it has one from each. */
static const person *sole_parent(const site *s, const cohort *c, const trio *t) {
    const person *child = &s->people[t->child];
    int64_t end = s->locus + 1;
    bool has_one = child->ploidy == 1 ||
                   (t->is_boy && is_homozygous(child) && overlaps(c->outside_pars, s->locus, end));
    if (has_one && overlaps(c->maternal, s->locus, end)) return person_of(s, t->mother);
    if (has_one && overlaps(c->paternal, s->locus, end)) return person_of(s, t->father);
    return NULL;
}

static int confidence(const site *s, const cohort *c, const trio *t) {
    const person *child = &s->people[t->child];
    if (!child->is_called || is_reference(child)) return NOT_DE_NOVO;
    const person *sole = sole_parent(s, c, t);
    const person *father = sole ? sole : person_of(s, t->father);
    const person *mother = sole ? sole : person_of(s, t->mother);
    if (!is_reference(father) || !is_reference(mother) || (!sole && is_homozygous(child)))
        return NOT_DE_NOVO;
    int parents = lesser(father->quality, mother->quality);
    if (child->quality >= HIGH_QUALITY && parents >= HIGH_QUALITY) return HIGH_CONFIDENCE;
    return child->quality >= LOW_QUALITY && parents > 0 ? LOW_CONFIDENCE : NOT_DE_NOVO;
}

void find_de_novo(site *s, const cohort *c) {
    int64_t copies = s->counts[1];
    bool is_rare = s->allele_count == 2 &&
                   (copies < COMMON_COPIES || copies * SAMPLES_FOR_A_COPY < s->sample_count);
    for (int i = 0; i < c->trio_count; i++)
        s->de_novo[i] = is_rare ? confidence(s, c, &c->trios[i]) : NOT_DE_NOVO;
}

static bool has(const person *p, int allele) {
    return memchr(p->genotype.alleles, allele, p->ploidy);
}

void count_trios(const site *s, const cohort *c) {
    for (int i = 0; i < c->trio_count; i++) {
        const trio *t = &c->trios[i];
        int64_t *counts = c->trio_counts + i * TRIO_COUNTS;
        counts[DE_NOVO_HIGH] += s->de_novo[i] == HIGH_CONFIDENCE;
        counts[DE_NOVO_LOW] += s->de_novo[i] == LOW_CONFIDENCE;
        const person *child = &s->people[t->child];
        if (!child->is_called || child->ploidy > 2) continue;
        const person *sole = sole_parent(s, c, t);
        const person *father = sole ? sole : person_of(s, t->father);
        const person *mother = sole ? sole : person_of(s, t->mother);
        if (!father->is_called || !mother->is_called) continue;
        if (is_reference(child) && is_reference(father) && is_reference(mother)) continue;
        int first = child->genotype.alleles[0], second = child->genotype.alleles[child->ploidy - 1];
        bool fits = child->ploidy == 1 ? has(father, first) || has(mother, first)
                                       : (has(father, first) && has(mother, second)) ||
                                             (has(father, second) && has(mother, first));
        counts[TRIO_SITES]++, counts[MENDELIAN_ERRORS] += !fits;
    }
}
