/* GenotypeGVCFs' model. The cohort's frequencies decide which alleles are real, and QUAL. A sample's
 * genotype is then the likeliest by its own reads alone. */
#include "site.h"

/* In phred: an allele is real if its absence is less likely than this. */
#define CALLED_QUALITY (30 + 1e-9)
/* A block without PL is taken to rule out two copies of an allele by so many times its GQ. */
enum { HOMOZYGOUS_FACTOR = 10 };

static inline void spread_phreds(int allele_count, int ploidy, int one, int two, int *phreds) {
    *phreds++ = 0;
    for (int a = 1; a < allele_count; a++) {
        *phreds++ = one;
        for (int b = 1; ploidy == 2 && b <= a; b++) *phreds++ = two;
    }
}

static bool calls_only_reference(const full_record *r) {
    for (int copy = 0; copy < r->ploidy; copy++)
        if (numbers_in(r, r->genotype)[copy]) return false;
    return true;
}

/* Returns whether the sample says anything of the frequencies. */
static inline bool fill_phreds(const site *s, person *p, int *phreds) {
    const full_record *r = p->record;
    p->has_phreds = r ? r->phreds : p->ploidy && p->block.phreds[1] != UNSAID;
    if (r && p->has_phreds) {
        int own[MOST_ALLELES];
        match_alleles(s, r, own);
        pick_phreds(numbers_in(r, r->phreds), own, s->allele_count, p->ploidy, phreds);
    } else if (p->has_phreds) {
        spread_phreds(s->allele_count, p->ploidy, p->block.phreds[0], p->block.phreds[1], phreds);
    } else {
        p->quality = r ? r->quality : p->block.phreds[0];
        if (p->ploidy != 2 || p->quality <= 0 || (r && !calls_only_reference(r))) return false;
        int one = lesser(p->quality, NEGLIGIBLE_PHRED);
        spread_phreds(s->allele_count, 2, one, HOMOZYGOUS_FACTOR * one, phreds);
    }
    return true;
}

/* Gives each person likelihoods for the site's alleles. Returns how many have any, or -1. */
static int weigh_people(site *s) {
    int counts[MOST_PLOIDY + 1] = {0}, usable = 0;
    for (int ploidy = 0; ploidy <= s->highest_ploidy; ploidy++)
        counts[ploidy] = genotype_count(s->allele_count, ploidy);
    size_t room = (size_t)s->sample_count * counts[2];
    for (int i = 0; s->highest_ploidy > 2 && i < s->carrier_count; i++)
        room += counts[s->people[s->carriers[i]].ploidy];
    int *phreds = buffer_room(&s->phreds, room * sizeof *phreds);
    if (!phreds) return -1;
    for (person *p = s->people; p < s->people + s->sample_count; p++) {
        p->phreds = fill_phreds(s, p, phreds) ? phreds : NULL;
        /* GATK drops the likelihoods of samples without reads as it drops alleles. */
        if (!p->phreds || (p->is_blank && s->has_too_many)) continue;
        s->usable[usable++] = (sample_likelihoods){phreds, p->ploidy};
        phreds += counts[p->ploidy];
    }
    return usable;
}

/* Keeps the alleles that have a bit in `wanted`, unless that is only `*`. Returns whether the
 * people must be weighed again. */
static bool keep_alleles(site *s, int wanted) {
    int count = 1, before = s->allele_count;
    for (int a = 1; a < before; a++) {
        if (!(wanted >> a & 1)) continue;
        s->expected_counts[count] = s->expected_counts[a];
        s->alleles[count++] = s->alleles[a];
    }
    s->allele_count = count == 2 && is_spanning(&s->alleles[1]) ? 1 : count;
    return 1 < s->allele_count && s->allele_count < before;
}

bool choose_alleles(site *s, bool is_deleted) {
    keep_alleles(s, ~0);
    if (s->allele_count == 1) return true;
    site_likelihoods all = {s->allele_count, weigh_people(s), 0, {REFERENCE_PRIOR}, s->usable};
    if (all.sample_count < 0) return false;
    for (int a = 1; a < s->allele_count; a++) {
        const allele *each = &s->alleles[a];
        if (is_spanning(each)) all.spanning = a;
        int replaced = is_spanning(each) ? s->merged_length : each->replaced;
        all.priors[a] = replaced == each->length ? SNP_PRIOR : INDEL_PRIOR;
    }
    allele_estimate found = estimate_alleles(&all);
    s->quality = found.absence[0];
    memcpy(s->expected_counts, found.counts, sizeof found.counts);
    int real = 0;
    for (int a = 1; a < s->allele_count && s->quality >= CALLED_QUALITY; a++)
        real |= (found.absence[a] > CALLED_QUALITY && (a != all.spanning || is_deleted)) << a;
    return !keep_alleles(s, real) || weigh_people(s) >= 0;
}

/* The gVCF's own genotype, for a sample whose likelihoods can't tell. Alleles that the site has lost
 * become the reference. */
static void keep_genotype(const site *s, person *p) {
    const full_record *r = p->record;
    p->is_called = r->quality || (r->phreds && numbers_in(r, r->phreds)[0]);
    int own[MOST_ALLELES];
    match_alleles(s, r, own);
    for (int copy = 0; copy < p->ploidy; copy++) {
        int given = numbers_in(r, r->genotype)[copy], a = s->allele_count - 1, at = copy;
        p->is_called &= given >= 0 && (r->phreds || !given);
        while (a && (own[a] != given || given == r->other)) a--;
        for (; at && p->genotype.alleles[at - 1] > a; at--)
            p->genotype.alleles[at] = p->genotype.alleles[at - 1];
        p->genotype.alleles[at] = a;
    }
}

static inline void call_person(const site *s, person *p) {
    memset(&p->genotype, 0, sizeof p->genotype);
    if (p->is_blank) {
        p->is_called = false;
    } else if (!p->record) {
        int one = p->block.phreds[0], two = p->ploidy == 2 ? p->block.phreds[1] : one;
        p->quality = lesser(lesser(one, two), MOST_QUALITY), p->is_called = p->quality;
    } else if (p->has_phreds) {
        int best = 0, next_least = INT32_MAX, count = genotype_count(s->allele_count, p->ploidy);
        int64_t sum = 0;
        while (p->phreds[best]) best++;
        for (int i = 0; i < count; sum += p->phreds[i++])
            if (i != best) next_least = lesser(next_least, p->phreds[i]);
        p->quality = lesser(next_least, MOST_QUALITY), p->is_called = best || next_least;
        if (sum <= 1) keep_genotype(s, p);
        else while (best--) next_genotype(&p->genotype, p->ploidy);
    } else {
        p->quality = lesser(p->record->quality, MOST_QUALITY);
        keep_genotype(s, p);
    }
    if (!p->depth && is_reference(p)) p->is_called = false;
}

bool call_genotypes(site *s) {
    for (;;) {
        memset(s->counts, 0, sizeof s->counts);
        s->called_copies = 0;
        for (person *p = s->people; p < s->people + s->sample_count; p++) {
            call_person(s, p);
            s->called_copies += p->is_called * p->ploidy;
            for (int copy = 0; p->record && p->is_called && copy < p->ploidy; copy++)
                s->counts[p->genotype.alleles[copy]]++;
        }
        int held = 0;
        for (int a = 1; a < s->allele_count; a++) held |= !!s->counts[a] << a;
        if (!keep_alleles(s, held)) return true;
        if (weigh_people(s) < 0) return false;
    }
}

bool allele_depths(const site *s, const person *p, int *depths) {
    const int *given = p->record ? numbers_in(p->record, p->record->allele_depths) : NULL;
    int own[MOST_ALLELES];
    if (given) match_alleles(s, p->record, own);
    for (int a = 0; a < s->allele_count; a++) depths[a] = given ? given[own[a]] : a ? 0 : p->depth;
    return given || p->depth > 0;
}
