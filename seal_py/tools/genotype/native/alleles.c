/* The alleles of a site are those of the records that start there, in the order of the samples, and
 * `*` for a deletion from upstream. Two are the same if they are once both are trimmed. */
#include "site.h"

/* What a record's allele is at the site. It replaces nothing if it is no allele there. */
static inline allele allele_at(const site *s, const full_record *r, int number) {
    if (r->start != s->locus) return (allele){"*", number == r->deletion, 1};
    const record_allele *a = &r->alleles[number];
    return (allele){text_in(r, a->text_offset), a->replaced, a->length, a->hash, r};
}

static inline bool is_same(const allele *a, const allele *b) {
    return a->hash == b->hash && a->replaced == b->replaced && a->length == b->length &&
           !memcmp(a->bases, b->bases, a->length);
}

/* The merged allele that equals `a`, which is added if it is new. */
static allele *merged_allele(site *s, const allele *a) {
    int *table = (int *)s->table.data;
    allele *merged = (allele *)s->merged.data;
    size_t mask = s->table.size / sizeof *table - 1, slot = a->hash & mask;
    while (table[slot] && !is_same(&merged[table[slot] - 1], a)) slot = (slot + 1) & mask;
    if (!table[slot]) {
        put_bytes(&s->merged, a, sizeof *a);
        table[slot] = s->merged.size / sizeof *a;
    }
    return &merged[table[slot] - 1];
}

void pick_phreds(const int *all, const int *own, int allele_count, int ploidy, int *picked) {
    int count = genotype_count(allele_count, ploidy), least = INT32_MAX;
    genotype g = {0};
    for (int i = 0; i < count; i++, next_genotype(&g, ploidy)) {
        int sorted[MOST_PLOIDY], index = 0;
        for (int copy = 0; copy < ploidy; copy++) {
            int at = copy, number = own[g.alleles[copy]];
            for (; at && sorted[at - 1] > number; at--) sorted[at] = sorted[at - 1];
            sorted[at] = number;
        }
        /* Before it come all genotypes of lower alleles than its highest, and so on downwards. */
        for (int copy = 0; copy < ploidy; copy++) index += genotype_count(sorted[copy], copy + 1);
        least = lesser(least, picked[i] = all[index]);
    }
    for (int i = 0; i < count; i++) picked[i] -= least;
}

/* Each allele of a sample's likeliest genotype gains that genotype's lead over the reference's. */
static void add_support(site *s, const full_record *r) {
    const int *phreds = numbers_in(r, r->phreds);
    if (!phreds) return;
    int best = 0, count = genotype_count(r->allele_count, r->ploidy);
    for (int i = 1; i < count; i++)
        if (phreds[i] < phreds[best]) best = i;
    int lead = phreds[0] - phreds[best], number = r->allele_count;
    for (int copy = r->ploidy, last = 0; copy > 0; copy--, last = number) {
        while (genotype_count(number, copy) > best) number--;
        best -= genotype_count(number, copy);
        if (!number || number == last) continue;
        allele a = allele_at(s, r, number);
        if (a.replaced) merged_allele(s, &a)->support += lead;
    }
}

static void choose_candidates(site *s) {
    allele *merged = (allele *)s->merged.data;
    int count = s->merged.size / sizeof *merged, most = MOST_ALTERNATES;
    while (genotype_count(most + 1, s->highest_ploidy) > MOST_GENOTYPES) most--;
    if ((s->has_too_many = count > most)) {
        for (int i = 0; i < s->carrier_count; i++) add_support(s, s->people[s->carriers[i]].record);
        for (int kept = 0; kept < most; kept++) {
            allele *best = merged;
            for (allele *a = merged; a < merged + count; a++)
                if (a->support > best->support) best = a;
            best->support = -1;
        }
    }
    s->allele_count = 1;
    for (allele *a = merged; a < merged + count; a++)
        if (count <= most || a->support < 0) s->alleles[s->allele_count++] = *a;
}

bool merge_alleles(site *s) {
    size_t offered = 0, slots = 4;
    for (int i = 0; i < s->carrier_count; i++)
        offered += s->people[s->carriers[i]].record->allele_count - 2;
    while (slots < 2 * offered) slots *= 2;
    s->merged.size = s->table.size = 0;
    if (!buffer_room(&s->merged, offered * sizeof(allele)) ||
        !buffer_room(&s->table, slots * sizeof(int)))
        return false;
    memset(s->table.data, 0, s->table.size = slots * sizeof(int));
    s->merged_length = 1;
    for (int i = 0; i < s->carrier_count; i++) {
        const full_record *r = s->people[s->carriers[i]].record;
        if (r->start == s->locus) s->merged_length = greater(s->merged_length, r->length);
        for (int number = 1; number < r->allele_count; number++) {
            allele a = allele_at(s, r, number);
            if (a.replaced) merged_allele(s, &a);
        }
    }
    choose_candidates(s);
    return true;
}

void match_alleles(const site *s, const full_record *r, int *own) {
    own[0] = 0;
    for (int a = 1; a < s->allele_count; a++) own[a] = r->other;
    for (int number = r->allele_count - 1; number > 0; number--) {
        allele its = allele_at(s, r, number);
        for (int a = 1; its.replaced && a < s->allele_count; a++)
            if (is_same(&s->alleles[a], &its)) own[a] = number;
    }
}
