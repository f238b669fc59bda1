/* A site as a line of VCF, with GenotypeGVCFs' fields in its order. */
#include "site.h"

#include "calling/native/filters.h"

enum {
    FIELDS_BYTES = 1024, /* all of a line but its names, IDs, alleles and samples */
    IDS_BYTES = 4096,
    NUMBER_BYTES = 11, /* with its separator */
};

static char *put_text(char *at, const char *text, size_t size) {
    return (char *)memcpy(at, text, size) + size;
}

static char *put_name(char *at, names list, int64_t number) {
    const int64_t *offsets = list.offsets + number;
    return put_text(at, list.text + offsets[0], offsets[1] - offsets[0]);
}

/* The record with the longest REF that the alleles need. */
static const char *reference_of(const site *s) {
    const allele *longest = NULL;
    for (const allele *a = s->alleles + 1; a < s->alleles + s->allele_count; a++)
        if (!is_spanning(a) && (!longest || a->replaced > longest->replaced)) longest = a;
    return text_in(longest->source, longest->source->reference);
}

static char *put_ids(char *at, const site *s, const cohort *c, bool *is_known) {
    uint32_t hashes[MOST_ALLELES];
    int count = 0;
    for (const allele *a = s->alleles + 1; c->ids.entries && a < s->alleles + s->allele_count; a++)
        if (!is_spanning(a))
            hashes[count++] = allele_hash(reference_of(s), a->replaced, a->bases, a->length);
    char *end = !count ? at
                       : put_known_ids(at, at + IDS_BYTES, &c->ids, contig_of(s->locus),
                                       position_of(s->locus), hashes, count);
    *is_known = end > at;
    return *is_known ? end : PUT(at, ".");
}

static char *put_alleles(char *at, const site *s) {
    const char *reference = reference_of(s);
    int replaced = replaced_by(s);
    at = PUT(put_text(at, reference, replaced), "\t");
    for (const allele *a = s->alleles + 1; a < s->alleles + s->allele_count; a++) {
        at = put_text(at, a->bases, a->length);
        if (!is_spanning(a)) at = put_text(at, reference + a->replaced, replaced - a->replaced);
        at = PUT(at, ",");
    }
    return at - 1;
}

static char *put_site_filters(char *start, site *s, const cohort *c) {
    const annotations *notes = &s->notes;
    filter_evidence evidence = {
        false, c->is_amplicon, s->quality, notes->quality_by_depth, notes->mapq,
        notes->ranks[MAPQ_RANK], notes->ranks[POSITION_RANK], notes->ranked_reads,
    };
    memcpy(evidence.strands, notes->strands, sizeof notes->strands);
    for (int a = 1; a < s->allele_count; a++)
        evidence.has_indel |= s->alleles[a].replaced != s->alleles[a].length;
    char *at = c->filters ? put_filters(start, &evidence) : PUT(start, ".");
    s->passes = !c->filters || is_pass(start);
    return at;
}

/* With three decimals, or four digits for a rare allele. */
static char *put_frequencies(char *at, const int *counts, const site *s) {
    for (int a = 1; a < s->allele_count; a++) {
        double share = (double)counts[a] / s->called_copies;
        int exponent = 0;
        if (share > 0 && share < 0.01)
            for (; share < 0.99995; share *= 10) exponent++;
        at = exponent ? put_number(PUT(put_decimal(at, share, 3), "e-0"), exponent)
                      : put_decimal(at, fmin(share, 1), share > 0 && share < 1 ? 3 : 2);
        at = PUT(at, ",");
    }
    return PUT(at - 1, ";");
}

static char *put_figure(char *at, const char *key, double value, int decimals) {
    return isnan(value) ? at : PUT(put_decimal(stpcpy(at, key), value, decimals), ";");
}

static char *put_children(char *start, const char *key, int wanted, const site *s,
                          const cohort *c) {
    char *at = start;
    for (int i = 0; i < c->trio_count; i++)
        if (s->de_novo[i] == wanted)
            at = put_name(at == start ? stpcpy(at, key) : PUT(at, ","), c->children, i);
    return at == start ? at : PUT(at, ";");
}

static char *put_info(char *at, const site *s, const cohort *c, bool is_known) {
    const annotations *notes = &s->notes;
    int expected[MOST_ALLELES];
    for (int a = 1; a < s->allele_count; a++) expected[a] = rounded(s->expected_counts[a]);
    at = put_numbers(PUT(at, "AC="), s->counts + 1, s->allele_count - 1);
    at = put_frequencies(PUT(at, ";AF="), s->counts, s);
    at = PUT(put_number(PUT(at, "AN="), s->called_copies), ";");
    at = put_rank(at, "BaseQRankSum=", notes->ranks[BASE_QUALITY_RANK]);
    if (is_known) at = PUT(at, "DB;");
    at = PUT(put_number(PUT(at, "DP="), lesser(s->depth, INT32_MAX)), ";");
    at = put_figure(at, "ExcessHet=", notes->excess_hets, 4);
    if (notes->has_strands) at = put_rank(at, "FS=", strand_phred(notes->tested_strands));
    at = put_figure(at, "InbreedingCoeff=", notes->inbreeding, 4);
    at = put_numbers(PUT(at, "MLEAC="), expected + 1, s->allele_count - 1);
    at = put_frequencies(PUT(at, ";MLEAF="), expected, s);
    at = put_figure(at, "MQ=", notes->mapq, 2);
    at = put_rank(at, "MQRankSum=", notes->ranks[MAPQ_RANK]);
    at = put_figure(at, "QD=", notes->quality_by_depth, 2);
    at = put_rank(at, "ReadPosRankSum=", notes->ranks[POSITION_RANK]);
    if (notes->has_strands) at = put_rank(at, "SOR=", strand_odds(notes->strands));
    at = put_children(at, "hiConfDeNovo=", HIGH_CONFIDENCE, s, c);
    return put_children(at, "loConfDeNovo=", LOW_CONFIDENCE, s, c) - 1;
}

static bool has_phase(const person *p) { return p->record && p->record->phase_id && !p->is_blank; }

/* Whether a phased genotype's higher allele comes first. Some gVCFs say so only in PGT. */
static bool has_higher_first(const site *s, const person *p) {
    const full_record *r = p->record;
    if (!p->genotype.alleles[0]) return !memcmp(r->phased_genotype, "10", 2);
    int own[MOST_ALLELES];
    match_alleles(s, r, own);
    return own[p->genotype.alleles[1]] == *numbers_in(r, r->genotype);
}

static inline char *put_genotype(char *at, const site *s, const person *p) {
    if (!p->ploidy) return PUT(at, "./.");
    bool is_phased = has_phase(p) && p->record->is_phased && p->ploidy == 2;
    bool is_turned = is_phased && has_higher_first(s, p);
    for (int copy = 0; copy < p->ploidy; copy++) {
        *at++ = p->is_called ? '0' + p->genotype.alleles[copy ^ is_turned] : '.';
        *at++ = is_phased ? '|' : '/';
    }
    return at - 1;
}

static inline char *put_known(char *at, int number) {
    return number < 0 ? PUT(at, ":.") : put_number(PUT(at, ":"), number);
}

static char *put_phase(char *at, const person *p) {
    const full_record *r = p->record;
    bool is_variant_twice = is_homozygous(p) && !is_reference(p);
    *at++ = ':', *at++ = is_variant_twice ? '1' : r->phased_genotype[0];
    *at++ = '|', *at++ = is_variant_twice ? '1' : r->phased_genotype[1];
    return put_text(PUT(at, ":"), text_in(r, r->phase_id), r->phase_id_length);
}

static inline char *put_person(char *at, const site *s, const person *p, bool with_phase) {
    at = put_genotype(PUT(at, "\t"), s, p);
    if (p->is_blank) return at;
    int depths[MOST_ALLELES];
    if (allele_depths(s, p, depths)) at = put_numbers(PUT(at, ":"), depths, s->allele_count);
    else at = PUT(at, ":.");
    at = put_known(put_known(at, p->depth), p->quality);
    if (with_phase) at = has_phase(p) ? put_phase(at, p) : PUT(at, ":.:.");
    if (p->phreds)
        at = put_numbers(PUT(at, ":"), p->phreds, genotype_count(s->allele_count, p->ploidy));
    else at = PUT(at, ":.");
    if (has_phase(p)) at = put_known(at, p->record->phase_set);
    while (at[-1] == '.' && at[-2] == ':') at -= 2;
    return at;
}

static size_t person_bytes(const site *s, int ploidy) {
    int numbers = s->allele_count + genotype_count(s->allele_count, ploidy) + 5;
    return 2 * ploidy + NUMBER_BYTES * numbers;
}

bool write_line(site *s, genotyper *g) {
    const cohort *c = &g->cohort;
    int64_t contig = contig_of(s->locus), position = position_of(s->locus);
    size_t bytes = FIELDS_BYTES + IDS_BYTES + s->sample_count * person_bytes(s, 2) +
                   c->contigs.offsets[contig + 1] - c->contigs.offsets[contig] +
                   c->children.offsets[c->trio_count] + c->trio_count + replaced_by(s);
    for (int a = 1; a < s->allele_count; a++) bytes += s->alleles[a].length + replaced_by(s);
    bool with_phase = false, is_known;
    for (int i = 0; i < s->carrier_count; i++) {
        const person *p = &s->people[s->carriers[i]];
        bytes += p->record->phase_id_length + (p->ploidy > 2 ? person_bytes(s, p->ploidy) : 0);
        with_phase |= has_phase(p);
    }
    char *at = buffer_room(&g->text, bytes);
    if (!at) return false;
    at = put_number(PUT(put_name(at, c->contigs, contig), "\t"), position + 1);
    at = put_alleles(PUT(put_ids(PUT(at, "\t"), s, c, &is_known), "\t"), s);
    at = put_site_filters(PUT(put_decimal(PUT(at, "\t"), s->quality, 2), "\t"), s, c);
    at = put_info(PUT(at, "\t"), s, c, is_known);
    at = with_phase ? PUT(at, "\tGT:AD:DP:GQ:PGT:PID:PL:PS") : PUT(at, "\tGT:AD:DP:GQ:PL");
    for (int i = 0; i < s->sample_count; i++) at = put_person(at, s, &s->people[i], with_phase);
    g->text.size = PUT(at, "\n") - g->text.data;
    line_span span = {contig, position, position + replaced_by(s), g->text.size};
    put_bytes(&g->spans, &span, sizeof span);
    return !g->spans.failed;
}
