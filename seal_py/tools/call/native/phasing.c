/* Calls are taken from left to right. Each read leans to one of the two haplotypes of the open
 * phase set, by the alleles that it has shown so far, and so votes on how the next call joins. */
#include "phasing.h"

/* A call joins if at least so many reads agree, and so many times as many as disagree. */
enum { LEAST_VOTES = 2, MAJORITY = 4 };

typedef struct {
    call *first;
    int size;
    bool has_heterozygote;
    int *leanings; /* for each read: above 0 for the first haplotype, below for the second */
} phase_set;

/* PGT can't tell two variants of one site apart. */
static bool can_be_phased(const call *c) {
    if (c->ploidy != 2 || c->genotype[1] == NONE) return false;
    bool first = c->alleles[c->genotype[0]].event, second = c->alleles[c->genotype[1]].event;
    return c->genotype[0] == c->genotype[1] ? first : first != second;
}

static int number_at(const site *s, allele a) {
    int number = 0;
    while (s->alleles[number].kind != a.kind || s->alleles[number].event != a.event) number++;
    return number;
}

/* For each read: 1 if it has the genotype's first allele, -1 for the second, and else 0. */
static const int8_t *sides_of_reads(region *r, const site *s, const call *c) {
    site_reads reads = reads_at(r, s, 0);
    int8_t *sides = TAKE_ZEROS(&r->scratch, int8_t, r->evidence.count);
    int a = number_at(s, c->alleles[c->genotype[0]]), b = number_at(s, c->alleles[c->genotype[1]]);
    for (int i = 0; i < reads.read_count; i++) {
        const double *row = likelihoods_of(&reads, i);
        sides[reads.reads[i] - r->evidence.items] =
            (row[a] > row[b] * INFORMATIVE_RATIO) - (row[b] > row[a] * INFORMATIVE_RATIO);
    }
    return sides;
}

static void join(phase_set *set, call *c) {
    if (!set->size++) set->first = c;
    else c->phase_set = set->first->phase_set = set->first;
}

static void add_heterozygote(region *r, phase_set *set, const site *s, call *c) {
    const int8_t *sides = sides_of_reads(r, s, c);
    int with = 0, against = 0;
    for (int i = 0; i < r->evidence.count; i++) {
        int vote = sides[i] * set->leanings[i], copies = r->evidence.items[i].read.copies;
        with += (vote > 0) * copies, against += (vote < 0) * copies;
    }
    int most = greater(with, against);
    if (most >= LEAST_VOTES) {
        /* Reads that can't agree show a third haplotype, so this call is left out. */
        if (most < MAJORITY * lesser(with, against)) return;
        c->is_flipped = against > with;
    } else if (set->has_heterozygote) {
        set->size = 0;
        memset(set->leanings, 0, r->evidence.count * sizeof *set->leanings);
    }
    for (int i = 0; i < r->evidence.count; i++)
        set->leanings[i] += c->is_flipped ? -sides[i] : sides[i];
    set->has_heterozygote = true;
    join(set, c);
}

void phase_calls(region *r, call_list calls) {
    int count = 0;
    FOR_EACH(c, calls) count += can_be_phased(c);
    if (count < 2) return;
    phase_set set = {.leanings = TAKE_ZEROS(&r->arena, int, r->evidence.count)};
    site s = {.position = -1};
    FOR_EACH(c, calls) {
        if (!can_be_phased(c)) continue;
        if (c->genotype[0] == c->genotype[1]) {
            join(&set, c);
            continue;
        }
        while (s.position < c->position && next_site(r, &s)) continue;
        add_heterozygote(r, &set, &s, c);
    }
}
