#include "primers.h"

#include <stdlib.h>

#include "mates.h"

enum {
    /* An aligner's score for a mismatch, and one that it would never have left in a soft clip. */
    MISMATCH_COST = 4, FITTING_SCORE = 12,
    PRIMER_SLACK = 5, /* bases before a primer at which a read may start, and still be its */
    LONGEST_PRIMER = 200,
    /* These never count. If the primers were cut off, an indel there looks like a SNP. */
    OUTER_BASES = 3,
    FAR = 1 << 20,
};

static const int ZONE_BASES[ZONES] = {18, MOST_YIELDED};

/* How many of a soft clip's bases go on as the reference does, or 0 if too few do. */
static int fitting_bases(const context *cx, const mapped_read *read, int side) {
    const alignment *path = &read->path;
    const uint8_t *bases = side ? path->bases + path->length : path->bases - 1;
    const uint8_t *reference = cx->reference + (side ? path->span.end : path->span.start - 1);
    int step = side ? 1 : -1, score = 0, best = FITTING_SCORE - 1, length = 0;
    int most = lesser(read->clipped[side], LONGEST_PRIMER);
    for (int i = 0; i < most && score >= -MISMATCH_COST; i++) {
        score += bases[i * step] == reference[i * step] ? 1 : -MISMATCH_COST;
        if (score > best) best = score, length = i + 1;
    }
    return length;
}

/* With its soft clips. An end that neither the read nor its mate shows is far away. */
static span template_of(const bam_record *r, const mapped_read *read) {
    span aligned = read->path.span;
    span ends = {aligned.start - read->clipped[0], aligned.end + read->clipped[1]};
    if (!(r->flag & BAM_PAIRED)) return ends;
    bool is_clear = has_clear_insert(r, aligned);
    if (r->flag & BAM_REVERSE) ends.start = is_clear ? r->mate_position : aligned.start - FAR;
    else ends.end = is_clear ? aligned.start + llabs(r->template_length) : aligned.end + FAR;
    return ends;
}

/* The primer at one end of a template, which lies somewhere in `end`; or NULL. Of several, it is
 * the one whose outer edge is nearest. */
static const primer_row *primer_at(const context *cx, span end, int side) {
    const primer_row *all = cx->settings.primers, *found = NULL;
    end = (span){locus_of(cx->contig, end.start), locus_of(cx->contig, end.end)};
    int64_t low = 0, high = cx->settings.primer_count, nearest = INT64_MAX;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (all[middle].start >= end.end + PRIMER_SLACK) high = middle;
        else low = middle + 1;
    }
    while (low-- && all[low].start > end.start - LONGEST_PRIMER) {
        const primer_row *p = &all[low];
        span reach = {p->start - PRIMER_SLACK * !side, p->end + PRIMER_SLACK * side};
        int64_t distance = llabs(side ? p->end - end.end : p->start - end.start);
        if (p->strand != (side ? 1 : -1) && overlap(reach, end) && distance < nearest)
            found = p, nearest = distance;
    }
    return found;
}

/* A read that is aligned to its primer's outer edge has only tails and adapters beyond it. */
static void find_listed_primers(const context *cx, const bam_record *r, mapped_read *read) {
    span ends = template_of(r, read), aligned = read->path.span;
    span left = {ends.start, ends.start + 1}, right = {ends.end - 1, ends.end};
    if (r->flag & BAM_REVERSE) right.start = aligned.end - 1;
    else left.end = aligned.start + 1;
    int64_t origin = locus_of(cx->contig, 0);
    const primer_row *p;
    if ((p = primer_at(cx, left, 0))) {
        read->evidence.start = greater(read->evidence.start, p->end - origin);
        if (aligned.start <= p->start - origin + PRIMER_SLACK) read->restored[0] = 0;
    }
    if ((p = primer_at(cx, right, 1))) {
        read->evidence.end = lesser(read->evidence.end, p->start - origin);
        if (aligned.end >= p->end - origin - PRIMER_SLACK) read->restored[1] = 0;
    }
}

/* Other tools clip a shotgun read's far end for its quality, and those bases still count. */
void find_primers(const context *cx, const bam_record *r, mapped_read *read) {
    for (int side = 0; side < 2; side++) {
        if (!cx->settings.is_amplicon && side != !!(r->flag & BAM_REVERSE)) continue;
        int length = fitting_bases(cx, read, side);
        if (!length) continue;
        read->restored[side] = length, read->has_clipped_primer[side] = true;
        if (side) read->evidence.end = read->path.span.end;
        else read->evidence.start = read->path.span.start;
    }
    if (cx->settings.primer_count) find_listed_primers(cx, r, read);
    read->insert = common_span(read->insert, read->evidence);
}

static void add_depth(amplicons *a, int kind, span positions, int depth) {
    if (positions.start >= positions.end) return;
    a->sites[positions.start].depths[kind] += depth;
    a->sites[positions.end].depths[kind] -= depth;
}

void amplicons_add(amplicons *a, short_read *read, const bam_record *r, const mapped_read *mapped) {
    span ends = template_of(r, mapped), own = read->path.span;
    read->insets[0] = lesser(greater(own.start - ends.start, 0), UINT8_MAX);
    read->insets[1] = lesser(greater(ends.end - own.end, 0), UINT8_MAX);
    read->awaited = own.end - 1;
    if (read->has_distant_mate) return;
    if (ends.start < own.start - FAR / 2) ends.start = own.start;
    if (ends.end > own.end + FAR / 2) ends.end = own.end;
    span counted = common_span(common_span(own, read->mapped), mapped->evidence);
    add_depth(a, 0, counted, read->copies);
    for (int zone = 0; zone < ZONES; zone++)
        add_depth(a, 1 + zone, common_span(counted, widened(ends, -ZONE_BASES[zone])),
                  read->copies);
}

void amplicons_settle(amplicons *a, int64_t frontier) {
    for (; a->settled < frontier; a->settled++)
        for (int kind = 0; kind <= ZONES; kind++)
            a->sites[a->settled].depths[kind] += a->sites[a->settled - 1].depths[kind];
}

static bool is_spanned(const spanning_site *site, int zone) {
    return can_stand_alone(site->depths[1 + zone], site->depths[0]);
}

static void yield_end(const amplicons *a, short_read *read, int side) {
    span own = read->path.span;
    int longest = own.end - own.start;
    int16_t *bases = &read->primer_bases[side];
    *bases = greater(*bases, lesser(OUTER_BASES - read->insets[side], longest));
    read->yielded[side] = 0;
    for (int zone = 0; zone < ZONES; zone++)
        while (*bases < lesser(ZONE_BASES[zone] - read->insets[side], longest) &&
               is_spanned(&a->sites[side ? own.end - 1 - *bases : own.start + *bases], zone))
            ++*bases, read->yielded[side]++;
}

void yield_moved_ends(const amplicons *a, short_read *read, span before) {
    bool has_moved[] = {read->path.span.start != before.start, read->path.span.end != before.end};
    for (int side = 0; side < 2; side++) {
        if (!has_moved[side] || !read->primer_bases[side]) continue;
        read->primer_bases[side] = greater(read->primer_bases[side] - read->yielded[side], 0);
        yield_end(a, read, side);
    }
}

void yield_ends(const amplicons *a, activity *activity, short_read *read) {
    span before = evidence_span(read);
    for (int side = 0; side < 2; side++) yield_end(a, read, side);
    span after = between_primers(read);
    before = common_span(before, read->mapped);
    activity_forget(activity, read, common_span(before, (span){before.start, after.start}));
    activity_forget(activity, read, common_span(before, (span){after.end, before.end}));
}
