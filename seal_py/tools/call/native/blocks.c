/* Joining positions into a gVCF's blocks, by bands of GQ. */
#include "output.h"

static inline int band_of(const output *out, int quality) {
    return out->options.bands[lesser(quality, HIGHEST_GQ)];
}

static inline bool is_open(const reference_block *b) { return b->end > b->start; }

static int median_depth(const reference_block *b) {
    int64_t count = b->end - b->start, seen = 0;
    int low = b->least_depth;
    while ((seen += b->depths[low]) < (count + 1) / 2) low++;
    int high = low;
    while (seen < count / 2 + 1) seen += b->depths[++high];
    return (low + high + 1) / 2;
}

char *put_block(char *at, const reference_block *b) {
    at = PUT(at, ".\t");
    *at++ = b->base;
    at = put_number(PUT(at, "\t<NON_REF>\t.\t.\tEND="), position_of(b->end));
    at = PUT(at, "\tGT:DP:GQ:MIN_DP:PL\t0");
    at = put_number(b->ploidy == 2 ? PUT(at, "/0:") : PUT(at, ":"), median_depth(b));
    at = put_number(PUT(at, ":"), lesser(lesser(b->likelihoods[1], b->likelihoods[b->ploidy]), 99));
    at = put_number(PUT(at, ":"), b->least_depth);
    return put_numbers(PUT(at, ":"), b->likelihoods, b->ploidy + 1);
}

void close_block(output *out) {
    reference_block *b = out->open_block;
    if (!is_open(b)) return;
    out->open_block = &out->later_block;
    if (b == &out->first_block && !out->has_lines) return;
    char *at = start_line(&out->lines, out->context, b->start, BLOCK_BYTES);
    end_line(&out->lines, put_block(at, b), b->start, b->end - b->start);
    out->has_lines = true;
    memset(b->depths + b->least_depth, 0, (b->most_depth - b->least_depth + 1) * sizeof *b->depths);
    b->end = b->start;
}

static void open_block(output *out, int64_t locus, int ploidy, int band, uint8_t base) {
    close_block(out);
    reference_block *b = out->open_block;
    b->start = b->end = locus, b->ploidy = ploidy, b->band = band, b->base = letter_of(base);
    b->least_depth = b->likelihoods[1] = b->likelihoods[2] = INT32_MAX, b->most_depth = 0;
}

static inline bool continues(const reference_block *b, int64_t locus, int ploidy, int band) {
    return b->band == band && b->end == locus && b->ploidy == ploidy && is_open(b);
}

static void make_room(reference_block *b, int depth) {
    int room = 2 * (depth + 1);
    b->depths = resize(b->depths, room * sizeof *b->depths);
    memset(b->depths + b->depth_room, 0, (room - b->depth_room) * sizeof *b->depths);
    b->depth_room = room;
}

static inline void extend(reference_block *b, int64_t count, int depth, const int likelihoods[2]) {
    if (depth >= b->depth_room) make_room(b, depth);
    b->end += count, b->depths[depth] += count;
    b->least_depth = lesser(b->least_depth, depth), b->most_depth = greater(b->most_depth, depth);
    b->likelihoods[1] = lesser(b->likelihoods[1], likelihoods[0]);
    b->likelihoods[2] = lesser(b->likelihoods[2], likelihoods[1]);
}

/* The next own and targeted loci before `end` that need a block, and their ploidy; or 0. */
static int next_uncovered(output *out, int64_t end, span *loci) {
    const call_settings *settings = &out->context->settings;
    span wanted =
        common_span((span){out->covered, end}, (span){settings->own_start, settings->own_end});
    const target_row *target = target_after(out->context, wanted.start);
    *loci = target ? common_span(wanted, (span){target->start, target->end}) : (span){0, 0};
    bool is_found = loci->start < loci->end;
    out->covered = greater(out->covered, is_found ? loci->end : end);
    return is_found ? target->ploidy : 0;
}

void cover_with_pile(output *out, const pile *p, int64_t end) {
    span loci;
    for (int ploidy; (ploidy = next_uncovered(out, end, &loci));)
        for (int64_t locus = loci.start; locus < loci.end; locus++) {
            int64_t position = position_of(locus);
            int likelihoods[2];
            confidence_at(p, position, ploidy, likelihoods);
            int band = band_of(out, lesser(likelihoods[0], likelihoods[1]));
            if (!continues(out->open_block, locus, ploidy, band))
                open_block(out, locus, ploidy, band, out->context->reference[position]);
            extend(out->open_block, 1, p->sites[position].depth, likelihoods);
        }
}

void cover_without_reads(output *out, int64_t end) {
    span loci;
    for (int ploidy; (ploidy = next_uncovered(out, end, &loci));) {
        if (!continues(out->open_block, loci.start, ploidy, 0)) {
            int64_t position = position_of(loci.start);
            uint8_t base;
            span first = {position, position + 1};
            decode_reference(out->context, contig_of(loci.start), first, &base);
            open_block(out, loci.start, ploidy, 0, base);
        }
        extend(out->open_block, loci.end - loci.start, 0, (int[]){0, 0});
    }
}
