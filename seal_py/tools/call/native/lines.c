/* Records as lines of VCF, with HaplotypeCaller's fields in its order. */
#include "output.h"
#include "statistics.h"

enum {
    FIELDS_BYTES = 1024, /* all of a line but its contig, IDs and alleles */
    MAX_IDS_BYTES = 4096,
    COUNTED_QUALITY = 30,
};

/* GATK replaces a QD this high by a random one around 30, and filters are trained on that. */
#define HIGHEST_QD 35.0
#define USUAL_HIGH_QD 30.0
#define HIGH_QD_DEVIATION 3.0

#define PUT(at, literal) ((char *)memcpy(at, literal, sizeof literal - 1) + sizeof literal - 1)

static inline char *put_number(char *at, uint64_t number) {
    int digits = 1;
    for (uint64_t bound = 10; number >= bound; bound *= 10) digits++;
    for (int i = digits - 1; i >= 0; i--) at[i] = '0' + number % 10, number /= 10;
    return at + digits;
}

static char *put_numbers(char *at, const int *numbers, int count) {
    for (int i = 0; i < count; i++) at = PUT(put_number(at, numbers[i]), ",");
    return at - 1;
}

static char *put_decimal(char *at, double value, int decimals) {
    int scale = decimals == 2 ? 100 : 1000;
    int64_t scaled = rounded(fabs(value) * scale);
    if (value < 0 && scaled) *at++ = '-';
    char *point = put_number(at, scaled / scale);
    at = put_number(point, scale + scaled % scale);
    *point = '.';
    return at;
}

static char *put_bases(char *at, const uint8_t *bases, int length) {
    for (int i = 0; i < length; i++) *at++ = letter_of(bases[i]);
    return at;
}

/* Makes room for a line, and writes its CHROM and POS. */
static char *start_line(output *out, int64_t place, size_t more_bytes) {
    const contig_row *contig = &out->model->settings.contigs[place >> 32];
    size_t name = contig->name_end - contig->name_start;
    size_t needed = out->text_size + name + FIELDS_BYTES + more_bytes;
    if (needed > out->text_room) {
        out->text = resize(out->text, 2 * needed);
        out->text_room = 2 * needed;
    }
    char *at =
        memcpy(out->text + out->text_size, out->model->settings.names + contig->name_start, name);
    return PUT(put_number(PUT(at + name, "\t"), position_in(place) + 1), "\t");
}

static void end_line(output *out, char *at, int64_t place, int64_t length) {
    out->text_size = PUT(at, "\n") - out->text, out->has_lines = true;
    int64_t start = position_in(place);
    *PUSH(NULL, out->lines) = (line_row){place >> 32, start, start + length, out->text_size};
}

static int median_depth(const reference_block *b) {
    int64_t count = b->end - b->start, seen = 0;
    int low = b->least_depth;
    while ((seen += b->depths[low]) < (count + 1) / 2) low++;
    int high = low;
    while (seen < count / 2 + 1) seen += b->depths[++high];
    return (low + high + 1) / 2;
}

void write_block(output *out, const reference_block *b) {
    char *at = PUT(start_line(out, b->start, 0), ".\t");
    *at++ = b->base;
    at = put_number(PUT(at, "\t<NON_REF>\t.\t.\tEND="), position_in(b->end));
    at = PUT(at, "\tGT:DP:GQ:MIN_DP:PL\t0");
    at = put_number(b->ploidy == 2 ? PUT(at, "/0:") : PUT(at, ":"), median_depth(b));
    at = put_number(PUT(at, ":"), lesser(lesser(b->likelihoods[1], b->likelihoods[2]), 99));
    at = put_number(PUT(at, ":"), b->least_depth);
    at = put_numbers(PUT(at, ":"), b->likelihoods, b->ploidy + 1);
    end_line(out, at, b->start, b->end - b->start);
}

static char *put_allele(char *at, const model *m, const call *c, allele a) {
    if (a.kind == SPANNING_DELETION) return PUT(at, "*");
    if (a.kind == ANY_OTHER_ALLELE) return PUT(at, "<NON_REF>");
    int replaced = a.event ? a.event->replaced : 0;
    if (a.event) at = put_bases(at, a.event->allele.bases, a.event->allele.length);
    return put_bases(at, m->reference + c->position + replaced, c->replaced - replaced);
}

/* The IDs of the known variants that share an allele with the call, and a tab. */
static char *put_ids(char *at, const model *m, const call *c, char *scratch, bool *is_known) {
    const known_ids *ids = &m->settings.ids;
    uint32_t hashes[MAX_ALLELES];
    int count = 0;
    for (int a = 1; ids->entries && a < c->allele_count; a++) {
        if (!c->alleles[a].event) continue;
        char *other = put_allele(scratch, m, c, c->alleles[0]);
        char *end = put_allele(other, m, c, c->alleles[a]);
        hashes[count++] = allele_hash(scratch, other - scratch, other, end - other);
    }
    char *end =
        count ? put_known_ids(at, at + MAX_IDS_BYTES, ids, m->contig, c->position, hashes, count)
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

static char *put_rank(char *at, const char *key, double score) {
    return isnan(score) ? at : PUT(put_decimal(stpcpy(at, key), score, 3), ";");
}

static char *put_allele_counts(char *at, const call *c) {
    int counts[MAX_ALLELES] = {0};
    for (int copy = 0; copy < c->ploidy; copy++) counts[c->genotype[copy]]++;
    at = put_numbers(PUT(at, "AC="), counts + 1, c->allele_count - 1);
    at = put_frequencies(PUT(at, ";AF="), counts, c);
    return PUT(put_number(PUT(at, "AN="), c->ploidy), ";");
}

static double quality_by_depth(const call *c) {
    double ratio = c->quality / (c->notes.informative ? c->notes.informative : c->notes.depth);
    if (ratio < HIGHEST_QD) return ratio;
    /* The sum of twelve uniform numbers is close to normal. These follow from the position. */
    uint64_t hash = c->position;
    double sum = 0;
    for (int i = 0; i < 12; i++) sum += (uint32_t)(hash = mix(hash, i + 1)) * 0x1p-32;
    return USUAL_HIGH_QD + HIGH_QD_DEVIATION * (sum - 6);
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
    if (is_raw)
        at = put_numbers(PUT(at, "RAW_MQandDP="), (int[]){notes->squared_mapqs, notes->depth}, 2);
    else at = put_decimal(PUT(at, "QD="), quality_by_depth(c), 2);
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
static bool count_allele(variant_counts *counts, const model *m, allele a) {
    if (!a.event) return false;
    int change = a.event->allele.length - a.event->replaced;
    counts->insertions += change > 0, counts->deletions += change < 0, counts->snps += !change;
    int both = a.event->allele.bases[0] | m->reference[a.event->position];
    bool is_transition = both == (1 | 4) || both == (2 | 8);
    counts->transitions += !change && is_transition;
    counts->transversions += !change && !is_transition;
    return true;
}

static void count_call(variant_counts *counts, const model *m, const call *c, bool is_known) {
    if (c->quality < COUNTED_QUALITY || c->genotype[1] == NONE) return;
    bool is_het = c->genotype[0] != c->genotype[1];
    int variants = count_allele(counts, m, c->alleles[c->genotype[1]]);
    if (is_het) variants += count_allele(counts, m, c->alleles[c->genotype[0]]);
    if (!variants) return;
    counts->records++, counts->multiallelic += variants > 1, counts->known += is_known;
    if (c->ploidy == 1) counts->haploid++;
    else if (is_het) counts->heterozygous++;
    else counts->homozygous++;
}

void write_call(output *out, const call *c) {
    const model *m = out->model;
    int64_t place = place_of(m->contig, c->position);
    out->covered = greater(out->covered, place + c->replaced);
    if (place < m->settings.own_start || place >= m->settings.own_end) return;
    if (!m->settings.gvcf && c->genotype[1] == NONE) return;
    close_block(out);
    size_t allele_bytes = 0;
    for (int a = 0; a < c->allele_count; a++)
        allele_bytes +=
            c->replaced + (c->alleles[a].event ? c->alleles[a].event->allele.length : 0);
    bool is_known;
    char *at = start_line(out, place, MAX_IDS_BYTES + allele_bytes);
    at = put_ids(at, m, c, at + MAX_IDS_BYTES, &is_known);
    for (int a = 0; a < c->allele_count; a++) {
        at = put_allele(at, m, c, c->alleles[a]);
        *at++ = a && a + 1 < c->allele_count ? ',' : '\t';
    }
    at = put_info(PUT(put_decimal(at, c->quality, 2), "\t.\t"), c, m->settings.gvcf, is_known);
    end_line(out, put_sample(at, c, m->settings.gvcf), place, c->replaced);
    count_call(&out->counts, m, c, is_known);
}
