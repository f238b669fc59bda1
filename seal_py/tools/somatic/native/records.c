/* A candidate as a line of VCF, with Mutect2's fields, and as rows for the filters. */
#include "changes.h"
#include "support.h"

enum { FIELD_BYTES = 512 }; /* for a line, and again for each allele, apart from their bases */

/* Of an allele that the population's file lacks. */
#define UNSEEN_WITH_NORMAL 1e-6
#define UNSEEN_WITHOUT_NORMAL 5e-8
#define UNSEEN_IN_MITOCHONDRIA 4e-3

typedef struct {
    const context *context;
    const somatic_options *options;
    const candidate *candidate;
    support support;
    double frequencies[MAX_CANDIDATES];
    bool in_panel;
} record;

/* On the contig as the user knows it. */
static int64_t true_position(const somatic_options *options, const candidate *c) {
    int64_t position = c->site.position - options->lead, round = options->circumference;
    return round ? (position + round) % round : position;
}

static char *put_allele_of(char *at, const context *cx, const candidate *c, int a) {
    span replaced = {c->site.position, c->site.position + c->alleles.replaced};
    return put_allele(at, cx, replaced, c->site.alleles[c->alleles.numbers[a]]);
}

static size_t allele_bytes(const candidate *c) {
    size_t bytes = (size_t)c->alleles.count * c->alleles.replaced;
    for (int a = 1; a < c->alleles.count; a++) bytes += event_of(c, a)->allele.length;
    return bytes;
}

static double frequency_of(region *r, const record *rec, int a) {
    const somatic_options *options = rec->options;
    const candidate *c = rec->candidate;
    char *ref = arena_take(&r->scratch, allele_bytes(c));
    char *alt = put_allele_of(ref, rec->context, c, 0);
    char *end = put_allele_of(alt, rec->context, c, a);
    uint32_t hash = entry_hash(ref, alt - ref, alt, end - alt);
    FOR_ENTRIES_AT(known, &options->population, rec->context->contig, true_position(options, c))
        if (known.next->hash == hash && known.next->frequency > 0) return known.next->frequency;
    if (options->is_mitochondrion) return UNSEEN_IN_MITOCHONDRIA;
    return options->has_normal ? UNSEEN_WITH_NORMAL : UNSEEN_WITHOUT_NORMAL;
}

static int sum_of(const int *counts, int count) {
    int sum = 0;
    while (count) sum += counts[--count];
    return sum;
}

static int on_strand(const support *s, int a, int strand) {
    return s->strands[TUMOUR][a][strand] + s->strands[NORMAL][a][strand];
}

/* These end with a semicolon. */
static char *put_counts(char *at, const char *key, const int *counts, int count) {
    return PUT(put_numbers(stpcpy(at, key), counts, count), ";");
}

static char *put_log10s(char *at, const char *key, const double *logs, int count) {
    at = stpcpy(at, key);
    for (int a = 1; a < count; a++) at = PUT(put_decimal(at, logs[a] / LN_10, 2), ",");
    return PUT(at - 1, ";");
}

static char *put_info(char *at, const record *rec) {
    const candidate *c = rec->candidate;
    const support *s = &rec->support;
    int count = c->alleles.count;
    double rarities[MAX_CANDIDATES];
    at = PUT(at, "AS_SB_TABLE=");
    for (int a = 0; a < count; a++) {
        at = PUT(put_numbers(at, (int[]){on_strand(s, a, 0), on_strand(s, a, 1)}, 2), "|");
        if (a) rarities[a] = -natural_log(rec->frequencies[a]);
    }
    at = put_counts(at - 1, ";DP=", &s->depth, 1);
    at = put_counts(at, "ECNT=", &c->region_events, 1);
    at = put_counts(at, "ECNTH=", c->haplotype_events + 1, count - 1);
    at = put_counts(at, "MBQ=", s->medians[BASE_QUALITY], count);
    at = put_counts(at, "MFRL=", s->medians[FRAGMENT_LENGTH], count);
    at = put_counts(at, "MMQ=", s->medians[MAPQ], count);
    at = put_counts(at, "MPOS=", s->medians[FROM_END] + 1, count - 1);
    if (rec->options->has_normal) {
        at = put_log10s(at, "NALOD=", c->artifact_odds, count);
        at = put_log10s(at, "NLOD=", c->normal_odds, count);
    }
    if (rec->in_panel) at = PUT(at, "PON;");
    at = put_log10s(at, "POPAF=", rarities, count);
    if (s->unit.length) {
        at = PUT(put_counts(at, "RPA=", s->repeats, count), "RU=");
        for (int i = 0; i < s->unit.length; i++) *at++ = letter_of(s->unit.bases[i]);
        at = PUT(at, ";STR;");
    }
    return put_log10s(at, "TLOD=", c->odds, count) - 1;
}

static char *put_phase(char *at, const record *rec) {
    const candidate *c = rec->candidate, *first = c->phase_set;
    int64_t position = true_position(rec->options, first) + 1;
    at = PUT(put_number(stpcpy(at, c->is_flipped ? "1|0:" : "0|1:"), position), "_");
    at = PUT(put_allele_of(at, rec->context, first, 0), "_");
    at = PUT(put_allele_of(at, rec->context, first, 1), ":");
    return PUT(put_number(at, position), ":");
}

static char *put_genotype(char *at, const candidate *c, int sample) {
    if (sample == NORMAL) return stpcpy(at, c->phase_set ? "0|0:" : "0/0:");
    if (c->phase_set) return stpcpy(at, c->is_flipped ? "1|0:" : "0|1:");
    for (int a = 0; a < c->alleles.count; a++) at = PUT(put_number(at, a), "/");
    return PUT(at - 1, ":");
}

static char *put_sample(char *at, const record *rec, int sample) {
    const candidate *c = rec->candidate;
    const fragment_counts *fragments = &c->fragments[sample];
    const int *reads = rec->support.reads[sample];
    int count = c->alleles.count, strands[2][2] = {0};
    at = PUT(put_numbers(put_genotype(PUT(at, "\t"), c, sample), reads, count), ":");
    for (int a = 1; a < count; a++) at = PUT(put_decimal(at, fragments->shares[a], 4), ",");
    at = PUT(put_number(PUT(at - 1, ":"), sum_of(reads, count)), ":");
    for (int side = 0; side < 2; side++)
        at = PUT(put_numbers(at, fragments->oriented[side], count), ":");
    at = PUT(put_numbers(at, fragments->counts, count), ":");
    if (c->phase_set) at = put_phase(at, rec);
    for (int a = 0; a < count; a++)
        for (int side = 0; side < 2; side++)
            strands[a > 0][side] += rec->support.strands[sample][a][side];
    return put_numbers(PUT(put_numbers(at, strands[0], 2), ","), strands[1], 2);
}

/* Returns where FILTER belongs. INFO follows at once. */
static int write_line(vcf_lines *lines, const record *rec, int64_t locus) {
    const candidate *c = rec->candidate;
    size_t bytes = (1 + c->alleles.count) * FIELD_BYTES + 2 * allele_bytes(c);
    if (c->phase_set) bytes += MAX_SAMPLES * allele_bytes(c->phase_set);
    char *at = PUT(start_line(lines, rec->context, locus, bytes), ".\t");
    for (int a = 0; a < c->alleles.count; a++)
        at = stpcpy(put_allele_of(at, rec->context, c, a), a ? "," : "\t");
    at = PUT(at - 1, "\t.\t");
    int filter_offset = at - (lines->text + lines->text_size);
    at = PUT(put_info(at, rec), "\tGT:AD:AF:DP:F1R2:F2R1:FAD:");
    at = stpcpy(at, c->phase_set ? "PGT:PID:PS:SB" : "SB");
    for (int sample = rec->options->has_normal; sample >= 0; sample--)
        at = put_sample(at, rec, sample);
    end_line(lines, at, locus, c->alleles.replaced);
    return filter_offset;
}

static allele_row row_of_site(const record *rec, int64_t locus) {
    const candidate *c = rec->candidate;
    const support *s = &rec->support;
    const fragment_counts *fragments = &c->fragments[TUMOUR];
    int count = c->alleles.count;
    allele_row row = {
        locus, .replaced = c->alleles.replaced, .depth = sum_of(s->reads[TUMOUR], count),
        .reference_reads = s->reads[TUMOUR][0], .normal_depth = sum_of(s->reads[NORMAL], count),
        .reference_base_quality = s->medians[BASE_QUALITY][0],
        .reference_mapq = s->medians[MAPQ][0],
        .fragment_gap = s->medians[FRAGMENT_LENGTH][1] - s->medians[FRAGMENT_LENGTH][0],
        .region_events = c->region_events, .repeat_bases = s->unit.length * s->repeats[0],
        .slips = s->repeats[0] - s->repeats[1], .in_panel = rec->in_panel,
        .reference_fragments = fragments->oriented[0][0] + fragments->oriented[1][0],
        .is_substitution = true,
    };
    if (c->phase_set)
        row.haplotype =
            2 * locus_of(rec->context->contig, c->phase_set->site.position + 1) + c->is_flipped;
    for (int a = 0; a < count; a++) {
        row.all_forward += on_strand(s, a, 0), row.all_reverse += on_strand(s, a, 1);
        if (a) row.is_substitution &= event_of(c, a)->allele.length == event_of(c, a)->replaced;
    }
    return row;
}

static void add_allele(allele_row *row, const record *rec, int a) {
    const candidate *c = rec->candidate;
    const support *s = &rec->support;
    const fragment_counts *fragments = &c->fragments[TUMOUR];
    const event *e = event_of(c, a);
    row->number = a - 1, row->indel_length = e->allele.length - e->replaced;
    row->reads = s->reads[TUMOUR][a], row->normal_reads = s->reads[NORMAL][a];
    row->forward = on_strand(s, a, 0), row->reverse = on_strand(s, a, 1);
    row->base_quality = s->medians[BASE_QUALITY][a], row->mapq = s->medians[MAPQ][a];
    row->from_end = s->medians[FROM_END][a], row->haplotype_events = c->haplotype_events[a];
    row->f1r2 = fragments->oriented[0][a], row->f2r1 = fragments->oriented[1][a];
    for (int i = 0; i < JUDGED_BASES_OF_MNP; i++)
        row->changes[i] = row->indel_length || i >= e->replaced
            ? NO_CHANGE : change_at(rec->context->reference + e->position + i, e->allele.bases[i]);
    row->odds = c->odds[a], row->normal_odds = c->normal_odds[a];
    row->artifact_odds = c->artifact_odds[a], row->frequency = rec->frequencies[a];
    row->share = fragments->shares[a];
}

void write_candidate(region *r, const candidate *c, const somatic_options *options,
                     findings *found) {
    const context *cx = r->context;
    bool is_ours = is_own(cx, locus_of(cx->contig, c->site.position));
    if (!is_ours && !c->phase_set) return;
    int64_t position = true_position(options, c), locus = locus_of(cx->contig, position);
    record rec = {cx, options, c};
    find_support(r, c, &rec.support);
    rec.in_panel = is_at(entries_from(&options->panel, cx->contig, position), position);
    for (int a = 1; a < c->alleles.count; a++) rec.frequencies[a] = frequency_of(r, &rec, a);
    allele_row row = row_of_site(&rec, locus);
    if ((row.is_own = is_ours)) row.filter_offset = write_line(&found->lines, &rec, locus);
    for (int a = 1; a < c->alleles.count; a++) {
        add_allele(&row, &rec, a);
        *PUSH(NULL, found->alleles) = row;
    }
}
