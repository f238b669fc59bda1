/* Adding reads to the pile. scoring.c takes them off. */
#include "pile.h"

#include <stdlib.h>

#include "calling/native/mates.h"

enum {
    USELESS_QUALITY = 6, POOR_QUALITY = 20, /* or less */
    PLACED_MAPQ = 50,
    GAP_QUALITY = 30, GAP_BASE_QUALITY = 10, HIGHEST_QUALITY = 127,
    SHARED_QUALITY = 20, /* half that of an error in PCR, which both mates would have */
    BEST_BASE = 88, BEST_OF_ONE_STRAND = 60,
    ONE_IN_THREE = 5, /* phred; an error gives any of three bases */
    PALINDROME_OVERLAP = 5, PALINDROME_PERCENT = 90,
};

bool pile_init(pile *p, stream *s, const somatic_options *options, findings *found) {
    *p = (pile){stream_context(s), options, found};
    p->counts_orientations = !options->is_mitochondrion && !p->context->settings.is_amplicon;
    p->plain_counts = calloc(DEEPEST_PLAIN + 1, sizeof *p->plain_counts);
    return p->plain_counts && stream_add_track(s, &p->sites, sizeof *p->sites);
}

void pile_restart(pile *p) {
    p->differences.count = 0;
    for (int s = 0; s < MAX_SAMPLES && p->contig != p->context->contig; s++)
        p->compared[s] = p->mismatches[s] = 0;
    p->contig = p->context->contig;
    memset(p->depths, 0, sizeof p->depths), memset(p->placed, 0, sizeof p->placed);
}

void pile_free(pile *p) { free(p->differences.items), free(p->plain_counts); }

static uint8_t complement_of(uint8_t base) { return "\0\10\4\0\2\0\0\0\1\0\0\0\0\0\0\0"[base]; }

/* End repair can copy a short fragment's far end onto its near one, which is then clipped. */
static bool has_palindrome(const context *cx, const bam_record *r, const mapped_read *read,
                           int side) {
    const alignment *path = &read->path;
    if (!(r->flag & BAM_PROPER_PAIR) || !has_clear_insert(r, path->span)) return false;
    if (side != (r->template_length < 0)) return false;
    int count = read->clipped[side] + PALINDROME_OVERLAP;
    int64_t start = side ? r->mate_position : path->span.start + r->template_length - count;
    if (start < path->span.start || start + count > path->span.end) return false;
    const uint8_t *last = path->bases - 1 +
                          (side ? path->length + read->clipped[1] : PALINDROME_OVERLAP);
    int matches = 0;
    for (int i = 0; i < count; i++) matches += complement_of(cx->reference[start + i]) == last[-i];
    return 100 * matches >= PALINDROME_PERCENT * count;
}

typedef struct {
    pile *pile;
    const mapped_read *read;
    difference plain; /* what all of its differences share */
    span shared; /* with its mate */
    bool is_clipped[2]; /* by the aligner, and not for poor bases */
} adder;

static void add_difference(pile *p, difference d) {
    d.earlier = p->sites[d.position].last_difference;
    *PUSH(NULL, p->differences) = d;
    p->sites[d.position].last_difference = p->differences.count;
}

static uint8_t quality_of_gap(int length) {
    return lesser(GAP_QUALITY + (length - 1) * GAP_BASE_QUALITY, HIGHEST_QUALITY);
}

/* Only a duplex consensus has so high a quality, and no error in PCR is on both of its strands. */
static int shared_quality(int quality) {
    return quality > BEST_OF_ONE_STRAND ? quality / 2 : SHARED_QUALITY;
}

static void add_deleted(const adder *a, gap g) {
    difference d = a->plain;
    d.allele = INDEL_ALLELE, d.quality = quality_of_gap(g.deleted);
    d.base = UNKNOWN_BASE, d.is_gap = true;
    span deleted = common_span((span){g.position, g.position + g.deleted}, a->read->insert);
    for (d.position = deleted.start; d.position < deleted.end; d.position++) {
        add_difference(a->pile, d);
        if (d.sample == TUMOUR) a->pile->sites[d.position].poor_bases += d.copies;
    }
}

/* Returns the good bases that differ from a known one of the reference. */
static int add_block(const adder *a, block b) {
    const mapped_read *read = a->read;
    const context *cx = a->pile->context;
    span part = common_span(block_span(b), read->insert);
    int length = part.end - part.start, first = b.index + (part.start - b.position), wrong = 0;
    if (length <= 0) return 0;
    const uint8_t *bases = read->path.bases + first, *qualities = read->qualities + first;
    const uint8_t *reference = cx->reference + part.start;
    const gap *next = b.number < read->path.gap_count ? &read->path.gaps[b.number] : NULL;
    int left = part.start == b.position && !b.number && a->is_clipped[0] ? 0 : -1;
    int right = part.end == block_span(b).end && (next || a->is_clipped[1]) ? length - 1 : -1;
    bool counts_poor = a->plain.sample == TUMOUR && a->pile->counts_orientations;
    uint64_t marks[MARK_WORDS];
    cx->kernels->mark_doubtful(bases, reference, qualities, counts_poor ? POOR_QUALITY + 1 : 0,
                               length, marks);
    if (left >= 0) marks[0] |= 1;
    if (right >= 0) marks[right / 64] |= 1ull << right % 64;
    pile_site *sites = a->pile->sites + part.start;
    int poor_copies = counts_poor * a->plain.copies;
    FOR_MARKS(i, marks, length) {
        bool differs = bases[i] != reference[i], is_edge = i == left || i == right;
        sites[i].poor_bases += qualities[i] <= POOR_QUALITY ? poor_copies : 0;
        if (!differs && !is_edge) continue;
        difference d = a->plain;
        d.position = part.start + i, d.base = differs ? bases[i] : 0;
        d.is_good = qualities[i] > POOR_QUALITY;
        wrong += differs && d.is_good && reference[i] != UNKNOWN_BASE;
        if (is_edge) {
            d.allele = INDEL_ALLELE, d.is_gap = next && i == right;
            d.quality = quality_of_gap(d.is_gap ? greater(next->inserted, next->deleted) : 1);
        } else if (qualities[i] > USELESS_QUALITY && reference[i] != UNKNOWN_BASE) {
            bool is_shared = a->shared.start <= d.position && d.position < a->shared.end;
            d.allele = rank_of(bases[i]);
            d.quality = ONE_IN_THREE +
                        lesser(qualities[i], is_shared ? shared_quality(qualities[i]) : BEST_BASE);
        }
        add_difference(a->pile, d);
    }
    return wrong;
}

static bool is_usefully_clipped(const mapped_read *read, int side) {
    const uint8_t *pair = read->qualities + (side ? read->path.length : 0) - 1;
    return !read->has_clipped_primer[side] && lesser(pair[0], pair[1]) > USELESS_QUALITY;
}

/* The engine checks the reference by one sample, so that the other can't hide a wrong one. */
static void report_fit(pile *p, activity *activity) {
    int worse = p->found->least_fitting =
        (double)p->mismatches[NORMAL] * (p->compared[TUMOUR] + 1) >
        (double)p->mismatches[TUMOUR] * (p->compared[NORMAL] + 1);
    activity->compared = p->compared[worse], activity->mismatches = p->mismatches[worse];
}

/* A part of a chimera may repeat its other part's bases, or belong elsewhere. */
static bool is_placed(const bam_record *r) {
    return r->mapq >= PLACED_MAPQ && !(r->flag & BAM_SUPPLEMENTARY) &&
           (!has_mapped_mate(r) || r->mate_contig == r->contig);
}

void pile_add(pile *p, activity *activity, mapped_read *read, const sampled_record *sampled) {
    const bam_record *r = sampled->record;
    int sample = sampled->sample, copies = read->copies;
    adder a = {
        p, read,
        {.copies = copies, .sample = sample, .is_placed = is_placed(r), .is_f2r1 = is_f2r1(r)},
    };
    if (r->flag & BAM_PROPER_PAIR && has_mapped_mate(r))
        a.shared = (span){r->mate_position, (int64_t)r->mate_position + r->length};
    for (int side = 0; side < 2; side++) {
        if (!read->clipped[side]) continue;
        if (has_palindrome(p->context, r, read, side)) read->restored[side] = 0;
        else a.is_clipped[side] = is_usefully_clipped(read, side);
    }
    span covered = common_span(read->path.span, read->insert);
    if (covered.start >= covered.end) return;
    p->sites[covered.start].depth_changes[sample] += copies;
    p->sites[covered.end].depth_changes[sample] -= copies;
    p->sites[covered.start].placed_changes[sample] += copies * a.plain.is_placed;
    p->sites[covered.end].placed_changes[sample] -= copies * a.plain.is_placed;
    p->compared[sample] += covered.end - covered.start;
    FOR_BLOCKS(b, &read->path) p->mismatches[sample] += add_block(&a, b);
    report_fit(p, activity);
    for (int i = 0; i < read->path.gap_count; i++) add_deleted(&a, read->path.gaps[i]);
}
