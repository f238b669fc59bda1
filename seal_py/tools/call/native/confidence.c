#include "confidence.h"

enum { IGNORED_QUALITY = 6 /* or less */, DELETION_QUALITY = 30, LEAST_READ_LENGTH = 10 };

/* A read with one base for each position: none for insertions, and quality 0 for deletions. */
typedef struct {
    const uint8_t *bases, *qualities, *reference;
    int length;
    span evidence; /* its positions that are not primer */
    int penalty; /* the sum of its mismatches' qualities */
    int last_mismatch;
} flat_read;

static base_weight weight_of(double agrees, double differs, int quality) {
    return (base_weight){phred_of((agrees + differs) / 2 / agrees) - PLAIN_HET,
                         phred_of(differs / agrees) - PLAIN_HOM - quality};
}

void fill_base_weights(base_weight weights[2][256]) {
    for (int quality = 1; quality < 256; quality++) {
        double error = (float)probability_of(quality);
        weights[0][quality] = weight_of(1 - error, error / 3, quality);
        weights[1][quality] = weight_of(error / 3, 1 - error, quality);
    }
}

pile pile_over(arena *arena, span positions, base_weight weights[2][256]) {
    int count = positions.end - positions.start + 2;
    int64_t before = positions.start - 1;
    return (pile){TAKE_ZEROS(arena, confidence_site, count) - before,
                  TAKE_ZEROS(arena, uint32_t, count) - before, positions.start, weights};
}

static bool is_mismatch(uint8_t a, uint8_t b) { return !(a & b); }

static void add_qualities(pile *p, const context *cx, const short_read *read, block b, span part) {
    const uint8_t *qualities = read->qualities + b.index + (part.start - b.position);
    uint32_t *sums = p->quality_sums + part.start;
    int length = part.end - part.start;
    if (read->copies == 1) cx->kernels->add_qualities(qualities, length, sums);
    else for (int i = 0; i < length; i++) sums[i] += read->copies * qualities[i];
}

static void add_weight(confidence_site *site, base_weight weight, int copies) {
    site->weight.het += copies * weight.het, site->weight.hom += copies * weight.hom;
}

static void add_block(pile *p, const context *cx, const short_read *read, block b,
                      flat_read *flat) {
    const uint8_t *bases = read->path.bases + b.index, *qualities = read->qualities + b.index;
    const uint8_t *reference = cx->reference + b.position;
    uint64_t marks[MARK_WORDS];
    cx->kernels->mark_doubtful(bases, reference, qualities, PLAIN_QUALITY, b.length, marks);
    span part = common_span(block_span(b), flat->evidence);
    if (part.start < part.end) add_qualities(p, cx, read, b, part);
    FOR_MARKS(i, marks, b.length) {
        int64_t position = b.position + i;
        confidence_site *site = &p->sites[position];
        if (is_mismatch(bases[i], reference[i]) && qualities[i]) {
            flat->penalty += qualities[i];
            flat->last_mismatch = position - read->path.span.start;
        }
        if (position < part.start || position >= part.end) continue;
        if (qualities[i] <= IGNORED_QUALITY) {
            site[0].depth -= read->copies, site[1].depth += read->copies;
            p->quality_sums[position] -= read->copies * qualities[i];
        } else {
            add_weight(site, p->weights[bases[i] != reference[i]][qualities[i]], read->copies);
        }
    }
}

static void add_deletion(pile *p, gap g, span evidence, int copies) {
    span deleted = common_span((span){g.position, g.position + g.deleted}, evidence);
    for (int64_t at = deleted.start; at < deleted.end; at++) {
        add_weight(&p->sites[at], p->weights[1][DELETION_QUALITY], copies);
        p->quality_sums[at] += copies * DELETION_QUALITY;
    }
}

/* The lowest index from which the rest of the read fits the reference as well with an indel of
 * `shift` bases there (a deletion if positive) as it does without. */
static int first_doubted(const flat_read *read, int shift) {
    int inserted = greater(-shift, 0), deleted = greater(shift, 0), lowest = read->length;
    int with = 0, without = 0;
    for (int i = read->length - 1; i >= read->length - inserted; i--)
        without += is_mismatch(read->bases[i], read->reference[i]) * read->qualities[i];
    for (int i = read->length - 1 - inserted; i >= 0; i--) {
        with += is_mismatch(read->bases[i + inserted], read->reference[i + deleted]) *
                read->qualities[i + inserted];
        if (with > read->penalty) break;
        without += is_mismatch(read->bases[i], read->reference[i]) * read->qualities[i];
        if (with <= without) lowest = i;
    }
    return lowest;
}

/* The same for all shifts at once, if the read has no mismatch where they are compared. */
static int first_doubted_if_clean(const context *cx, const flat_read *read) {
    /* A bit for each shift, from the longest insertion to the longest deletion. */
    uint32_t fitting = ((1u << (2 * MAX_SHIFT + 1)) - 1) & ~(1u << MAX_SHIFT);
    int lowest = read->length;
    for (int i = read->length - 1; i >= 0; i--) {
        if (read->qualities[i] && read->bases[i] != UNKNOWN_BASE)
            fitting &= cx->kernels->find_base(read->reference + i - MAX_SHIFT, read->bases[i]);
        if (!fitting) break;
        lowest = lesser(lowest, i - greater(MAX_SHIFT - __builtin_ctz(fitting), 0));
    }
    return greater(lowest, 0);
}

/* How many of a read's first positions it rules out an indel at. */
static int informative_length(const context *cx, const flat_read *read) {
    /* An indel won't explain a mismatch that lies so many bases before the doubted ones. */
    enum { CLEAN_BASES = 12 };
    int limit = read->length - MAX_SHIFT;
    if (limit <= 0) return 0;
    int length = lesser(first_doubted_if_clean(cx, read), limit);
    if (!read->penalty || read->last_mismatch < length - CLEAN_BASES) return length;
    for (int size = 1; size <= MAX_SHIFT; size++)
        limit = lesser(limit, lesser(first_doubted(read, size), first_doubted(read, -size)));
    return limit;
}

static void flatten(const short_read *read, uint8_t *bases, uint8_t *qualities, flat_read *flat) {
    flat->bases = memset(bases, UNKNOWN_BASE, flat->length);
    flat->qualities = memset(qualities, 0, flat->length);
    FOR_BLOCKS(b, &read->path) {
        memcpy(bases + (b.position - read->path.span.start), read->path.bases + b.index, b.length);
        memcpy(qualities + (b.position - read->path.span.start), read->qualities + b.index,
               b.length);
    }
}

void pile_add(pile *p, const context *cx, const short_read *read) {
    const alignment *path = &read->path;
    if (path->length < LEAST_READ_LENGTH) return;
    uint8_t bases[2 * MAX_READ_SPAN], qualities[2 * MAX_READ_SPAN];
    flat_read flat = {path->bases, read->qualities, cx->reference + path->span.start,
                      path->span.end - path->span.start, evidence_span(read)};
    if (flat.evidence.start >= flat.evidence.end) return;
    int copies = read->copies;
    p->sites[flat.evidence.start].depth += copies, p->sites[flat.evidence.end].depth -= copies;
    FOR_BLOCKS(b, path) add_block(p, cx, read, b, &flat);
    for (int i = 0; i < path->gap_count; i++) add_deletion(p, path->gaps[i], flat.evidence, copies);
    if (path->gap_count) flatten(read, bases, qualities, &flat);
    int64_t end =
        path->span.start + lesser(informative_length(cx, &flat), path->length - MAX_SHIFT + 1);
    FOR_BLOCKS(b, path) {
        int64_t stop = lesser(end, b.position + b.length - (b.number < path->gap_count));
        span part = common_span((span){b.position, stop}, flat.evidence);
        if (part.start >= part.end) continue;
        p->sites[part.start].informative += copies, p->sites[part.end].informative -= copies;
    }
}

void pile_settle(pile *p, int64_t position) {
    int32_t depth = p->sites[p->settled - 1].depth,
            informative = p->sites[p->settled - 1].informative;
    for (confidence_site *site = p->sites + p->settled; site < p->sites + position; site++)
        site->depth = depth += site->depth, site->informative = informative += site->informative;
    p->settled = greater(p->settled, position);
}
