/* A read's other places: a better one on an ALT contig, and the near-equal ones that XA lists. */
#include "search.h"

enum {
    MAX_GAPPED_ALTS = 8,
    /* Only places that score this share of the read's own can be too many. No search sees all
     * that are poorer, bwa mem's included, so their count says little. */
    CLOSE_PERCENT = 90,

    MAX_GAPPED_COPIES = 4,
    GAPPED_COPY_PERCENT = 55, /* of the score that a copy needs: gaps are tried from there */
};

static bool any_on_alt(const search *s) {
    for (const hit *h = s->hits; h < s->hits + s->hit_count; h++)
        if (h->measured && is_alt(h)) return true;
    return false;
}

static hit *best_on_alt(search *s, const hit *primary, bool only_open_to_gaps) {
    hit *best = NULL;
    for (hit *h = s->hits; h < s->hits + s->hit_count; h++) {
        if (h->mate != primary->mate) continue;
        if (!h->measured) measure_hit(s, h);
        if (!is_alt(h) || h->floor - handicap(s, h) >= primary->cost) continue;
        if (only_open_to_gaps && (h->floor == h->cost || h->fully_gapped)) continue;
        if ((!best || h->cost < best->cost) && claim_same_bases(s, h, primary)) best = h;
    }
    return best;
}

/* The search spares hits on ALT contigs, as they seldom decide a placement. They get their due
 * here, if the read fits the primary assembly less than perfectly. */
void add_alt_piece(search *s, int mate) {
    const hit *primary = s->pieces[mate][0].hit;
    if (!s->piece_counts[mate] || !primary->cost || is_alt(primary) || !any_on_alt(s)) return;
    /* A place that is not among the hits has an edit in every seed that has been taken. */
    if (MISMATCH_COST * disjoint_seeds_taken(s->reads[mate]) < primary->cost) seed_alts(s, mate);
    hit *h;
    for (int i = 0; i < MAX_GAPPED_ALTS && (h = best_on_alt(s, primary, true)); i++)
        try_gaps(s, h, h->cost, LONG_GAPS);
    h = best_on_alt(s, primary, false);
    if (!h || h->score <= primary->score || h->peak < MIN_SCORE) return;
    seed_part(s, mate, (span){0, s->reads[mate]->length}, 0);
    for (hit *rival = s->hits; rival < s->hits + s->hit_count; rival++)
        if (rival->mate == mate && !rival->measured) measure_hit(s, rival);
    add_supplementary(s, h);
}

static bool goes_before(const hit *a, const hit *b) {
    return is_alt(a) != is_alt(b) ? is_alt(b) : a->cost < b->cost;
}

static bool is_written(const search *s, const hit *h) {
    for (int i = 0; i < s->piece_counts[h->mate]; i++)
        if (same_place(h, s->pieces[h->mate][i].hit)) return true;
    return false;
}

static int least_score(const piece *p) { return (p->hit->peak * NEAR_EQUAL_PERCENT + 99) / 100; }

/* Best first. False if there are too many; ALT contigs only fill spare room. */
static bool list_hit(const search *s, piece *p, const hit *h) {
    if (h->peak < least_score(p) || h->superseded) return true;
    if (is_written(s, h) || !claim_same_bases(s, h, p->hit)) return true;
    for (int i = 0; i < p->other_count; i++)
        if (same_place(h, p->others[i])) return true;
    int at = p->other_count;
    for (; at && goes_before(h, p->others[at - 1]); at--) p->others[at] = p->others[at - 1];
    p->others[at] = h;
    if (p->other_count < MAX_OTHER_PLACES) return ++p->other_count;
    const hit *extra = p->others[MAX_OTHER_PLACES];
    return is_alt(extra) || 100 * extra->peak < CLOSE_PERCENT * p->hit->peak;
}

static bool list_hits(const search *s, piece *p, int first) {
    int least = least_score(p);
    for (const hit *h = s->hits + first; h < s->hits + s->hit_count; h++)
        if ((h->peak >= least) & (h->mate == p->hit->mate) && !list_hit(s, p, h)) return false;
    return true;
}

static bool may_gain_from_gaps(const search *s, const piece *p, const hit *h, int highest_cost) {
    return h->mate == p->hit->mate && 100 * h->peak >= GAPPED_COPY_PERCENT * least_score(p) &&
           h->floor < h->cost && h->floor - handicap(s, h) <= highest_cost && !h->superseded &&
           !is_crossed(h) && !is_written(s, h);
}

/* The search has examined only the places that could change MAPQ, so this goes on until the read
 * has another. False if there are too many. */
static bool seek_other_places(search *s, piece *p) {
    int mate = p->hit->mate, listed = s->hit_count;
    const query *q = s->reads[mate];
    if (!q->repeated_count && s->hit_count == s->read_count) return true;
    int highest = q->length - least_score(p) + CLIP_COST;
    add_copies_from_near_misses(s, mate, highest);
    copy_search copies;
    copies.seed_count = copies.places = 0;
    do {
        if (!list_hits(s, p, listed)) return false;
        listed = s->hit_count;
    } while (!p->other_count && add_more_copies(s, mate, &copies, highest));
    int tries = MAX_GAPPED_COPIES;
    for (hit *h = s->hits; h < s->hits + s->hit_count && tries && !p->other_count; h++)
        if (may_gain_from_gaps(s, p, h, highest))
            try_gaps(s, h, highest + handicap(s, h), LIKELY_GAPS), list_hit(s, p, h), tries--;
    return true;
}

/* As in bwa mem, a read with too many lists none. */
void list_other_places(search *s, piece *p) {
    p->other_count = 0;
    bool few = (s->plain || list_hits(s, p, 0)) && seek_other_places(s, p);
    for (int i = 0; i < p->other_count; i++)
        if (is_alt(p->hit) || !is_alt(p->others[i]))
            p->rival_score = max_int(p->rival_score, p->others[i]->score);
    if (!few) p->other_count = 0;
}
