/* GenotypeGVCFs' model. The cohort's frequencies decide which alleles are real, and QUAL. A
 * sample's genotype is then the likeliest by its own reads alone. */
#include "site.h"

/* In phred: an allele is real if its absence is less likely than this. */
#define CALLED_QUALITY (30 + 1e-9)

/* A block's likelihoods hold for every allele. Returns where they end. */
static int *spread_phreds(int allele_count, int ploidy, int one, int two, int *phreds) {
    *phreds++ = 0;
    for (int a = 1; a < allele_count; a++) {
        *phreds++ = one;
        for (int b = 1; ploidy == 2 && b <= a; b++) *phreds++ = two;
    }
    return phreds;
}

static bool calls_only_reference(const full_record *r) {
    for (int copy = 0; copy < r->ploidy; copy++)
        if (numbers_in(r, r->genotype)[copy]) return false;
    return true;
}

static int *room_for_phreds(site *s, size_t blocks) {
    size_t room = blocks * genotype_count(s->allele_count, 2);
    for (int i = 0; i < s->carrier_count; i++)
        room += genotype_count(s->allele_count, s->people[s->carriers[i]].ploidy);
    return buffer_room(&s->phreds, room * sizeof(int));
}

/* Gives the carriers likelihoods for the site's alleles. Returns where those end. */
static int *weigh_carriers(site *s, int *phreds) {
    for (int i = 0; i < s->carrier_count; i++) {
        person *p = &s->people[s->carriers[i]];
        p->phreds = p->record->phreds ? phreds : NULL;
        if (!p->phreds) continue;
        int own[MOST_ALLELES];
        match_alleles(s, p->record, own);
        const int *given = numbers_in(p->record, p->record->phreds);
        pick_phreds(given, own, s->allele_count, p->ploidy, phreds);
        phreds += genotype_count(s->allele_count, p->ploidy);
    }
    return phreds;
}

static int *add_kind(site *s, int kind, int count, int *phreds, site_likelihoods *all) {
    int ploidy = kind >> 16, one = kind >> 8 & 255, two = kind & 255;
    if (!ploidy || count <= 0) return phreds;
    s->usable[all->sample_count++] = (sample_likelihoods){phreds, ploidy, count - 1};
    return spread_phreds(s->allele_count, ploidy, one, two, phreds);
}

/* GATK drops the likelihoods of samples without reads when it drops alleles for being too many. */
static bool gather_likelihoods(site *s, site_likelihoods *all) {
    int *phreds = room_for_phreds(s, s->block_kind_count + s->carrier_count);
    if (!phreds) return false;
    phreds = weigh_carriers(s, phreds);
    for (int i = 0; i < s->carrier_count; i++) {
        const person *p = &s->people[s->carriers[i]];
        if (p->is_blank && s->has_too_many) continue;
        if (p->phreds) {
            s->usable[all->sample_count++] = (sample_likelihoods){p->phreds, p->ploidy};
        } else if (p->ploidy == 2 && p->record->quality > 0 && calls_only_reference(p->record)) {
            int quality = lesser(p->record->quality, SURE_PHRED);
            track_entry block = {0, DIPLOID_BLOCK, 0, {{quality, UNSAID}}};
            phreds = add_kind(s, kind_of_block(block), 1, phreds, all);
        }
    }
    for (int i = 0; i < s->block_kind_count; i++) {
        int kind = s->block_kinds[i], count = s->block_counts[kind];
        if (s->has_too_many && !(kind & 0xffff)) count -= s->blank_counts[kind >> 16];
        phreds = add_kind(s, kind, count, phreds, all);
    }
    return true;
}

/* Keeps the alleles that have a bit in `wanted`, unless that is only `*`. Returns whether some
 * went and some are left. */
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
    site_likelihoods all = {s->allele_count, 0, 0, {REFERENCE_PRIOR}, s->usable};
    if (!gather_likelihoods(s, &all)) return false;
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
    keep_alleles(s, real);
    return true;
}

/* The gVCF's own genotype, for a sample whose likelihoods can't tell. Alleles that the site has
 * lost become the reference. */
static void keep_genotype(const site *s, person *p) {
    const full_record *r = p->record;
    p->is_called = r->quality > 0 || (r->phreds && numbers_in(r, r->phreds)[0]);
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

static void call_carrier(const site *s, person *p) {
    memset(&p->genotype, 0, sizeof p->genotype);
    if (p->phreds) {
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
    if (p->is_blank || (!p->depth && is_reference(p))) p->is_called = false;
}

static void call_blocks(site *s, int *phreds) {
    int copies = 0, allele_count = s->allele_count;
    for (person *p = s->people; p < s->people + s->sample_count; p++) {
        if (p->record) continue;
        int one = p->block.phreds[0], two = p->block.phreds[1];
        p->phreds = p->ploidy && two != UNSAID ? phreds : NULL;
        if (p->phreds) phreds = spread_phreds(allele_count, p->ploidy, one, two, phreds);
        p->quality = lesser(lesser(one, p->ploidy == 2 ? two : one), MOST_QUALITY);
        p->is_called = p->depth && p->quality, copies += p->is_called * p->ploidy;
        p->genotype.alleles[0] = p->genotype.alleles[1] = 0;
    }
    s->called_copies += copies;
}

bool call_genotypes(site *s) {
    int *phreds, held;
    do {
        if (!(phreds = room_for_phreds(s, s->sample_count))) return false;
        phreds = weigh_carriers(s, phreds);
        memset(s->counts, 0, sizeof s->counts);
        s->called_copies = held = 0;
        for (int i = 0; i < s->carrier_count; i++) {
            person *p = &s->people[s->carriers[i]];
            call_carrier(s, p);
            for (int copy = 0; p->is_called && copy < p->ploidy; copy++, s->called_copies++)
                s->counts[p->genotype.alleles[copy]]++, held |= 1 << p->genotype.alleles[copy];
        }
    } while (keep_alleles(s, held));
    call_blocks(s, phreds);
    return true;
}

bool allele_depths(const site *s, const person *p, int *depths) {
    const int *given = p->record ? numbers_in(p->record, p->record->allele_depths) : NULL;
    int own[MOST_ALLELES];
    if (given) match_alleles(s, p->record, own);
    for (int a = 0; a < s->allele_count; a++) depths[a] = given ? given[own[a]] : a ? 0 : p->depth;
    return given || p->depth > 0;
}
