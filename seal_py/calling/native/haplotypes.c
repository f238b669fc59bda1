/* Haplotypes on the reference: their alignment, their events, and the span that those need. */
#include <stdlib.h>

#include "region.h"
#include "smith_waterman.h"

enum {
    /* Bases on each side of an event that reads are weighed over. An indel in a repeat gets the
     * repeat's length too. */
    SNP_PADDING = 20, INDEL_PADDING = 75,
    FIRST_SLACK = 7, /* diagonals beyond those between the two ends */
    LONG_DUPLICATION = 20, /* bases; reads show a shorter one where it starts */
    MAX_UNKNOWN = 3, /* IUPAC codes that an indel may touch; more are a gap in the reference */
    UNGAPPED_MISMATCHES = 2, /* cost less than any two gaps */
};

static const scoring HAPLOTYPE_SCORING = {200, -150, -260, -11};

/* A narrow band's score shows how far from it a better alignment could stray. */
static alignment align_ends(region *r, sequence query, sequence target) {
    scoring s = HAPLOTYPE_SCORING;
    int difference = target.length - query.length;
    int ideal = s.match * lesser(query.length, target.length) + 2 * (s.open - s.extend) +
                s.extend * abs(difference);
    alignment found;
    for (int slack = FIRST_SLACK, tried = 0; tried < slack;) {
        alignment_task task = {
            query.bases, target.bases, query.length, target.length,
            lesser(difference, 0) - slack, greater(difference, 0) + slack, .scoring = s,
        };
        tried = slack;
        slack = (ideal - smith_waterman(r->context, &r->scratch, &task, &found)) /
                (s.match - 2 * s.extend);
    }
    return found;
}

/* It shares its first and last base with the reference, as every path through the graph does. Only
 * the shared end is left out of the search, as a gap may move left into the shared start. */
static alignment align_haplotype(region *r, sequence h) {
    const uint8_t *reference = r->context->reference + r->padded.start;
    int length = r->padded.end - r->padded.start, shorter = lesser(length, h.length);
    alignment path = {h.bases, NULL, h.length, 0, r->padded};
    if (h.length == length &&
        r->context->kernels->count_mismatches(h.bases, reference, length) <= UNGAPPED_MISMATCHES)
        return path;
    int suffix = common_suffix(h.bases + h.length, reference + length, shorter - 1);
    gap only = {shorter - suffix, h.length - shorter, length - shorter};
    alignment found = {.gaps = &only, .gap_count = 1};
    if (memcmp(h.bases, reference, shorter - suffix))
        found = align_ends(r, (sequence){h.bases, h.length - suffix + 1},
                           (sequence){reference, length - suffix + 1});
    gap *gaps = TAKE(&r->arena, gap, found.gap_count);
    for (int i = 0; i < found.gap_count; i++) {
        gaps[i] = found.gaps[i];
        gaps[i].position += r->padded.start;
    }
    path.gaps = gaps, path.gap_count = found.gap_count;
    return path;
}

static int count_unknown(const uint8_t *bases, int length) {
    int count = 0;
    for (int i = 0; i < length; i++) count += bases[i] == UNKNOWN_BASE;
    return count;
}

typedef LIST(event) event_list;

static void add_snp(region *r, event_list *events, int64_t position, const uint8_t *base) {
    if (!is_known(*base) || !is_known(r->context->reference[position])) return;
    event *last = events->count ? &events->items[events->count - 1] : NULL;
    if (last && r->context->model->joins_snps && last->allele.bases + last->replaced == base)
        last->replaced++, last->allele.length++;
    else *PUSH(&r->arena, *events) = (event){position, 1, {base, 1}};
}

/* Where the reference doesn't know the base before the gap, neither does the allele. */
static void add_indel(region *r, event_list *events, int64_t position, uint8_t before, int deleted,
                      sequence inserted) {
    const uint8_t *reference = r->context->reference + position;
    if (count_unknown(inserted.bases, inserted.length)) return;
    if (count_unknown(reference, 1 + deleted) > MAX_UNKNOWN) return;
    /* An N may stand for no base at all, as at 3,107 in the human mitochondrion. */
    if (deleted && count_unknown(reference + 1, deleted) == deleted) return;
    uint8_t *bases = arena_take(&r->arena, 1 + inserted.length);
    bases[0] = is_known(*reference) && is_known(before) ? before : *reference;
    memcpy(bases + 1, inserted.bases, inserted.length);
    *PUSH(&r->arena, *events) = (event){position, 1 + deleted, {bases, 1 + inserted.length}};
}

/* `last` is the haplotype's base before the gap, which may itself be a SNP. */
static void add_gap_events(region *r, event_list *events, gap g, const uint8_t *last) {
    if (g.deleted) add_indel(r, events, g.position - 1, *last, g.deleted, (sequence){last, 0});
    int64_t position = g.position + g.deleted - 1;
    uint8_t before = g.deleted ? r->context->reference[position] : *last;
    if (g.inserted) add_indel(r, events, position, before, 0, (sequence){last + 1, g.inserted});
}

static void find_events(region *r, haplotype *h) {
    event_list events = {0};
    FOR_BLOCKS(b, &h->path) {
        const uint8_t *bases = h->path.bases + b.index,
                      *reference = r->context->reference + b.position;
        bool has_gap = b.number < h->path.gap_count;
        int end = b.length - has_gap;
        for (int i = 0; (i += common_prefix(bases + i, reference + i, end - i)) < end; i++)
            add_snp(r, &events, b.position + i, bases + i);
        if (has_gap) add_gap_events(r, &events, h->path.gaps[b.number], bases + end);
    }
    h->events = events.items, h->event_count = events.count;
}

haplotype lay_on_reference(region *r, sequence bases) {
    haplotype h = {align_haplotype(r, bases)};
    find_events(r, &h);
    return h;
}

/* Bases in the longer allele of the tandem repeat that an indel changes, or 0. */
static int repeat_length(const region *r, const event *e) {
    const uint8_t *after = r->context->reference + e->position + 1;
    const uint8_t *changed = e->replaced > 1 ? after : e->allele.bases + 1;
    int length = greater(e->replaced, e->allele.length) - 1, unit = 1;
    while (length % unit || memcmp(changed, changed + unit, length - unit)) unit++;
    int repeated = 0, room = r->padded.end - e->position - 1;
    while (repeated + unit <= room && !memcmp(after + repeated, changed, unit)) repeated += unit;
    if (e->replaced > 1) return repeated > length ? repeated : 0;
    return repeated ? repeated + length : 0;
}

int slack_of(const region *r, const event *e) {
    const uint8_t *after = r->context->reference + e->position + 1;
    int room = r->padded.end - e->position - e->replaced, inserted = e->allele.length - 1;
    if (!inserted) return common_prefix(after, after + e->replaced - 1, greater(room, 0));
    int slack = 0;
    while (slack < room && after[slack] == e->allele.bases[1 + slack % inserted]) slack++;
    return slack;
}

bool reaches_in(const region *r, const event *e) {
    if (e->position < r->first_site || e->position >= r->active.start) return false;
    int64_t end = event_span(e).end;
    if (locus_of(r->context->contig, e->position) < r->target->start) return end > r->active.start;
    int slack = e->allele.length > e->replaced ? slack_of(r, e) : 0;
    return slack >= LONG_DUPLICATION && end + slack > r->active.start;
}

static bool shrink_spans(region *r) {
    span variants = {INT64_MAX, 0}, padded = variants;
    FOR_EACH(h, r->haplotypes)
        for (const event *e = h->events; e < h->events + h->event_count; e++) {
            bool is_early = reaches_in(r, e);
            if (!is_early && !overlap(event_span(e), r->active)) continue;
            bool is_snp = e->replaced == e->allele.length;
            int padding = is_snp ? SNP_PADDING : INDEL_PADDING + repeat_length(r, e);
            variants = joined(variants, event_span(e));
            if (is_early) variants.end = greater(variants.end, r->active.start + 1);
            padded = joined(padded, widened(event_span(e), padding));
        }
    if (!variants.end) return false;
    r->active = common_span(r->active, variants), r->padded = common_span(r->padded, padded);
    return true;
}

/* False if an end of the span lies in one of its deletions. */
static bool trim_haplotype(haplotype *h, span kept) {
    clip(&h->path, kept);
    if (!h->path.length || h->path.span.start != kept.start || h->path.span.end != kept.end)
        return false;
    while (h->event_count && h->events->position < kept.start) h->events++, h->event_count--;
    while (h->event_count && h->events[h->event_count - 1].position >= kept.end) h->event_count--;
    return true;
}

static int compare_bases(const haplotype *a, const haplotype *b) {
    int longer = a->path.length - b->path.length;
    return longer ? longer : memcmp(a->path.bases, b->path.bases, a->path.length);
}

bool trim_to_variants(region *r) {
    if (!shrink_spans(r)) return false;
    haplotype *all = r->haplotypes.items;
    int kept = 0;
    /* An insertion sort that keeps the first of equals, as the reference is. */
    for (int i = 0; i < r->haplotypes.count; i++) {
        haplotype h = all[i];
        if (!trim_haplotype(&h, r->padded)) continue;
        int low = 0, high = kept, order = 1;
        while (low < high && order) {
            int middle = (low + high) / 2;
            if ((order = compare_bases(&h, &all[middle])) < 0) high = middle;
            else low = middle + 1;
        }
        if (!order) continue;
        memmove(all + low + 1, all + low, (kept++ - low) * sizeof h);
        all[low] = h;
    }
    r->haplotypes.count = kept;
    return kept > 1;
}
