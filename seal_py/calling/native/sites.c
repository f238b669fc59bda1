#include "sites.h"

enum { READ_MARGIN = 2 }; /* bases from a site within which a read counts for it */

static bool is_same(allele a, allele b) {
    if (a.kind != b.kind || a.kind != EVENT_ALLELE) return a.kind == b.kind;
    sequence ours = a.event->allele, theirs = b.event->allele;
    return a.event->replaced == b.event->replaced && ours.length == theirs.length &&
           !memcmp(ours.bases, theirs.bases, ours.length);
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
    int64_t from = greater(s->position + 1, r->active.start);
    s->position = r->active.end;
    FOR_EACH(h, r->haplotypes)
        for (const event *e = h->events; e < h->events + h->event_count; e++)
            if (e->position >= from) s->position = lesser(s->position, e->position);
    if (s->position == r->active.end) return false;
    arena_reset(&r->scratch);
    list_alleles(r, s);
    return true;
}

/* An allele explains a read as well as the best haplotype that has it. */
site_reads reads_at(region *r, const site *s, int sample) {
    site_reads reads = {
        widened((span){s->position, s->position + s->replaced}, READ_MARGIN), sample, 0, s->count,
        TAKE(&r->scratch, const evidence *, r->evidence.count),
        TAKE_ZEROS(&r->scratch, double, r->evidence.count * s->count),
    };
    FOR_EACH(e, r->evidence) {
        if (e->read.sample != sample || !overlap(e->read.path.span, reads.reach)) continue;
        double *row = likelihoods_of(&reads, reads.read_count);
        reads.reads[reads.read_count++] = e;
        for (int h = 0; h < r->haplotypes.count; h++) {
            int a = s->of_haplotype[h];
            if (a != NONE && e->likelihoods[h] > row[a]) row[a] = e->likelihoods[h];
        }
    }
    return reads;
}
