#include "circle.h"

#include <stdlib.h>

#include "calling/native/mates.h"

enum {
    /* Clipped bases fit the reference if no more than two differ, and one in eight of the rest. */
    FREE_MISMATCHES = 2, BASES_PER_MISMATCH = 8,
};

/* The number of the operation at one end, which may be a soft clip inside a hard one. */
static int end_operation(const bam_record *r, int side) {
    int outer = side ? r->cigar_count - 1 : 0;
    bool is_hard = r->cigar_count > 1 && cigar_kind(bam_cigar(r)[outer]) == CIGAR_HARD_CLIP;
    return outer + is_hard * (side ? -1 : 1);
}

static int64_t length_if(uint32_t op, int kind) {
    return cigar_kind(op) == kind ? cigar_length(op) : 0;
}

static int64_t soft_clip(const bam_record *r, int side) {
    return length_if(bam_cigar(r)[end_operation(r, side)], CIGAR_SOFT_CLIP);
}

static bool is_clipped_over_origin(const circle *c, const bam_record *r, int side) {
    int64_t clipped = soft_clip(r, side) +
                      length_if(bam_cigar(r)[side ? r->cigar_count - 1 : 0], CIGAR_HARD_CLIP);
    return clipped && (side ? r->position + bam_reference_span(r) + clipped > c->length
                            : clipped > r->position);
}

static bool fits(const circle *c, const bam_record *r, int64_t index, int64_t count,
                 int64_t position) {
    if (index < 0 || index + count > r->length) return false;
    if (position < -c->lead || position + count > c->length + c->lead) return false;
    int mismatches = 0;
    for (int64_t i = index; i < index + count; i++)
        mismatches += (bam_bases(r)[i / 2] >> (i % 2 ? 0 : 4) & 15) !=
                      c->bases[c->lead + position + i - index];
    return mismatches <= FREE_MISMATCHES + count / BASES_PER_MISMATCH;
}

static void align_clip(const circle *c, bam_record *r, int side) {
    int64_t count = soft_clip(r, side);
    int64_t position = side ? r->position + bam_reference_span(r) : r->position - count;
    if (!count || !is_clipped_over_origin(c, r, side)) return;
    if (!fits(c, r, side ? r->length - count : 0, count, position)) return;
    bam_cigar(r)[end_operation(r, side)] = count << 4 | CIGAR_MATCH;
    if (!side) r->position = position;
}

/* The mate's own clips are not known, so the fragment is taken to reach over both reads. */
static void follow_mate(const circle *c, bam_record *r, bool has_grown) {
    int64_t ahead = (int64_t)r->mate_position - r->position;
    bool is_across = 2 * llabs(ahead) > c->length;
    if (is_across) r->mate_position -= ahead > 0 ? c->length : -c->length;
    if (!is_across && !has_grown) return;
    int64_t end = r->position + bam_reference_span(r);
    if (r->flag & BAM_REVERSE) {
        r->mate_position = lesser(r->mate_position, r->position);
        r->template_length = r->mate_position - end;
    } else {
        r->template_length = greater((int64_t)r->mate_position + r->length, end) - r->position;
    }
}

static void shift(bam_record *r, bool has_mate, int64_t bases) {
    r->position += bases;
    if (has_mate) r->mate_position = greater(r->mate_position + bases, 0);
}

int64_t unroll_records(const circle *c, const uint8_t *records, const int64_t *offsets,
                       int64_t count, uint8_t *unrolled, int64_t *ends) {
    int64_t written = *ends = 0;
    for (int64_t row = 0; row < count; row++) {
        const bam_record *given = (const bam_record *)(records + offsets[row]);
        if (given->contig != c->contig || given->flag & BAM_UNMAPPED || !given->cigar_count ||
            given->position < 0 || given->position >= c->length)
            continue;
        bool is_over = is_clipped_over_origin(c, given, 0) || is_clipped_over_origin(c, given, 1);
        if (is_over && given->flag & BAM_SUPPLEMENTARY) continue;
        size_t bytes = offsets[row + 1] - offsets[row];
        bam_record *r = memcpy(unrolled + ends[written], given, bytes);
        bool has_mate = has_mapped_mate(r) && r->mate_contig == r->contig &&
                        r->mate_position < c->length;
        align_clip(c, r, 1), align_clip(c, r, 0);
        if (has_mate) follow_mate(c, r, is_over);
        shift(r, has_mate, c->lead);
        ends[written + 1] = ends[written] + bytes, written++;
        int64_t turn = r->position >= c->length ? -c->length : c->length;
        if (r->position + turn + bam_reference_span(r) > c->length + 2 * c->lead) continue;
        shift(memcpy(unrolled + ends[written], r, bytes), has_mate, turn);
        ends[written + 1] = ends[written] + bytes, written++;
    }
    return written;
}
