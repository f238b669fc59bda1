#include "tools/qc/reads.h"

#include "genome/depth.h"

enum { FR, RF, TANDEM };
/* Bases. Picard takes mates that are further apart for a chimera. */
enum { CHIMERIC_DISTANCE = 100000 };
/* Bases. A shorter clip is not searched for an adapter. */
enum { LEAST_CLIP = 5 };

/* How TruSeq's, Nextera's and the small-RNA adapter begin, and their reverse complements: twelve
 * bases in BAM's codes, where A, C, G and T are 1, 2, 4 and 8. */
static const uint64_t ADAPTERS[2][3] = {
    {0x141824411414, 0x284828288181, 0x844118828244},
    {0x282882241828, 0x818114141214, 0x224141188221},
};

static inline int32_t integer_tag(const uint8_t *tag) {
    uint32_t value = 0;
    switch (tag[2]) {
    case 'c': case 'C': return tag[3];
    case 's': case 'S': memcpy(&value, tag + 3, 2); return value;
    case 'i': case 'I': memcpy(&value, tag + 3, 4); return value;
    default: return -1;
    }
}

static void add_cigar(read_facts *facts, const bam_record *r) {
    const bam_cigar_op *cigar = bam_cigar(r);
    int64_t sums[16] = {0}, leading_clip = 0;
    for (int i = 0, inside = 0; i < r->cigar_count; i++) {
        int kind = cigar_kind(cigar[i]);
        sums[kind] += cigar_length(cigar[i]);
        facts->indels += kind == CIGAR_INSERTION || kind == CIGAR_DELETION;
        inside |= kind != CIGAR_SOFT_CLIP && kind != CIGAR_HARD_CLIP;
        if (!inside) leading_clip = sums[CIGAR_SOFT_CLIP];
    }
    facts->aligned = sums[CIGAR_MATCH] + sums[CIGAR_EQUAL] + sums[CIGAR_DIFFERENT];
    facts->span = facts->aligned + sums[CIGAR_DELETION] + sums[CIGAR_SKIP];
    facts->inserted = sums[CIGAR_INSERTION];
    facts->deleted = sums[CIGAR_DELETION];
    facts->hard_clipped = sums[CIGAR_HARD_CLIP];
    facts->soft_clipped = sums[CIGAR_SOFT_CLIP];
    facts->clipped_3_prime =
        r->flag & BAM_REVERSE ? leading_clip : sums[CIGAR_SOFT_CLIP] - leading_clip;
}

read_facts facts_of(const bam_record *r) {
    read_facts facts = {.edits = -1, .mate_mapq = -1};
    if (r->flag & BAM_UNMAPPED) return facts;
    const bam_cigar_op *cigar = bam_cigar(r);
    if (r->cigar_count == 1 && cigar_kind(cigar[0]) == CIGAR_MATCH)
        facts.aligned = facts.span = cigar_length(cigar[0]);
    else add_cigar(&facts, r);

    const uint8_t *end = bam_end(r), *next;
    for (const uint8_t *tag = bam_tags(r); (next = bam_next_tag(tag, end)); tag = next) {
        switch (tag[0] << 8 | tag[1]) {
        case 'N' << 8 | 'M': facts.edits = integer_tag(tag); break;
        case 'M' << 8 | 'Q': facts.mate_mapq = integer_tag(tag); break;
        case 'S' << 8 | 'A': facts.is_split = 1; break;
        case 'R' << 8 | 'G': facts.read_group = tag[2] == 'Z' ? (const char *)tag + 3 : NULL;
        }
    }
    return facts;
}

static inline int orientation(const bam_record *r, const read_facts *facts) {
    if (!(r->flag & BAM_REVERSE) == !(r->flag & BAM_MATE_REVERSE)) return TANDEM;
    if (r->flag & BAM_REVERSE)
        return r->mate_position + 1ll < r->position + facts->span ? FR : RF;
    return r->template_length > 0 ? FR : RF;
}

static inline int64_t insert_size(const bam_record *r) {
    return most(r->template_length, -(int64_t)r->template_length);
}

static int holds_an_adapter(const bam_record *r) {
    const uint64_t *adapters = ADAPTERS[!!(r->flag & BAM_REVERSE)];
    const uint8_t *bases = bam_bases(r);
    uint64_t window = 0;
    for (int i = 0; i < (r->length + 1) / 2; i++) {
        window = window << 8 | bases[i];
        for (int shift = 0; shift <= 4; shift += 4) {
            uint64_t last = window >> shift & 0xffffffffffff;
            if (last == adapters[0] || last == adapters[1] || last == adapters[2]) return 1;
        }
    }
    return 0;
}

/* A pair shows it by its insert, whatever the adapter and however little of it was read. */
static inline int reads_into_adapter(const bam_record *r, const read_facts *facts) {
    if (r->flag & BAM_UNMAPPED) return holds_an_adapter(r);
    if (has_mate_on_contig(r) && r->template_length && orientation(r, facts) == FR &&
        insert_size(r) < facts->span + facts->clipped_3_prime)
        return 1;
    return facts->clipped_3_prime >= LEAST_CLIP && holds_an_adapter(r);
}

/* A quality of 255 stands for none. Bytes are summed, so that compilers use whole vectors. */
static inline int64_t q30_bases(const bam_record *r) {
    const int8_t *qualities = (const int8_t *)bam_qualities(r);
    int64_t total = 0;
    for (int64_t start = 0; start < r->length; start += 240) {
        uint8_t count = 0;
        for (int64_t i = start; i < least(start + 240, r->length); i++) count += qualities[i] >= 30;
        total += count;
    }
    return total;
}

static inline void count_chimera(read_totals *t, const bam_record *r, const read_facts *facts) {
    int chimeric = facts->is_split, judged = r->mapq >= QC_GOOD;
    if (has_mapped_mate(r)) {
        judged = facts->mate_mapq < 0 || (judged && facts->mate_mapq >= QC_GOOD);
        chimeric |= r->mate_contig != r->contig || insert_size(r) > CHIMERIC_DISTANCE ||
                    orientation(r, facts) != FR;
    }
    t->judged_for_chimeras += judged;
    t->chimeras += judged && chimeric;
}

static inline void count_insert(read_figures *f, const bam_record *r, const read_facts *facts) {
    if (r->flag & (BAM_FIRST | BAM_DUPLICATE) || !has_mate_on_contig(r) || !r->template_length)
        return;
    int kind = orientation(r, facts);
    f->inserts[kind][least(insert_size(r), QC_MAX_INSERT)]++;
    f->largest_insert[kind] = most(f->largest_insert[kind], insert_size(r));
}

void count_read(read_figures *f, const bam_record *r, const read_facts *facts, int q20) {
    int category = r->flag & BAM_PAIRED ? !(r->flag & BAM_FIRST) : 2;
    read_totals *t = f->totals + category;
    t->reads++;
    t->bases += r->length;
    t->q30_bases += q30_bases(r);
    t->with_adapter += reads_into_adapter(r, facts);
    f->lengths[category][least(r->length, QC_MAX_LENGTH)]++;
    if (r->flag & BAM_UNMAPPED) return;

    int64_t mismatches = most(facts->edits - facts->inserted - facts->deleted, 0);
    t->mapped++;
    t->forward += !(r->flag & BAM_REVERSE);
    t->improper += (r->flag & (BAM_PAIRED | BAM_PROPER_PAIR)) == BAM_PAIRED;
    t->with_mapped_mate += has_mapped_mate(r);
    t->aligned_bases += facts->aligned;
    t->inserted_bases += facts->inserted;
    t->indels += facts->indels;
    t->edits += most(facts->edits, 0);
    t->mismatches += mismatches;
    t->without_edits += facts->edits < 0;
    t->hard_clipped += facts->hard_clipped;
    t->soft_clipped += facts->soft_clipped;
    t->clipped_3_prime += facts->clipped_3_prime;
    t->reads_clipped_3_prime += facts->clipped_3_prime > 0;
    if (r->mapq >= QC_GOOD) {
        t->good_reads++;
        t->good_bases += facts->aligned;
        t->good_q20_bases += q20;
        t->good_mismatches += mismatches;
    }
    f->mismatches[category][r->mapq >= QC_GOOD ? least(mismatches, QC_MAX_MISMATCHES) : 0]++;
    count_chimera(t, r, facts);
    count_insert(f, r, facts);
}
