#include "candidates.h"

enum {
    ORIENTED_QUALITY = 20,
    MAX_MATES = 3, /* with supplementary records; more of one name are not of one fragment */
};

/* The least odds of an allele, and the least against the normal's being heterozygous for it. */
#define EMITTED_ODDS (3 * LN_10)
#define MITOCHONDRIAL_EMITTED_ODDS 0.0
#define NORMAL_ODDS (2.2 * LN_10)

/* Mates as one piece of evidence, which reaches over both and has the product of their
 * likelihoods. Only its `read`'s span, sample, copies and primers mean anything. */
typedef struct {
    evidence *items;
    const short_read **firsts; /* each one's first read */
    int count;
} fragment_list;

static void add_mate(region *r, evidence *fragment, const evidence *mate) {
    double *both = TAKE(&r->arena, double, r->haplotypes.count);
    for (int h = 0; h < r->haplotypes.count; h++)
        both[h] = fragment->likelihoods[h] * mate->likelihoods[h];
    fragment->likelihoods = both;
    fragment->read.path.span = joined(fragment->read.path.span, mate->read.path.span);
}

/* A read that stands for many, or that has a primer, stays alone: it has its half of the say. */
static fragment_list join_mates(region *r) {
    int count = r->evidence.count, mask = (4 << (31 - __builtin_clz(count))) - 1;
    fragment_list all = {TAKE(&r->arena, evidence, count),
                         TAKE(&r->arena, const short_read *, count)};
    int *slots = TAKE_ZEROS(&r->arena, int, mask + 1); /* fragments, plus one */
    uint8_t *mates = TAKE_ZEROS(&r->arena, uint8_t, count);
    FOR_EACH(e, r->evidence) {
        const short_read *read = &e->read;
        if (!read->path.length) continue;
        if (read->copies == 1 && !has_primer(read)) {
            int at = read->hash & mask;
            while (slots[at] && (all.firsts[slots[at] - 1]->hash != read->hash ||
                                 all.firsts[slots[at] - 1]->sample != read->sample))
                at = (at + 1) & mask;
            if (slots[at] && mates[slots[at] - 1]++ < MAX_MATES) {
                add_mate(r, &all.items[slots[at] - 1], e);
                continue;
            }
            slots[at] = all.count + 1;
        }
        all.firsts[all.count] = read, all.items[all.count++] = *e;
    }
    return all;
}

static site_reads fragments_at(region *r, const fragment_list *all, const site *s, int sample) {
    __auto_type reads = r->evidence;
    r->evidence.items = all->items, r->evidence.count = all->count;
    site_reads found = reads_at(r, s, sample);
    r->evidence = reads;
    return found;
}

static void count_fragments(candidate *c, const fragment_list *all, const site_reads *at_site) {
    fragment_counts *counts = &c->fragments[at_site->sample];
    memcpy(counts->shares, fit_mixture(at_site, &c->alleles).shares, sizeof counts->shares);
    for (int i = 0; i < at_site->read_count; i++) {
        const short_read *first = all->firsts[at_site->reads[i] - all->items];
        int a = supported_allele(likelihoods_of(at_site, i), c->alleles.numbers, c->alleles.count);
        if (a == NONE) continue;
        counts->counts[a] += first->copies;
        if (quality_at(first, c->site.position) >= ORIENTED_QUALITY)
            counts->oriented[first->is_f2r1][a] += first->copies;
    }
}

/* An allele that no fragment fits better than the reference has odds under 1. */
static choice favoured_events(const site *s, const site_reads *tumour) {
    choice events = {1};
    for (int a = 1; a < s->count; a++) {
        int i = s->alleles[a].event ? 0 : tumour->read_count;
        while (i < tumour->read_count && likelihoods_of(tumour, i)[a] <= *likelihoods_of(tumour, i))
            i++;
        if (i < tumour->read_count) events.numbers[events.count++] = a;
    }
    return events;
}

/* NULL if the tumour has no allele there. */
static candidate *weigh_tumour(region *r, const site *s, const site_reads *tumour, double least) {
    choice events = favoured_events(s, tumour);
    if (events.count == 1) return NULL;
    double odds[MAX_CANDIDATES];
    odds_of_alleles(tumour, &events, odds);
    candidate *c = NULL;
    for (int a = 1; a < events.count; a++) {
        if (odds[a] <= least) continue;
        if (!c) *(c = TAKE(&r->arena, candidate, 1)) = (candidate){*s, {1}};
        choice *kept = &c->alleles;
        c->odds[kept->count] = odds[a], c->is_somatic[kept->count] = true;
        kept->numbers[kept->count++] = events.numbers[a];
        kept->replaced = greater(kept->replaced, event_of(c, kept->count - 1)->replaced);
    }
    return c;
}

/* False if the normal may have inherited every allele. */
static bool weigh_normal(candidate *c, const site_reads *normal) {
    bool any = false;
    for (int a = 1; a < c->alleles.count; a++) {
        c->normal_odds[a] = odds_against_heterozygote(normal, c->alleles.numbers[a]);
        any |= c->is_somatic[a] = c->normal_odds[a] > NORMAL_ODDS;
    }
    if (any) odds_of_alleles(normal, &c->alleles, c->artifact_odds);
    return any;
}

static candidate *weigh_site(region *r, const somatic_options *options, const fragment_list *all,
                             const site *s) {
    site_reads tumour = fragments_at(r, all, s, TUMOUR);
    double least = options->is_mitochondrion ? MITOCHONDRIAL_EMITTED_ODDS : EMITTED_ODDS;
    candidate *c = weigh_tumour(r, s, &tumour, least);
    if (!c || (r->context->settings.is_amplicon && is_at_frayed_end(r, &tumour))) return NULL;
    if (options->has_normal) {
        site_reads normal = fragments_at(r, all, s, NORMAL);
        if (!weigh_normal(c, &normal)) return NULL;
        count_fragments(c, all, &normal);
    }
    count_fragments(c, all, &tumour);
    return c;
}

/* Those of the region, and those on the best-supported haplotype that has each allele. */
static void count_events(region *r, candidate_list candidates) {
    int haplotypes = r->haplotypes.count, in_region = 0;
    int64_t support[MAX_HAPLOTYPES] = {0};
    int events[MAX_HAPLOTYPES] = {0};
    FOR_EACH(e, r->evidence) support[e->best] += e->read.copies;
    FOR_EACH(c, candidates)
        for (int a = 1; a < (*c)->alleles.count; a++) {
            in_region += (*c)->is_somatic[a];
            for (int h = 0; h < haplotypes; h++)
                events[h] += (*c)->is_somatic[a] && carries(*c, a, h);
        }
    FOR_EACH(c, candidates)
        for (int a = 1; a < (*c)->alleles.count; a++) {
            int best = NONE;
            for (int h = 0; h < haplotypes; h++)
                if (carries(*c, a, h) && (best == NONE || support[h] > support[best])) best = h;
            (*c)->haplotype_events[a] = events[best], (*c)->region_events = in_region;
        }
}

void find_candidates(region *r, const somatic_options *options, findings *found) {
    fragment_list fragments = join_mates(r);
    candidate_list candidates = {0};
    for (site s = {.position = -1}; next_site(r, &s);) {
        candidate *c = weigh_site(r, options, &fragments, &s);
        if (c) *PUSH(&r->arena, candidates) = c;
    }
    if (!candidates.count) return;
    count_events(r, candidates);
    phase_candidates(r, candidates);
    FOR_EACH(c, candidates) write_candidate(r, *c, options, found);
}
