/* Calls as lines of VCF, with HaplotypeCaller's fields in its order. */
#include "calling/native/filters.h"
#include "output.h"

enum {
    FIELDS_BYTES = 1024, /* all of a line but its contig, IDs and alleles */
    MAX_IDS_BYTES = 4096,
    COUNTED_QUALITY = 30,
};

/* The IDs of the known variants that share an allele with the call, and a tab. */
static char *put_ids(char *at, const output *out, const call *c, char *scratch, bool *is_known) {
    const context *cx = out->context;
    const known_ids *ids = &out->options.ids;
    uint32_t hashes[MAX_ALLELES];
    int count = 0;
    for (int a = 1; ids->entries && a < c->allele_count; a++) {
        if (!c->alleles[a].event) continue;
        char *other = put_allele(scratch, cx, call_span(c), c->alleles[0]);
        char *end = put_allele(other, cx, call_span(c), c->alleles[a]);
        hashes[count++] = allele_hash(scratch, other - scratch, other, end - other);
    }
    char *end =
        count ? put_known_ids(at, at + MAX_IDS_BYTES, ids, cx->contig, c->position, hashes, count)
              : at;
    *is_known = end > at;
    return *is_known ? PUT(end, "\t") : PUT(at, ".\t");
}

static char *put_frequencies(char *at, const int *counts, const call *c) {
    for (int a = 1; a < c->allele_count; a++)
        at = !counts[a]               ? PUT(at, "0.00,")
             : counts[a] == c->ploidy ? PUT(at, "1.00,")
                                      : PUT(at, "0.500,");
    return PUT(at - 1, ";");
}

static char *put_allele_counts(char *at, const call *c) {
    int counts[MAX_ALLELES] = {0};
    for (int copy = 0; copy < c->ploidy; copy++) counts[c->genotype[copy]]++;
    at = put_numbers(PUT(at, "AC="), counts + 1, c->allele_count - 1);
    at = put_frequencies(PUT(at, ";AF="), counts, c);
    return PUT(put_number(PUT(at, "AN="), c->ploidy), ";");
}

static double root_mean_mapq(const call *c) {
    return sqrt((double)c->notes.squared_mapqs / c->notes.depth);
}

static double call_quality_by_depth(const call *c) {
    int depth = c->notes.informative ? c->notes.informative : c->notes.depth;
    return quality_by_depth(c->quality, depth, c->position);
}

static char *put_call_filters(char *at, const context *cx, const call *c) {
    const annotations *notes = &c->notes;
    filter_evidence e = {
        .is_amplicon = cx->settings.is_amplicon, .quality = c->quality,
        .quality_by_depth = call_quality_by_depth(c), .mapq = root_mean_mapq(c),
        .mapq_rank = notes->mapq_rank, .position_rank = notes->position_rank,
        .ranked_reads = notes->informative,
    };
    memcpy(e.strands, notes->strands, sizeof e.strands);
    for (const allele *a = c->alleles; a < c->alleles + c->allele_count; a++)
        e.has_indel |= a->event && a->event->allele.length != a->event->replaced;
    return put_filters(at, &e);
}

/* A gVCF has raw sums in place of what GenotypeGVCFs works out for the cohort. */
static char *put_info(char *at, const call *c, bool is_raw, bool is_known) {
    const annotations *notes = &c->notes;
    if (!is_raw) at = put_allele_counts(at, c);
    at = put_rank(at, "BaseQRankSum=", notes->base_quality_rank);
    if (is_known) at = PUT(at, "DB;");
    at = PUT(put_number(PUT(at, "DP="), notes->depth), ";");
    if (c->ploidy == 2) at = PUT(at, "ExcessHet=0.0000;");
    if (!is_raw) at = put_rank(at, "FS=", strand_phred(notes->strands));
    at = put_numbers(PUT(at, "MLEAC="), c->expected_counts + 1, c->allele_count - 1);
    at = put_frequencies(PUT(at, ";MLEAF="), c->expected_counts, c);
    if (!is_raw) at = PUT(put_decimal(PUT(at, "MQ="), root_mean_mapq(c), 2), ";");
    at = put_rank(at, "MQRankSum=", notes->mapq_rank);
    if (is_raw) {
        at = put_number(PUT(at, "RAW_MQandDP="), notes->squared_mapqs);
        at = put_number(PUT(at, ","), notes->depth);
    } else {
        at = put_decimal(PUT(at, "QD="), call_quality_by_depth(c), 2);
    }
    at = put_rank(PUT(at, ";"), "ReadPosRankSum=", notes->position_rank);
    if (!is_raw) at = put_rank(at, "SOR=", strand_odds(notes->strands));
    return at - 1;
}

static int allele_on(const call *c, int haplotype) {
    return c->genotype[haplotype ^ c->is_flipped];
}

/* PGT, and PID, which spells out the set's first variant. */
static char *put_phase(char *at, const context *cx, const call *c) {
    for (int haplotype = 0; haplotype < 2; haplotype++)
        *at++ = ":|"[haplotype], *at++ = c->alleles[allele_on(c, haplotype)].event ? '1' : '0';
    const call *first = c->phase_set;
    allele variant = first->alleles[first->genotype[!!first->alleles[first->genotype[1]].event]];
    at = put_number(PUT(at, ":"), first->position + 1);
    at = put_allele(PUT(at, "_"), cx, call_span(first), first->alleles[0]);
    return put_allele(PUT(at, "_"), cx, call_span(first), variant);
}

static char *put_sample(char *at, const context *cx, const call *c, bool is_raw) {
    at = stpcpy(at, c->phase_set ? "\tGT:AD:DP:GQ:PGT:PID:PL:PS" : "\tGT:AD:DP:GQ:PL");
    at = stpcpy(at, is_raw ? ":SB\t" : "\t");
    for (int copy = 0; copy < c->ploidy; copy++) {
        at = c->genotype[copy] == NONE ? PUT(at, ".") : put_number(at, allele_on(c, copy));
        *at++ = c->phase_set ? '|' : '/';
    }
    at = put_numbers(PUT(at - 1, ":"), c->notes.allele_depths, c->allele_count);
    at = put_number(PUT(at, ":"), c->notes.informative);
    at = put_number(PUT(at, ":"), c->genotype_quality);
    if (c->phase_set) at = put_phase(at, cx, c);
    int genotypes = c->ploidy == 1 ? c->allele_count : c->allele_count * (c->allele_count + 1) / 2;
    at = put_numbers(PUT(at, ":"), c->likelihoods, genotypes);
    if (c->phase_set) at = put_number(PUT(at, ":"), c->phase_set->position + 1);
    if (!is_raw) return at;
    at = put_numbers(PUT(at, ":"), c->notes.strands[0], 2);
    return put_numbers(PUT(at, ","), c->notes.strands[1], 2);
}

/* Returns whether it is a variant's. */
static bool count_allele(variant_counts *counts, const context *cx, allele a) {
    if (!a.event) return false;
    int change = a.event->allele.length - a.event->replaced;
    counts->insertions += change > 0, counts->deletions += change < 0;
    int both = a.event->allele.bases[0] | cx->reference[a.event->position];
    bool is_transition = both == (1 | 4) || both == (2 | 8);
    counts->transitions += !change && is_transition;
    counts->transversions += !change && !is_transition;
    return true;
}

static void count_call(variant_counts *counts, const context *cx, const call *c, bool is_known,
                       bool passes) {
    bool is_het = c->genotype[0] != c->genotype[1];
    int64_t gaps = counts->insertions + counts->deletions;
    int variants = count_allele(counts, cx, c->alleles[c->genotype[1]]);
    if (is_het) variants += count_allele(counts, cx, c->alleles[c->genotype[0]]);
    if (!variants) return;
    counts->passing += passes, counts->filtered += !passes;
    if (counts->insertions + counts->deletions > gaps) counts->indels++;
    else counts->snps++, counts->mixed_calls += c->is_mixed;
    counts->records++, counts->multiallelic += variants > 1, counts->known += is_known;
    if (c->ploidy == 1) counts->haploid++;
    else if (is_het) counts->heterozygous++;
    else counts->homozygous++;
}

static size_t allele_bytes(const call *c) {
    size_t bytes = 0;
    for (int a = 0; a < c->allele_count; a++)
        bytes += c->replaced + (c->alleles[a].event ? c->alleles[a].event->allele.length : 0);
    return bytes;
}

void write_call(output *out, const call *c) {
    const context *cx = out->context;
    int64_t locus = locus_of(cx->contig, c->position);
    out->covered = greater(out->covered, locus + c->replaced);
    if (!is_own(cx, locus)) return;
    if (!out->options.gvcf && c->genotype[1] == NONE) return;
    close_block(out);
    size_t bytes = allele_bytes(c) + (c->phase_set ? allele_bytes(c->phase_set) : 0);
    bool is_known;
    char *at = start_line(&out->lines, cx, locus, FIELDS_BYTES + MAX_IDS_BYTES + bytes);
    at = put_ids(at, out, c, at + MAX_IDS_BYTES, &is_known);
    for (int a = 0; a < c->allele_count; a++) {
        at = put_allele(at, cx, call_span(c), c->alleles[a]);
        *at++ = a && a + 1 < c->allele_count ? ',' : '\t';
    }
    char *filters = PUT(put_decimal(at, c->quality, 2), "\t");
    at = out->options.filters ? put_call_filters(filters, cx, c) : PUT(filters, ".");
    bool passes = !out->options.filters || is_pass(filters);
    /* A gVCF's calls are judged too, but only the cohort's get a FILTER. */
    if (out->options.gvcf) at = PUT(filters, ".");
    at = put_info(PUT(at, "\t"), c, out->options.gvcf, is_known);
    end_line(&out->lines, put_sample(at, cx, c, out->options.gvcf), locus, c->replaced);
    out->has_lines = true;
    if (c->quality < COUNTED_QUALITY || c->genotype[1] == NONE) return;
    count_call(&out->counts, cx, c, is_known, passes);
    if (out->options.consensus) write_edit(out, c, passes);
}
