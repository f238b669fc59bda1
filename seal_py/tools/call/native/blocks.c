/* Joining positions into a gVCF's blocks, by bands of GQ. */
#include "output.h"

static inline int band_of(const output *out, int quality) {
    return out->options.bands[lesser(quality, HIGHEST_GQ)];
}

static inline bool is_open(const reference_block *b) { return b->end > b->start; }

static int median_depth(const reference_block *b) {
    int64_t count = b->end - b->start, seen = 0;
    int below = 0; /* depths below each of the two middle ones */
    for (const uint32_t *bases = b->depths + b->least_depth; seen < count / 2 + 1;)
        for (int i = 0; i < DEPTH_STEP; i++) {
            seen += *bases++;
            below += (seen < (count + 1) / 2) + (seen < count / 2 + 1);
        }
    return b->least_depth + (below + 1) / 2;
}

char *put_block(char *at, const reference_block *b) {
    at = PUT(at, ".\t");
    *at++ = b->base;
    at = put_number(PUT(at, "\t<NON_REF>\t.\t.\tEND="), position_of(b->end));
    at = PUT(at, "\tGT:DP:GQ:MIN_DP:PL\t0");
    at = put_number(b->ploidy == 2 ? PUT(at, "/0:") : PUT(at, ":"), median_depth(b));
    at = put_number(PUT(at, ":"), lesser(lesser(b->likelihoods[1], b->likelihoods[b->ploidy]), 99));
    at = put_number(PUT(at, ":"), b->least_depth);
    return put_numbers(PUT(at, ":0,"), b->likelihoods + 1, b->ploidy);
}

void close_block(output *out) {
    reference_block *b = out->open_block;
    if (!is_open(b)) return;
    out->open_block = &out->later_block;
    if (b == &out->first_block && !out->has_lines) return;
    char *at = start_line(&out->lines, out->context, b->start, BLOCK_BYTES);
    end_line(&out->lines, put_block(at, b), b->start, b->end - b->start);
    out->has_lines = true;
    for (int depth = b->least_depth; depth <= b->most_depth; depth += DEPTH_STEP)
        memset(b->depths + depth, 0, DEPTH_STEP * sizeof *b->depths);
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
    int room = 2 * (depth + 1), size = room + DEPTH_STEP;
    b->depths = resize(b->depths, size * sizeof *b->depths);
    memset(b->depths + b->depth_room, 0, (size - b->depth_room) * sizeof *b->depths);
    b->depth_room = room;
}

static inline void add_depth(reference_block *b, int depth, int64_t count) {
    if (depth >= b->depth_room) make_room(b, depth);
    b->depths[depth] += count;
}

/* By the positions from `first` to `end` of those that `found` has. */
static inline void extend(reference_block *b, const confidence_site *sites,
                          const confidences *found, int first, int end) {
    int least = b->least_depth, most = b->most_depth;
    int het = b->likelihoods[1], hom = b->likelihoods[2];
    for (int i = first; i < end; i++) {
        int depth = sites[i].depth;
        add_depth(b, depth, 1);
        least = lesser(least, depth), most = greater(most, depth);
        het = lesser(het, found->het[i]), hom = lesser(hom, found->hom[i]);
    }
    b->end += end - first, b->least_depth = least, b->most_depth = most;
    b->likelihoods[1] = het, b->likelihoods[2] = hom;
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

static void cover_step(output *out, const pile *p, int64_t locus, int count, int ploidy) {
    int64_t position = position_of(locus);
    confidences found;
    find_confidences(p, position, count, ploidy, &found);
    int starts[CONFIDENCE_STEP + 1], bands[CONFIDENCE_STEP], runs = 0;
    for (int i = 0, last = NONE; i < count; i++) {
        int band = band_of(out, lesser(found.het[i], found.hom[i]));
        starts[runs] = i, bands[runs] = band;
        runs += band != last, last = band;
    }
    starts[runs] = count;
    for (int run = 0; run < runs; run++) {
        int first = starts[run];
        if (run || !continues(out->open_block, locus, ploidy, bands[0]))
            open_block(out, locus + first, ploidy, bands[run],
                       out->context->reference[position + first]);
        extend(out->open_block, p->sites + position, &found, first, starts[run + 1]);
    }
}

void cover_with_pile(output *out, const pile *p, int64_t end) {
    span loci;
    for (int ploidy; (ploidy = next_uncovered(out, end, &loci));)
        for (int64_t locus = loci.start; locus < loci.end; locus += CONFIDENCE_STEP)
            cover_step(out, p, locus, lesser(loci.end - locus, CONFIDENCE_STEP), ploidy);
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
        reference_block *b = out->open_block;
        add_depth(b, 0, loci.end - loci.start);
        b->end = loci.end, b->least_depth = b->likelihoods[1] = b->likelihoods[2] = 0;
    }
}
