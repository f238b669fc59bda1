#include "sites.h"

enum {
    READ_MARGIN = 2, /* bases from a site within which a read counts for it */
    ANCHOR = 12, /* bases that leave no doubt how a read lies on the reference */
};

static bool is_same(allele a, allele b) {
    if (a.kind != b.kind || a.kind != EVENT_ALLELE) return a.kind == b.kind;
    return is_same_event(a.event, b.event);
}

static allele allele_at(const haplotype *h, int64_t position) {
    allele found = {REFERENCE_ALLELE};
    for (const event *e = h->events; e < h->events + h->event_count && e->position <= position; e++)
        if (e->position == position) found = (allele){EVENT_ALLELE, e};
        else if (e->position + e->replaced > position) found = (allele){SPANNING_DELETION};
    return found;
}

static void list_alleles(const region *r, site *s) {
    s->alleles[0] = (allele){REFERENCE_ALLELE};
    s->count = s->replaced = 1;
    for (int h = 0; h < r->haplotypes.count; h++) {
        allele found = allele_at(&r->haplotypes.items[h], s->position);
        int number = 0;
        while (number < s->count && !is_same(s->alleles[number], found)) number++;
        s->of_haplotype[h] = number < MAX_CANDIDATES ? number : NONE;
        if (number < s->count || number == MAX_CANDIDATES) continue;
        s->alleles[s->count++] = found;
        if (found.event) s->replaced = greater(s->replaced, found.event->replaced);
    }
}

bool next_site(region *r, site *s) {
    int64_t after = s->position;
    s->position = r->active.end;
    FOR_EACH(h, r->haplotypes)
        for (const event *e = h->events; e < h->events + h->event_count; e++)
            if (e->position > after && e->position < s->position &&
                (e->position >= r->active.start || reaches_in(r, e)))
                s->position = e->position;
    if (s->position == r->active.end) return false;
    arena_reset(&r->scratch);
    list_alleles(r, s);
    return true;
}

/* An indel in a repeat that a primer ends in may well lie beyond the primer. A long allele that is
 * an artefact must not cost a short one its reads. */
static span core_of(const region *r, const site *s) {
    span core = {INT64_MAX, INT64_MAX};
    for (const allele *a = s->alleles; a < s->alleles + s->count; a++) {
        if (!a->event) continue;
        bool is_snp = a->event->replaced == a->event->allele.length;
        core.start = lesser(core.start, s->position + (is_snp ? 0 : 1 + slack_of(r, a->event)));
        core.end = lesser(core.end, s->position + a->event->replaced);
    }
    return core;
}

static bool is_anchored(const short_read *read, span core) {
    return (!read->primer_bases[0] || read->path.span.start + ANCHOR <= core.start) &&
           (!read->primer_bases[1] || read->path.span.end - ANCHOR >= core.end);
}

/* An indel at an amplicon's very end moves its reads' ends, so that they alone seem to be there. */
bool is_at_frayed_end(const region *r, const site_reads *reads) {
    int64_t counted = 0, ended = 0, anchored = 0;
    FOR_EACH(e, r->evidence) {
        const short_read *read = &e->read;
        if (read->sample != reads->sample) continue;
        if (!is_at_site(reads, read))
            ended += read->copies * overlap(read->path.span, widened(reads->reach, ANCHOR));
        else counted += read->copies, anchored += read->copies * is_anchored(read, reads->core);
    }
    return 4 * anchored <= counted && 4 * ended >= counted;
}

static int64_t count_at_site(const region *r, const site_reads *reads) {
    int64_t count = 0;
    FOR_EACH(e, r->evidence) count += e->read.copies * is_at_site(reads, &e->read);
    return count;
}

/* Ends yield position by position, so where two amplicons meet, each may have yielded one end of a
 * deletion to the other. The reads that have it furthest inside then count after all. Half the
 * usual number will do, or a few unexplained reads would let a real primer back in. */
static void reclaim_ends(const region *r, site_reads *reads) {
    reads->reclaimed = MOST_YIELDED;
    int64_t all = count_at_site(r, reads);
    reads->reclaimed = 0;
    while (all && !can_stand_alone(2 * count_at_site(r, reads), all)) reads->reclaimed++;
}

/* An allele explains a read as well as the best haplotype that has it. */
site_reads reads_at(region *r, const site *s, int sample) {
    site_reads reads = {
        widened((span){s->position, s->position + s->replaced}, READ_MARGIN), core_of(r, s),
        sample, 0, s->count,
        TAKE(&r->scratch, const evidence *, r->evidence.count),
        TAKE_ZEROS(&r->scratch, double, r->evidence.count * s->count),
    };
    if (ends_yield(r->context) && reads.core.end > reads.core.start + 1) reclaim_ends(r, &reads);
    FOR_EACH(e, r->evidence) {
        if (!is_at_site(&reads, &e->read)) continue;
        double *row = likelihoods_of(&reads, reads.read_count);
        reads.reads[reads.read_count++] = e;
        for (int h = 0; h < r->haplotypes.count; h++) {
            int a = s->of_haplotype[h];
            if (a != NONE && e->likelihoods[h] > row[a]) row[a] = e->likelihoods[h];
        }
    }
    return reads;
}
