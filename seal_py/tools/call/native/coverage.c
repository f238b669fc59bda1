#include "coverage.h"

#include <stdlib.h>

static void note(coverage *c, const context *cx, coverage_kind kind, span loci) {
    loci = common_span(loci, (span){cx->settings.own_start, cx->settings.own_end});
    if (loci.start >= loci.end) return;
    interval *last = c->found[kind].count ? &c->found[kind].items[c->found[kind].count - 1] : NULL;
    if (last && loci.start <= last->end) last->end = loci.end;
    else *PUSH(NULL, c->found[kind]) = (interval){loci.start, loci.end};
}

void coverage_add(coverage *c, const short_read *read) {
    span own = evidence_span(read);
    if (own.start < own.end) c->steps[own.start] += read->copies, c->steps[own.end] -= read->copies;
}

static inline int level_of(int depth) {
    return (depth >= LEAST_HAPLOID_DEPTH) + (depth >= LEAST_DIPLOID_DEPTH);
}

void coverage_settle(coverage *c, const context *cx, int64_t position) {
    while (c->settled < position) {
        int64_t start = c->settled, end = start + 1;
        int depth = c->depth + c->steps[start], level = level_of(depth);
        while (end < position && level_of(depth + c->steps[end]) == level) depth += c->steps[end++];
        c->settled = end, c->depth = depth;
        span loci = {locus_of(cx->contig, start), locus_of(cx->contig, end)};
        for (int kind = 0; kind < level; kind++) note(c, cx, kind, loci);
    }
}

/* Reads come in order, so from each one's start the depth holds up to the nearest of the ends. */
void coverage_add_poor(coverage *c, const context *cx, const bam_record *r) {
    int64_t start = locus_of(r->contig, r->position), end = start + bam_reference_span(r);
    int64_t *ends = c->poor_ends;
    if (end <= ends[0]) return;
    int at = 0;
    for (; at + 1 < LEAST_HAPLOID_DEPTH && ends[at + 1] < end; at++) ends[at] = ends[at + 1];
    ends[at] = end;
    note(c, cx, POORLY_MAPPED, (span){start, ends[0]});
}

void coverage_free(coverage *c) {
    for (int kind = 0; kind < COVERAGE_KINDS; kind++) free(c->found[kind].items);
}
