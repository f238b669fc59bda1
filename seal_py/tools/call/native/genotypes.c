#include "genotypes.h"

#include "calling/native/frequencies.h"

enum {
    MAX_GENOTYPES = (MAX_CANDIDATES + 1) * (MAX_CANDIDATES + 2) / 2,
    MAX_GENOTYPE_QUALITY = 99,
    MIXED_READS = 4, MIXED_SHARE = 10, /* a second allele needs so many, and one read in so many */
    SAFE_FACTORS = 64, /* likelihoods whose product can't underflow */
};

/* The least chance, in phred, of an allele's absence at which it is written. For a gVCF, that is
 * any doubt. */
#define CALLED_ABSENCE 30
#define GVCF_ABSENCE 9.9888e-10

/* A site, and what the sample's reads say of it. */
typedef struct {
    site site;
    int ploidy;
    site_reads reads;
    int likelihoods[MAX_GENOTYPES]; /* in phred */
} candidate;

/* In VCF's order. A haploid genotype has `first == second`. */
#define FOR_GENOTYPES(first, second, count, ploidy) \
    for (int second = 0; second < (count); second++) \
        for (int first = (ploidy) == 1 ? second : 0; first <= second; first++)

static int *likelihood_of(candidate *s, int first, int second) {
    return &s->likelihoods[second * (second + 1) / 2 + first];
}

/* An unseen allele explains a read as well as the median of those that are not its best. */
static double unseen_likelihood(const double *row, int count) {
    double best = 0, worse[MAX_CANDIDATES];
    int found = 0;
    for (int a = 0; a < count; a++) best = row[a] > best ? row[a] : best;
    for (int a = 0; a < count; a++) {
        if (row[a] == best) continue;
        int at = found++;
        for (; at && worse[at - 1] > row[a]; at--) worse[at] = worse[at - 1];
        worse[at] = row[a];
    }
    if (!found) return best;
    return found % 2 ? worse[found / 2] : sqrt(worse[found / 2 - 1] * worse[found / 2]);
}

static void add_unseen_allele(candidate *s) {
    for (int i = 0; i < s->reads.read_count; i++) {
        double *row = likelihoods_of(&s->reads, i);
        row[s->site.count - 1] = unseen_likelihood(row, s->site.count - 1);
    }
}

static double genotype_phred(const site_reads *reads, int first, int second) {
    double phred = 0;
    for (int start = 0; start < reads->read_count; start += SAFE_FACTORS) {
        double product = 1;
        for (int i = start; i < lesser(start + SAFE_FACTORS, reads->read_count); i++) {
            const double *row = likelihoods_of(reads, i);
            double likelihood = (row[first] + row[second]) / 2;
            int copies = reads->reads[i]->read.copies;
            if (copies == 1) product *= likelihood;
            else phred += copies * phred_of(likelihood);
        }
        phred += phred_of(product);
    }
    return phred;
}

static void weigh_genotypes(candidate *s) {
    double phreds[MAX_GENOTYPES], least = INFINITY;
    int g = 0;
    FOR_GENOTYPES(a, b, s->site.count, s->ploidy)
        if ((phreds[g++] = genotype_phred(&s->reads, a, b)) < least) least = phreds[g - 1];
    g = 0;
    FOR_GENOTYPES(a, b, s->site.count, s->ploidy)
        *likelihood_of(s, a, b) = rounded(phreds[g++] - least);
}

/* All alleles, or if they are too many, those of the best genotype and the first of the others. */
static choice shortlist(candidate *s) {
    int best[2] = {0, 0}, least = INT32_MAX, spare = MAX_ALTERNATES;
    FOR_GENOTYPES(a, b, s->site.count, s->ploidy)
        if (*likelihood_of(s, a, b) < least) least = *likelihood_of(s, best[0] = a, best[1] = b);
    bool is_sure[MAX_CANDIDATES + 1];
    for (int a = 0; a < s->site.count; a++) {
        bool is_free = !a || s->site.alleles[a].kind == ANY_OTHER_ALLELE;
        is_sure[a] = is_free || a == best[0] || a == best[1];
        spare -= is_sure[a] && !is_free;
    }
    choice kept = {0};
    for (int a = 0; a < s->site.count; a++)
        if (is_sure[a] || spare-- > 0) kept.numbers[kept.count++] = a;
    return kept;
}

static double prior_count(const candidate *s, allele a) {
    if (a.kind == REFERENCE_ALLELE) return REFERENCE_PRIOR;
    bool keeps_length = a.event ? a.event->replaced == a.event->allele.length
                                : a.kind == SPANNING_DELETION && s->site.replaced == 1;
    return keeps_length ? SNP_PRIOR : INDEL_PRIOR;
}

static allele_estimate estimate(candidate *s, const choice *c) {
    int phreds[MAX_ALLELES * (MAX_ALLELES + 1) / 2], *next = phreds;
    FOR_GENOTYPES(a, b, c->count, s->ploidy)
        *next++ = *likelihood_of(s, c->numbers[a], c->numbers[b]);
    site_likelihoods site = {c->count, 1, .samples = &(sample_likelihoods){phreds, s->ploidy}};
    for (int a = 0; a < c->count; a++) {
        allele each = s->site.alleles[c->numbers[a]];
        site.priors[a] = prior_count(s, each);
        if (each.kind == SPANNING_DELETION) site.spanning = a;
    }
    return estimate_alleles(&site);
}

/* Gives the call its alleles. Returns their numbers in the site, or none if it is not to be
 * written. */
static choice choose_alleles(candidate *s, bool gvcf, bool is_deleted, call *made) {
    bool is_plausible = false, has_event = false;
    choice listed = shortlist(s), chosen = {1};
    allele_estimate p = estimate(s, &listed);
    for (int a = 1; a < listed.count; a++) {
        allele each = s->site.alleles[listed.numbers[a]];
        bool is_present = p.absence[a] > (gvcf ? GVCF_ABSENCE : CALLED_ABSENCE);
        bool is_orphan = each.kind == SPANNING_DELETION && !is_deleted;
        if (is_orphan || !(is_present || gvcf)) continue;
        is_plausible |= is_present, has_event |= each.kind == EVENT_ALLELE;
        if (each.event) made->replaced = greater(made->replaced, each.event->replaced);
        made->alleles[chosen.count] = each;
        made->expected_counts[chosen.count] = rounded(p.counts[a]);
        chosen.numbers[chosen.count++] = listed.numbers[a];
    }
    made->quality = p.absence[0];
    made->allele_count = chosen.count, chosen.replaced = made->replaced;
    return is_plausible && has_event ? chosen : (choice){0};
}

static void choose_genotype(candidate *s, const choice *c, call *made) {
    int least = INT32_MAX, next_least = INT32_MAX, count = 0;
    FOR_GENOTYPES(a, b, c->count, s->ploidy) {
        int phred = made->likelihoods[count++] = *likelihood_of(s, c->numbers[a], c->numbers[b]);
        next_least = lesser(next_least, greater(phred, least));
        if (phred < least) least = phred, made->genotype[0] = a, made->genotype[1] = b;
    }
    made->genotype_quality = lesser(next_least - least, MAX_GENOTYPE_QUALITY);
    for (int g = 0; g < count; g++) made->likelihoods[g] -= least;
    if (made->alleles[made->genotype[1]].kind == ANY_OTHER_ALLELE) {
        memset(made->likelihoods, 0, sizeof made->likelihoods);
        made->genotype[0] = made->genotype[1] = made->genotype_quality = 0;
    } else if (!made->genotype[1] && !made->genotype_quality) {
        made->genotype[0] = made->genotype[1] = NONE;
    }
}

static bool is_mixed_snp(const region *r, const candidate *s) {
    choice snps = {.replaced = 1};
    for (int a = 0; a < s->site.count; a++) {
        const event *e = s->site.alleles[a].event;
        if (!a || (e && e->replaced == e->allele.length)) snps.numbers[snps.count++] = a;
    }
    if (snps.count < 2) return false;
    annotations notes = annotate(r, &s->site, &s->reads, &snps);
    int least = greater(MIXED_READS, (notes.informative + MIXED_SHARE - 1) / MIXED_SHARE), seen = 0;
    for (int a = 0; a < snps.count; a++) seen += notes.allele_depths[a] >= least;
    return seen > 1;
}

/* False if the site is not to be written. */
static bool genotype_site(genotyper *g, region *r, candidate *s, call *made) {
    if (g->gvcf) s->site.alleles[s->site.count++] = (allele){ANY_OTHER_ALLELE};
    s->reads = reads_at(r, &s->site, 0);
    if (r->context->settings.is_amplicon && is_at_frayed_end(r, &s->reads)) return false;
    if (g->gvcf) add_unseen_allele(s);
    weigh_genotypes(s);
    int64_t locus = locus_of(r->context->contig, s->site.position);
    *made = (call){s->site.position, 1, s->ploidy};
    made->is_mixed = s->ploidy == 1 && is_mixed_snp(r, s);
    g->mixed_sites += made->is_mixed && is_own(r->context, locus);
    choice chosen = choose_alleles(s, g->gvcf, locus < g->deleted_until, made);
    if (!chosen.count || locus + made->replaced <= r->target->start) return false;
    choose_genotype(s, &chosen, made);
    made->notes = annotate(r, &s->site, &s->reads, &chosen);
    if (made->replaced > 1) g->deleted_until = greater(g->deleted_until, locus + made->replaced);
    return true;
}

call_list genotype_region(genotyper *g, region *r) {
    call_list calls = {0};
    candidate s;
    s.site.position = -1, s.ploidy = r->target->ploidy;
    for (call made; next_site(r, &s.site);)
        if (genotype_site(g, r, &s, &made)) *PUSH(&r->arena, calls) = made;
    return calls;
}
