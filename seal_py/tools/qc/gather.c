#include "tools/qc/gather.h"

#include "core/vectors.h"

/* Bases. Picard counts a read within this distance of a bait as near it. */
enum { NEAR_BAIT = 250 };
enum { REACH_WORDS = DEPTH_REACH / 64 };
/* Enough for nearly any read, and few enough to be cleared without a call. */
enum { USUAL_WORDS = 12 };

/* A run of aligned bases: where it lies, and where it starts in the read. */
typedef struct {
    const bam_cigar_op *op, *last_op;
    int64_t start, end, offset, next_offset;
} block;

static inline block blocks_of(const bam_record *r, int64_t locus) {
    return (block){bam_cigar(r), bam_cigar(r) + r->cigar_count, locus, locus, 0, 0};
}

static inline int next_block(block *b) {
    while (b->op < b->last_op) {
        uint32_t op = *b->op++;
        b->start = b->end, b->offset = b->next_offset;
        b->end += cigar_uses_reference(op) ? cigar_length(op) : 0;
        b->next_offset += cigar_uses_read(op) ? cigar_length(op) : 0;
        if (cigar_uses_reference(op) && cigar_uses_read(op)) return 1;
    }
    return 0;
}

/* A bit for each of 16 qualities, set if it is good. */
static inline uint64_t good_of_sixteen(const uint8_t *qualities) {
    return bits_of((vector_at(qualities) | 0x80) - QC_GOOD);
}

/* The same for 1 to 64. It may read the 15 bytes before them, which a record always has. */
static inline uint64_t good_bits(const uint8_t *qualities, int count) {
    uint64_t bits = 0;
    for (int i = 0; i + 16 <= count; i += 16) bits |= good_of_sixteen(qualities + i) << i;
    int rest = count & 15;
    if (rest) bits |= good_of_sixteen(qualities + count - 16) >> (16 - rest) << (count - rest);
    return bits;
}

/* A bit for each locus from the read's start on at which it has a good base. */
typedef struct {
    int words, count;
    uint64_t bits[REACH_WORDS + OVERLAP_WORDS + 1];
} good_bases;

static inline void find_good_bases(good_bases *good, const bam_record *r, int64_t span) {
    good->words = (least(span, DEPTH_REACH) + 63) / 64;
    good->count = 0;
#pragma GCC unroll 6
    for (int i = 0; i < USUAL_WORDS / 2; i++) ((byte_vector *)good->bits)[i] = (byte_vector){0};
    for (int i = USUAL_WORDS; i <= good->words + OVERLAP_WORDS; i++) good->bits[i] = 0;
    for (block b = blocks_of(r, 0); next_block(&b);) {
        int64_t length = least(b.end - b.start, r->length - b.offset);
        for (int64_t i = 0; i < length; i += 64) {
            uint64_t bits = good_bits(bam_qualities(r) + b.offset + i, least(length - i, 64));
            good->count += count_bits(bits);
            int64_t at = b.start + i;
            if (at >= 64 * good->words) continue;
            good->bits[at / 64] |= bits << at % 64;
            good->bits[at / 64 + 1] |= bits >> 1 >> (63 - at % 64);
        }
    }
}

static inline uint64_t pair_key(const bam_record *r) {
    uint64_t key = locus_of(r->contig, (int64_t)r->position + r->mate_position);
    for (int i = 0; i < r->name_size; i += 8) {
        uint64_t word;
        int start = least(i, r->name_size - 8); /* The last word ends with the name. */
        memcpy(&word, bam_name(r) + start, 8);
        word >>= 8 * (i - start);
        key = (key ^ key >> 32 ^ word) * 0x9e3779b97f4a7c15;
    }
    return key | 2;
}

static inline int share_overlap(qc_state *s, const bam_record *r, int64_t locus,
                                const read_facts *facts, const good_bases *good) {
    int64_t gap = (int64_t)r->mate_position - r->position;
    if (r->flag & BAM_SUPPLEMENTARY || r->mate_contig != r->contig) return 0;
    if (gap >= least(facts->span, DEPTH_REACH) || gap <= -DEPTH_REACH) return 0;
    int64_t skip = most(gap, 0);
    waiting_mate read = {.key = pair_key(r), .start = locus + skip, .mate_locus = locus + gap};
    const uint64_t *bits = good->bits + skip / 64;
    for (int i = 0; i < OVERLAP_WORDS; i++)
        read.good[i] = bits[i] >> skip % 64 | bits[i + 1] << 1 << (63 - skip % 64);
    int may_wait = gap >= 0 || read.mate_locus <= s->mates.first;
    int64_t shared = mates_meet(&s->mates, &read, may_wait, &s->strict);
    s->totals.overlap += shared;
    return shared < 0 ? QC_NO_MEMORY : 0;
}

static inline int cover_genome(qc_state *s, const bam_record *r, int64_t locus,
                               const read_facts *facts, good_bases *good) {
    qc_totals *t = &s->totals;
    if (r->mapq < QC_GOOD) t->low_mapq += facts->aligned;
    else if (r->flag & BAM_DUPLICATE) t->duplicate += facts->aligned;
    else if (!has_mapped_mate(r)) t->unpaired += facts->aligned;
    else {
        t->low_quality += facts->aligned - good->count;
        good->bits[good->words] = 0;
        depth_cover_bits(&s->strict, locus, good->bits, good->words, 1);
        return share_overlap(s, r, locus, facts, good);
    }
    return 0;
}

/* Of two mates, the one that starts first is cut where the other starts.
 * Returns how many aligned bases it keeps. */
static inline int64_t clip_overlap(qc_state *s, const bam_record *r, const read_facts *facts,
                                   good_bases *good) {
    int64_t gap = (int64_t)r->mate_position - r->position, kept = 0, inserted = 0;
    if (!has_mate_on_contig(r) || gap < !!(r->flag & BAM_FIRST) || gap >= facts->span)
        return facts->aligned;
    for (block b = blocks_of(r, 0), last = b; next_block(&b); last = b) {
        kept += most(least(b.end, gap) - b.start, 0);
        if (last.end > gap) inserted += b.offset - last.next_offset;
    }
    s->totals.overlap += facts->aligned - kept + inserted;
    good->count = 0;
    for (int i = 0; i < good->words; i++, gap -= 64) {
        if (gap < 64) good->bits[i] &= (1ull << most(gap, 0)) - 1;
        good->count += count_bits(good->bits[i]);
    }
    return kept;
}

static inline void cover_targets(qc_state *s, const bam_record *r, int64_t locus,
                                 const read_facts *facts, good_bases *good) {
    qc_totals *t = &s->totals;
    if (s->target->start < locus + facts->span + NEAR_BAIT) {
        int64_t on_bait = 0;
        for (block b = blocks_of(r, locus); next_block(&b);)
            for (const interval *each = s->target; each->start < b.end; each++)
                on_bait += most(least(b.end, each->end) - most(b.start, each->start), 0);
        t->on_bait += on_bait;
        t->near_bait += facts->aligned - on_bait;
    }
    if (r->flag & BAM_DUPLICATE) t->duplicate += facts->aligned;
    else if (r->mapq < QC_GOOD) t->low_mapq += facts->aligned;
    else {
        int64_t kept = clip_overlap(s, r, facts, good);
        t->low_quality += kept - good->count;
        t->good += good->count;
        depth_cover_bits(&s->strict, locus, good->bits, good->words, 1);
    }
}

static int group_of(const qc_state *s, const char *id) {
    const char *each = s->groups;
    for (int group = 0; id && group < s->group_count; group++, each += strlen(each) + 1)
        if (!strcmp(each, id)) return group;
    return s->group_count;
}

static inline void count_alleles(qc_state *s, const bam_record *r, const read_facts *facts,
                                 const block *b, int64_t start, int64_t end) {
    for (const qc_site *site = s->site; site->locus < end; site++) {
        int64_t at = b->offset + site->locus - b->start;
        if (site->locus < start || at >= r->length || bam_qualities(r)[at] < QC_GOOD) continue;
        int base = bam_bases(r)[at / 2] >> (at & 1 ? 0 : 4) & 15;
        if (base == 15) continue;
        int allele = base == site->reference || !base ? 0 : base == site->alternative ? 1 : 2;
        int64_t row = (site - s->site) * (s->group_count + 1) + group_of(s, facts->read_group);
        s->alleles[row * QC_ALLELES + allele]++;
    }
}

/* Where mates overlap they have read one molecule, so the forward one leaves that part out. */
static inline void cover_plainly(qc_state *s, const bam_record *r, int64_t locus,
                                 const read_facts *facts) {
    int64_t mate_start = locus, mate_end = locus, limit = locus + DEPTH_REACH;
    if ((r->flag & (BAM_REVERSE | BAM_MATE_REVERSE | BAM_SUPPLEMENTARY)) == BAM_MATE_REVERSE &&
        has_mate_on_contig(r) && r->template_length > 0) {
        mate_end = locus + r->template_length;
        mate_start = least(locus + r->mate_position - r->position, mate_end);
    }
    int has_sites = s->site->locus < locus + facts->span && r->mapq >= QC_GOOD &&
                    !(r->flag & BAM_SUPPLEMENTARY);
    for (block b = blocks_of(r, locus); next_block(&b);) {
        int64_t end = least(b.end, limit);
        interval parts[2] = {{b.start, least(end, mate_start)}, {most(b.start, mate_end), end}};
        for (interval *part = parts; part < parts + 2; part++) {
            depth_cover(&s->plain, part->start, part->end);
            if (has_sites) count_alleles(s, r, facts, &b, part->start, part->end);
        }
    }
}

static inline void count_gc(qc_state *s, const bam_record *r, const read_facts *facts) {
    if (r->contig >= s->contig_count) return;
    const int64_t *tiles = s->contig_tiles + 2 * r->contig;
    int64_t tile = (r->position + facts->span / 2) / GC_TILE;
    if (tile >= tiles[1] - tiles[0]) return;
    int64_t middle = locus_of(r->contig, tile * GC_TILE + GC_TILE / 2);
    if (first_ending_after(s->territory, middle)->start <= middle)
        s->reads_by_gc[s->tiles[tiles[0] + tile]]++;
}

void qc_count_tiles(const qc_state *s, int64_t *counts) {
    for (const interval *each = s->territory; contig_of(each->start) < s->contig_count; each++) {
        const int64_t *tiles = s->contig_tiles + 2 * contig_of(each->start);
        int64_t first = (position_of(each->start) + GC_TILE / 2 - 1) / GC_TILE;
        int64_t end = (position_of(each->end) + GC_TILE / 2 - 1) / GC_TILE;
        for (int64_t tile = tiles[0] + first; tile < least(tiles[0] + end, tiles[1]); tile++)
            counts[s->tiles[tile]]++;
    }
}

static inline void count_mapping(qc_state *s, const bam_record *r, int64_t locus, int64_t span) {
    qc_totals *t = &s->totals;
    t->mapq_20 += r->mapq >= 20;
    if (has_mapped_mate(r) && r->mate_contig != r->contig) {
        t->mate_on_other_contig++;
        t->mate_on_other_contig_mapq_5 += r->mapq >= 5;
    }
    t->on_target += first_ending_after(s->target, locus)->start < locus + span;
}

static inline void move_to(qc_state *s, int64_t locus) {
    if (!s->has_begun) {
        s->has_begun = 1;
        s->mates.first = locus;
        depth_open_range(&s->plain, locus);
        depth_open_range(&s->strict, locus);
    }
    s->mates.latest = locus;
    depth_advance(&s->plain, locus);
    depth_advance(&s->strict, locus);
    s->target = first_ending_after(s->target, locus - NEAR_BAIT);
    s->territory = first_ending_after(s->territory, locus - GC_TILE);
    for (; s->site->locus < locus; s->site++) s->alleles += (s->group_count + 1) * QC_ALLELES;
}

static inline int add_record(qc_state *s, const bam_record *r) {
    s->flags[r->flag & (QC_FLAG_VALUES - 1)]++;
    if (r->flag & BAM_SECONDARY) return 0;
    int primary = !(r->flag & BAM_SUPPLEMENTARY), passed = !(r->flag & BAM_QC_FAIL);
    read_facts facts = facts_of(r);
    if (primary) s->totals.bases += r->length;
    if (r->flag & BAM_UNMAPPED || r->contig < 0 || r->position < 0) {
        if (primary && passed) count_read(&s->reads, r, &facts, 0);
        return 0;
    }
    int64_t locus = locus_of(r->contig, r->position);
    if (locus < s->mates.latest) return QC_UNSORTED;
    move_to(s, locus);
    if (primary) count_mapping(s, r, locus, facts.span);
    if (!passed) return 0;

    good_bases good;
    find_good_bases(&good, r, facts.span);
    s->totals.aligned += facts.aligned;
    if (primary) count_read(&s->reads, r, &facts, good.count);
    if (!(r->flag & BAM_DUPLICATE)) {
        cover_plainly(s, r, locus, &facts);
        if (primary) count_gc(s, r, &facts);
    }
    if (!s->has_targets) return cover_genome(s, r, locus, &facts, &good);
    cover_targets(s, r, locus, &facts, &good);
    return 0;
}

int qc_add(qc_state *s, const uint8_t *records, const int64_t *offsets, int64_t count) {
    int status = 0;
    for (int64_t i = 0; i < count && !status; i++) {
        bam_prefetch(records, offsets, i, count);
        status = add_record(s, (const bam_record *)(records + offsets[i]));
    }
    return status;
}
