/* Writes a template's pieces as BAM records. */
#include "formats/consensus_tags.h"
#include "search.h"

enum {
    MAX_OPS = MAX_CIGAR + 2,
    MAX_OP_TEXT = 5,
    CHUNK = 16, /* bytes that are copied at once */
    MAX_NUMBERS_TEXT = 32, /* of an SA or XA entry, apart from its name and CIGAR */
    FIXED_RECORD_BYTES = 128,
};

/* What a piece's own record and the records that mention it need. */
typedef struct {
    const piece *piece;
    int32_t contig, position;
    int edits, score, op_count;
    uint32_t ops[MAX_OPS]; /* with soft clips */
    int md_length;
    uint8_t md[3 * MAX_READ + 2 * 256];
} description;

static uint8_t *put_bytes(uint8_t *to, const void *from, size_t size) {
    return (uint8_t *)memcpy(to, from, size) + size;
}

/* For short text with room after it, both here and there. */
static inline uint8_t *put_text(uint8_t *to, const uint8_t *from, int size) {
    memcpy(to, from, CHUNK);
    return size <= CHUNK ? to + size : put_bytes(to, from, size);
}

static inline uint8_t *put_decimal(uint8_t *to, uint32_t value) {
    if (value < 1000) { /* Nearly all are, and no branch could guess their lengths. */
        int unused = (value < 100) + (value < 10);
        uint32_t text = value / 100 | value / 10 % 10 << 8 | value % 10 << 16 | 0x303030;
        text >>= 8 * unused;
        return put_bytes(to, &text, sizeof text) - 1 - unused;
    }
    int digits = 1;
    for (uint32_t rest = value; rest >= 10; rest /= 10) digits++;
    for (int i = digits; i--; value /= 10) to[i] = '0' + value % 10;
    return to + digits;
}

static inline uint8_t *put_number_tag(uint8_t *to, const char name[2], int value) {
    uint8_t tag[5] = {name[0], name[1], value > UINT8_MAX ? 'S' : 'C', value, value >> 8};
    return put_bytes(to, tag, sizeof tag) - (value <= UINT8_MAX);
}

static uint8_t *put_cigar_text(uint8_t *to, const description *d) {
    for (int i = 0; i < d->op_count; i++) {
        to = put_decimal(to, cigar_length(d->ops[i]));
        *to++ = "MIDNS"[cigar_kind(d->ops[i])];
    }
    return to;
}

static uint8_t letter_at(const genome *genome, int64_t position, bool may_be_ambiguous) {
    const stretch *run = may_be_ambiguous ? stretch_from(&genome->ambiguous, position) : NULL;
    return run && run->start <= position ? run->label : "ACGT"[base_at(genome->packed, position)];
}

static uint64_t ambiguous_bases(const genome *genome, int64_t position, int count) {
    uint64_t bits = 0;
    int64_t end = position + min_int(count, BASES_PER_WORD);
    for (const stretch *run = stretch_from(&genome->ambiguous, position); run->start < end; run++)
        bits |= first_bases(min_int64(run->end, end) - position) &
                ~first_bases(max_int64(run->start - position, 0));
    return bits & EACH_BASE;
}

/* Works out MD, NM and AS. As in samtools calmd, an ambiguous base never matches. */
static void compare_with_genome(search *s, const hit *h, description *d) {
    const query *q = s->reads[h->mate];
    const stretch *run = recall_stretch(&s->genome->ambiguous, s->last_runs, h->start);
    bool ambiguous = run->start < h->end;
    if (h->score == q->length && !ambiguous) {
        d->edits = 0, d->score = h->score, d->md_length = put_decimal(d->md, q->length) - d->md;
        return;
    }
    int64_t position = h->start;
    int offset = 0, matched = 0;
    uint8_t *md = d->md;
    d->edits = d->score = 0;
    for (const uint32_t *op = d->ops; op < d->ops + d->op_count; op++) {
        int length = cigar_length(*op), kind = cigar_kind(*op);
        if (kind == CIGAR_MATCH) {
            int after_mismatch = 0;
            for (int from = 0; from < length; from += BASES_PER_WORD) {
                uint64_t bits = mismatches_at(q, h->reverse, offset + from, s->genome,
                                              position + from, length - from);
                if (ambiguous) bits |= ambiguous_bases(s->genome, position + from, length - from);
                for (; bits; bits &= bits - 1) {
                    int i = from + __builtin_ctzll(bits) / 2;
                    md = put_decimal(md, matched + i - after_mismatch);
                    *md++ = letter_at(s->genome, position + i, ambiguous);
                    matched = 0, after_mismatch = i + 1;
                    d->edits++, d->score -= substitution_cost(q->codes[h->reverse][offset + i]);
                }
            }
            matched += length - after_mismatch, d->score += length;
        } else if (kind != CIGAR_SOFT_CLIP) {
            d->edits += length, d->score -= GAP_OPEN_COST + length;
        }
        if (kind == CIGAR_DELETION) {
            md = put_decimal(md, matched), matched = 0;
            *md++ = '^';
            for (int i = 0; i < length; i++) *md++ = letter_at(s->genome, position + i, ambiguous);
        }
        if (cigar_uses_read(*op)) offset += length;
        if (cigar_uses_reference(*op)) position += length;
    }
    d->md_length = put_decimal(md, matched) - d->md;
}

static int contig_of(const search *s, const hit *h) { return h->contig - s->genome->contigs.items; }

static void describe(search *s, const hit *h, description *d) {
    int after = s->reads[h->mate]->length - h->read_end;
    d->op_count = 0;
    d->contig = contig_of(s, h), d->position = h->start - h->contig->start;
    if (h->read_start) d->ops[d->op_count++] = cigar_op(CIGAR_SOFT_CLIP, h->read_start);
    if (!h->cigar) d->ops[d->op_count++] = cigar_op(CIGAR_MATCH, h->read_end - h->read_start);
    for (int i = 0; i < h->cigar_count; i++) d->ops[d->op_count++] = h->cigar[i];
    if (after) d->ops[d->op_count++] = cigar_op(CIGAR_SOFT_CLIP, after);
    compare_with_genome(s, h, d);
}

static uint8_t *put_bases(uint8_t *to, const search *s, const uint8_t *codes, span part) {
    int count = part.end - part.start, size = (count + 1) / 2;
    /* It writes past the end, where the qualities and tags then go. */
    s->kernels->to_nibbles(codes + part.start, count, to);
    if (count % 2) to[size - 1] = BAM_NIBBLES[codes[part.end - 1]] << 4;
    return to + size;
}

static uint8_t *put_qualities(uint8_t *to, const search *s, const query *q, bool reverse,
                              span part) {
    int first = reverse ? q->length - part.end : part.start, count = part.end - part.start;
    s->kernels->to_phred(q->qualities + first, count, reverse, to);
    return to + count;
}

static uint8_t *put_contig_name(uint8_t *to, const search *s, const description *d) {
    const int64_t *name = s->genome->name_offsets + d->contig;
    return put_bytes(to, s->genome->names + name[0], name[1] - name[0]);
}

static uint8_t *put_other_places_tag(uint8_t *to, search *s, const piece *p) {
    to = put_bytes(to, "XAZ", 3);
    for (int i = 0; i < p->other_count; i++) {
        description d;
        describe(s, p->others[i], &d);
        to = put_bytes(put_contig_name(to, s, &d), p->others[i]->reverse ? ",-" : ",+", 2);
        to = put_decimal(to, d.position + 1u), *to++ = ',';
        to = put_cigar_text(to, &d), *to++ = ',';
        to = put_decimal(to, d.edits), *to++ = ';';
    }
    *to++ = 0;
    return to;
}

static uint8_t *put_other_pieces_tag(uint8_t *to, const search *s, const description *all,
                                     int count, const description *own) {
    to = put_bytes(to, "SAZ", 3);
    for (const description *d = all; d < all + count; d++) {
        if (d == own) continue;
        to = put_contig_name(to, s, d), *to++ = ',';
        to = put_decimal(to, d->position + 1u);
        to = put_bytes(to, d->piece->hit->reverse ? ",-," : ",+,", 3);
        to = put_cigar_text(to, d), *to++ = ',';
        to = put_decimal(to, d->piece->mapq), *to++ = ',';
        to = put_decimal(to, d->edits), *to++ = ';';
    }
    *to++ = 0;
    return to;
}

/* From this read's 5' end to its mate's, as bwa mem and Picard have it. */
static int32_t template_length(const hit *h, const hit *mate) {
    int64_t own = h->reverse ? h->end - 1 : h->start;
    int64_t other = mate->reverse ? mate->end - 1 : mate->start;
    if (own == other) return (h->reverse == mate->reverse ? h->mate : h->reverse) ? -1 : 1;
    return other - own + (other > own ? 1 : -1);
}

/* One record's context. `own` and `other` (the mate's primary) are NULL if unmapped. */
typedef struct {
    int mate;
    const description *pieces, *own, *other;
} record_source;

static bool is_supplementary(record_source r) { return r.own && r.own != r.pieces; }

static bool is_proper(const search *s) {
    if (!s->piece_counts[0] || !s->piece_counts[1]) return false;
    const hit *a = s->pieces[0][0].hit, *b = s->pieces[1][0].hit;
    return a->contig == b->contig && a->reverse != b->reverse &&
           insert_size(s, a, b) >= max_int(s->inserts.low, 1);
}

static int flag_of(const search *s, record_source r) {
    int flag = !r.own ? BAM_UNMAPPED : r.own->piece->hit->reverse ? BAM_REVERSE : 0;
    if (is_supplementary(r))
        flag |= s->options.split_as_secondary ? BAM_SECONDARY : BAM_SUPPLEMENTARY;
    if (s->reads[r.mate]->failed_qc) flag |= BAM_QC_FAIL;
    if (s->read_count == 1) return flag;
    flag |= BAM_PAIRED | (r.mate ? BAM_SECOND : BAM_FIRST) | (is_proper(s) ? BAM_PROPER_PAIR : 0);
    if (!r.other) return flag | BAM_MATE_UNMAPPED;
    return flag | (r.other->piece->hit->reverse ? BAM_MATE_REVERSE : 0);
}

/* An unmapped read takes its mate's position. */
static bam_record fixed_fields(const search *s, record_source r) {
    const description *here = r.own ? r.own : r.other;
    const description *there = r.other ? r.other : r.own && s->read_count == 2 ? r.pieces : NULL;
    bam_record record = {
        .contig = here ? here->contig : -1, .position = here ? here->position : -1,
        .mate_contig = there ? there->contig : -1, .mate_position = there ? there->position : -1,
        .name_size = s->reads[r.mate]->name_length + 1, .flag = flag_of(s, r),
    };
    const hit *h = r.own ? r.own->piece->hit : NULL;
    record.bin = bam_bin(record.position, record.position + (h ? h->end - h->start : 1));
    if (h) record.mapq = r.own->piece->mapq, record.cigar_count = r.own->op_count;
    if (h && r.other && r.other->contig == r.own->contig)
        record.template_length = template_length(h, r.other->piece->hit);
    return record;
}

static uint8_t *put_alignment_tags(uint8_t *to, search *s, record_source r) {
    if (r.own) {
        to = put_number_tag(to, "NM", r.own->edits);
        to = put_text(put_bytes(to, "MDZ", 3), r.own->md, r.own->md_length), *to++ = 0;
        to = put_number_tag(to, "AS", max_int(r.own->score, 0));
        to = put_number_tag(to, "XS", r.own->piece->rival_score);
        if (r.own->piece->other_count) to = put_other_places_tag(to, s, r.own->piece);
    }
    if (r.other) {
        to = put_cigar_text(put_bytes(to, "MCZ", 3), r.other), *to++ = 0;
        to = put_number_tag(to, "MQ", r.other->piece->mapq);
    }
    int count = s->piece_counts[r.mate];
    return count > 1 ? put_other_pieces_tag(to, s, r.pieces, count, r.own) : to;
}

static void write_record(search *s, record_source r, const char *read_group,
                         int read_group_length, output *out) {
    const query *q = s->reads[r.mate];
    bam_record *record = (bam_record *)(out->data + out->size);
    *record = fixed_fields(s, r);
    bool reverse = record->flag & BAM_REVERSE;
    bool hard_clipped = is_supplementary(r) && !s->options.soft_clip_supplementary &&
                        !is_alt(r.own->piece->hit); /* HLA typers read these records alone. */
    span kept = {0, q->length};
    if (hard_clipped) kept = (span){r.own->piece->hit->read_start, r.own->piece->hit->read_end};
    record->length = kept.end - kept.start;

    uint8_t *to = put_bytes((uint8_t *)bam_name(record), q->name, q->name_length);
    *to++ = 0;
    for (int i = 0; i < record->cigar_count; i++) {
        uint32_t op = r.own->ops[i];
        if (hard_clipped && cigar_kind(op) == CIGAR_SOFT_CLIP)
            op = cigar_op(CIGAR_HARD_CLIP, cigar_length(op));
        to = put_bytes(to, &op, sizeof op);
    }
    to = put_qualities(put_bases(to, s, q->codes[reverse], kept), s, q, reverse, kept);
    /* First, as every later step looks for it. */
    to = put_bytes(put_bytes(to, "RGZ", 3), read_group, read_group_length + 1);
    to = put_alignment_tags(to, s, r);
    if (q->tags_length)
        to = put_read_tags(to, q->tags, q->tags + q->tags_length, q->length, reverse, kept.start,
                           kept.end);
    record->block_size = to - (uint8_t *)record - sizeof record->block_size;
    out->ends[out->count++] = out->size = to - out->data;
}

void write_records(search *s, const char *read_group, int read_group_length, output *out) {
    description pieces[2][MAX_PIECES];
    for (int mate = 0; mate < s->read_count; mate++)
        for (int i = 0; i < s->piece_counts[mate]; i++) {
            pieces[mate][i].piece = &s->pieces[mate][i];
            describe(s, s->pieces[mate][i].hit, &pieces[mate][i]);
        }
    for (int mate = 0; mate < s->read_count; mate++) {
        int count = s->piece_counts[mate];
        record_source r = {mate, pieces[mate], NULL, s->piece_counts[!mate] ? pieces[!mate] : NULL};
        for (int i = 0; i < max_int(count, 1); i++) {
            r.own = count ? &pieces[mate][i] : NULL;
            write_record(s, r, read_group, read_group_length, out);
        }
    }
}

static int64_t most_entry_bytes(const search *s, const hit *h) {
    const int64_t *name = s->genome->name_offsets + contig_of(s, h);
    return name[1] - name[0] + MAX_OPS * MAX_OP_TEXT + MAX_NUMBERS_TEXT;
}

int64_t most_record_bytes(const search *s, int read_group_length) {
    int64_t bytes = 0;
    for (int mate = 0; mate < s->read_count; mate++) {
        const query *q = s->reads[mate];
        int64_t record = FIXED_RECORD_BYTES + q->name_length + 2 * q->length + read_group_length +
                         q->tags_length + sizeof((description *)0)->md +
                         MAX_OPS * (sizeof(uint32_t) + MAX_OP_TEXT);
        for (const piece *p = s->pieces[mate]; p < s->pieces[mate] + s->piece_counts[mate]; p++) {
            record += most_entry_bytes(s, p->hit);
            for (int i = 0; i < p->other_count; i++) bytes += most_entry_bytes(s, p->others[i]);
        }
        bytes += record * max_int(s->piece_counts[mate], 1);
    }
    return bytes;
}
