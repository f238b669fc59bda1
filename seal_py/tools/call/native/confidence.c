#include "confidence.h"

enum { IGNORED_QUALITY = 6 /* or less */, DELETION_QUALITY = 30, LEAST_READ_LENGTH = 10 };

enum { MAX_INFORMATIVE = 40 }; /* reads; more would pass the highest GQ */
#define INDEL_HET 3.0102f
#define INDEL_HOM 45.0f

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

static int cost_at(const flat_read *read, int i) {
    return is_mismatch(read->bases[i], read->reference[i]) * read->qualities[i];
}

/* The lowest index from which the rest of the read fits the reference as well with an indel there
 * as it does without. Each lane has a shift, from the longest insertion to the longest deletion. */
static int first_doubted(const flat_read *read) {
    typedef int16_t lanes __attribute__((vector_size(16), aligned(2), may_alias));
    typedef uint8_t bases __attribute__((vector_size(8), aligned(1), may_alias));
    enum { LANES = 8, VECTORS = 3, NEVER = INT16_MAX - UINT8_MAX };
    static const lanes INSERTED[VECTORS] = {{10, 9, 8, 7, 6, 5, 4, 3}, {2, 1}};
    _Static_assert(MAX_SHIFT == 10, "the lanes are laid out for it");
    if (read->penalty >= NEVER) return 0;
    lanes with[VECTORS] = {{0}, {0, 0, NEVER}, {0, 0, 0, 0, 0, NEVER, NEVER, NEVER}};
    lanes lowest = (lanes){0} + (int16_t)read->length;
    /* The cost of the bases from each index on, as they lie. It is filled just ahead of its use. */
    int16_t costs[MAX_SHIFT + 2 * MAX_READ_SPAN + 2 * LANES], *without = costs + MAX_SHIFT;
    memset(without + read->length, 0, 2 * LANES * sizeof *without);
    for (int i = read->length - 1, filled = read->length, cost = 0; i >= 0; i--) {
        while (filled > i - MAX_SHIFT)
            filled--, without[filled] = filled < 0 ? -1 : (cost += cost_at(read, filled));
        lanes is_open = {0};
        for (int v = 0; v < VECTORS; v++) {
            int first = i - MAX_SHIFT + v * LANES;
            lanes faced = __builtin_convertvector(*(const bases *)(read->reference + first), lanes);
            with[v] += ((faced & read->bases[i]) == 0) & (with[v] < NEVER) & read->qualities[i];
            lanes is_insertion = INSERTED[v] > 0, start = (int16_t)i - INSERTED[v];
            lanes bound = ~is_insertion & without[i];
            if (v < VECTORS - 1) bound |= is_insertion & *(const lanes *)(without + first);
            lanes is_lower = (with[v] <= bound) & (start < lowest);
            lowest = (is_lower & start) | (~is_lower & lowest);
            is_open |= with[v] <= (int16_t)read->penalty;
        }
        if (!(word_at(&is_open) | word_at((int16_t *)&is_open + 4))) break;
    }
    int first = read->length;
    for (int lane = 0; lane < LANES; lane++) first = lesser(first, lowest[lane]);
    return first;
}

/* The same, if the read has no mismatch where they are compared. */
static int first_doubted_if_clean(const context *cx, const flat_read *read) {
    /* A bit for each shift. */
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
    return lesser(limit, first_doubted(read));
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

/* The compiler would not vectorise a choice between floats. */
static inline int32_t either(bool is_first, int32_t first, int32_t second) {
    return (-is_first & first) | (~-is_first & second);
}

static inline int32_t phred_or_zero(float phred) { return -(phred > 0) & (int32_t)(phred + 0.5f); }

static inline void fill_confidences(const confidence_site *sites, const uint32_t *quality_sums,
                                    int count, bool is_haploid, confidences *restrict found) {
    for (int i = 0; i < count; i++) {
        float hom = sites[i].weight.hom + quality_sums[i] + sites[i].depth * PLAIN_HOM;
        float het = is_haploid ? hom : sites[i].weight.het + sites[i].depth * PLAIN_HET;
        int informative =
            either(sites[i].informative < MAX_INFORMATIVE, sites[i].informative, MAX_INFORMATIVE);
        float indel_hom = informative * INDEL_HOM;
        float indel_het = is_haploid ? indel_hom : informative * INDEL_HET;
        bool is_indel = (indel_het < het) & (indel_het < hom);
        found->het[i] = either(is_indel, phred_or_zero(indel_het), phred_or_zero(het));
        found->hom[i] = either(is_indel, phred_or_zero(indel_hom), phred_or_zero(hom));
    }
}

void find_confidences(const pile *p, int64_t start, int count, int ploidy, confidences *found) {
    const confidence_site *sites = p->sites + start;
    if (ploidy == 1) fill_confidences(sites, p->quality_sums + start, count, true, found);
    else fill_confidences(sites, p->quality_sums + start, count, false, found);
}
