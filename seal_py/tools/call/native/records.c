/* Calls as lines of VCF, with HaplotypeCaller's fields in its order. */
#include "calling/native/statistics.h"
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
    if (!is_raw)
        at = PUT(put_decimal(PUT(at, "MQ="), sqrt((double)notes->squared_mapqs / notes->depth), 2),
                 ";");
    at = put_rank(at, "MQRankSum=", notes->mapq_rank);
    if (is_raw) {
        at = put_number(PUT(at, "RAW_MQandDP="), notes->squared_mapqs);
        at = put_number(PUT(at, ","), notes->depth);
    } else {
        int depth = notes->informative ? notes->informative : notes->depth;
        at = put_decimal(PUT(at, "QD="), quality_by_depth(c->quality, depth, c->position), 2);
    }
    at = put_rank(PUT(at, ";"), "ReadPosRankSum=", notes->position_rank);
    if (!is_raw) at = put_rank(at, "SOR=", strand_odds(notes->strands));
    return at - 1;
}

static char *put_sample(char *at, const call *c, bool is_raw) {
    at = is_raw ? PUT(at, "\tGT:AD:DP:GQ:PL:SB\t") : PUT(at, "\tGT:AD:DP:GQ:PL\t");
    for (int copy = 0; copy < c->ploidy; copy++)
        at = PUT(c->genotype[copy] == NONE ? PUT(at, ".") : put_number(at, c->genotype[copy]), "/");
    at = put_numbers(PUT(at - 1, ":"), c->notes.allele_depths, c->allele_count);
    at = put_number(PUT(at, ":"), c->notes.informative);
    at = put_number(PUT(at, ":"), c->genotype_quality);
    int genotypes = c->ploidy == 1 ? c->allele_count : c->allele_count * (c->allele_count + 1) / 2;
    at = put_numbers(PUT(at, ":"), c->likelihoods, genotypes);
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

static void count_call(variant_counts *counts, const context *cx, const call *c, bool is_known) {
    if (c->quality < COUNTED_QUALITY || c->genotype[1] == NONE) return;
    bool is_het = c->genotype[0] != c->genotype[1];
    int64_t gaps = counts->insertions + counts->deletions;
    int variants = count_allele(counts, cx, c->alleles[c->genotype[1]]);
    if (is_het) variants += count_allele(counts, cx, c->alleles[c->genotype[0]]);
    if (!variants) return;
    if (counts->insertions + counts->deletions > gaps) counts->indels++;
    else counts->snps++, counts->mixed_calls += c->is_mixed;
    counts->records++, counts->multiallelic += variants > 1, counts->known += is_known;
    if (c->ploidy == 1) counts->haploid++;
    else if (is_het) counts->heterozygous++;
    else counts->homozygous++;
}

void write_call(output *out, const call *c) {
    const context *cx = out->context;
    int64_t locus = locus_of(cx->contig, c->position);
    out->covered = greater(out->covered, locus + c->replaced);
    if (!is_own(cx, locus)) return;
    if (!out->options.gvcf && c->genotype[1] == NONE) return;
    close_block(out);
    size_t allele_bytes = 0;
    for (int a = 0; a < c->allele_count; a++)
        allele_bytes +=
            c->replaced + (c->alleles[a].event ? c->alleles[a].event->allele.length : 0);
    bool is_known;
    char *at = start_line(&out->lines, cx, locus, FIELDS_BYTES + MAX_IDS_BYTES + allele_bytes);
    at = put_ids(at, out, c, at + MAX_IDS_BYTES, &is_known);
    for (int a = 0; a < c->allele_count; a++) {
        at = put_allele(at, cx, call_span(c), c->alleles[a]);
        *at++ = a && a + 1 < c->allele_count ? ',' : '\t';
    }
    at = put_info(PUT(put_decimal(at, c->quality, 2), "\t.\t"), c, out->options.gvcf, is_known);
    end_line(&out->lines, put_sample(at, c, out->options.gvcf), locus, c->replaced);
    out->has_lines = true;
    count_call(&out->counts, cx, c, is_known);
}
