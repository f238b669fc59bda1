/* All of an amplicon's reads end at one place. If that is inside a duplication, a haplotype that
 * spells their last bases in some other way explains them as well. Each would then stand for the
 * reference at the other's site, and neither be called. The duplication needs no new bases, so it
 * is far likelier, and its rivals are dropped. */
#include "region.h"

enum {
    RIVAL_REACH = 20, /* bases from the duplicated ones */
    /* A rival stays if the reads that need it are one in so many of those that both explain. */
    NEEDED_SHARE = 4,
};

static bool has_event(const haplotype *h, const event *wanted) {
    for (const event *e = h->events; e < h->events + h->event_count; e++)
        if (is_same_event(e, wanted)) return true;
    return false;
}

static bool has_event_in(const haplotype *h, span positions) {
    for (const event *e = h->events; e < h->events + h->event_count; e++)
        if (overlap(event_span(e), positions)) return true;
    return false;
}

typedef enum { DOUBLED, RIVAL, PLAIN, OTHER, ROLES } role;

static bool is_needless(const region *r, const uint8_t *roles) {
    int64_t disputed = 0, needing = 0;
    FOR_EACH(e, r->evidence) {
        double best[ROLES] = {0};
        for (int h = 0; h < r->haplotypes.count; h++)
            if (e->likelihoods[h] > best[roles[h]]) best[roles[h]] = e->likelihoods[h];
        if (best[RIVAL] <= INFORMATIVE_RATIO * best[PLAIN]) continue;
        if (best[RIVAL] <= INFORMATIVE_RATIO * best[DOUBLED]) disputed += e->read.copies;
        else if (best[RIVAL] > INFORMATIVE_RATIO * best[OTHER]) needing += e->read.copies;
    }
    return NEEDED_SHARE * needing < disputed;
}

/* Marks the haplotypes that have `rival` in place of `doubled`, unless reads need them. */
static void judge(const region *r, const event *doubled, const event *rival, span near,
                  bool *is_dropped) {
    uint8_t roles[MAX_HAPLOTYPES];
    for (int h = 0; h < r->haplotypes.count; h++) {
        const haplotype *each = &r->haplotypes.items[h];
        roles[h] = has_event(each, doubled) ? DOUBLED
                   : has_event(each, rival) ? RIVAL
                   : has_event_in(each, near) ? OTHER : PLAIN;
    }
    if (!is_needless(r, roles)) return;
    for (int h = 0; h < r->haplotypes.count; h++) is_dropped[h] |= roles[h] == RIVAL;
}

typedef LIST(const event *) event_set;

static event_set distinct_events(region *r) {
    event_set all = {0};
    FOR_EACH(h, r->haplotypes)
        for (const event *e = h->events; e < h->events + h->event_count; e++) {
            bool is_new = true;
            FOR_EACH(seen, all) is_new &= !is_same_event(*seen, e);
            if (is_new) *PUSH(&r->arena, all) = e;
        }
    return all;
}

/* How many bases an event doubles, if that is all it does; or else 0. */
static int doubled_length(const region *r, const event *e) {
    int length = e->allele.length - e->replaced;
    return length > 0 && slack_of(r, e) >= length ? length : 0;
}

/* Another length of the same tandem repeat is for the genotype to settle. */
static bool may_be_rival(const region *r, const event *e, const event *doubled) {
    return doubled_length(r, e) < (e->position == doubled->position ? 1 : SHORTEST_DUPLICATION);
}

bool drop_rivals_of_duplications(region *r) {
    bool is_dropped[MAX_HAPLOTYPES] = {0};
    event_set events = distinct_events(r);
    FOR_EACH(doubled, events) {
        if (doubled_length(r, *doubled) < SHORTEST_DUPLICATION) continue;
        span near = {(*doubled)->position, (*doubled)->position + slack_of(r, *doubled)};
        near = widened(near, RIVAL_REACH);
        FOR_EACH(rival, events)
            if (overlap(event_span(*rival), near) && may_be_rival(r, *rival, *doubled))
                judge(r, *doubled, *rival, near, is_dropped);
    }
    int count = r->haplotypes.count;
    r->haplotypes.count = 0;
    for (int h = 0; h < count; h++)
        if (!is_dropped[h]) r->haplotypes.items[r->haplotypes.count++] = r->haplotypes.items[h];
    return r->haplotypes.count < count;
}
