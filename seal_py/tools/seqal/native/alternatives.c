/* A read's other places: a better one on an ALT contig, and the near-equal ones that XA lists. */
#include <limits.h>
#include <stdlib.h>

#include "search.h"

enum {
    MAX_GAPPED_ALTS = 8,
    /* Only places that score this share of the read's own can be too many. No search sees all
     * that are poorer, bwa mem's included, so their count says little. */
    CLOSE_PERCENT = 90,

    /* See places_for_copies. The first three seeds are a poorer guide than all. */
    LEAST_REPEATED_PERCENT = 50,
    LARGE_FAMILY = 2000,
    PLACES_FROM_ALL_SEEDS = 100,
    PLACES_FROM_FIRST_SEEDS = 64,
    PLACES_IF_UNLIKELY = 12,
    PLACES_FOR_A_SEED = 4, /* what taking a seed costs apart from its places */
    MAX_GAPPED_COPIES = 4,
    GAPPED_COPY_PERCENT = 35, /* of the score that a copy needs: gaps are tried from there */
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
    seed_part(s, mate, (span){0, s->reads[mate]->length}, 0);
    hit *h;
    for (int i = 0; i < MAX_GAPPED_ALTS && (h = best_on_alt(s, primary, true)); i++)
        try_gaps(s, h, h->cost, true);
    h = best_on_alt(s, primary, false);
    if (h && h->score > primary->score && h->peak >= MIN_SCORE)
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

/* How many more places are worth examining for a read's copies. A close copy shares half its
 * seeds. A read from a family of thousands, such as Alu, mostly has no close copy or too many. */
static int places_for_copies(const query *q) {
    int repeated = 0, commonest = 0;
    for (const seed *seed = q->seeds; seed < q->seeds + q->seed_count; seed++)
        repeated += seed->found.count > 1, commonest = max_int(commonest, seed->found.count);
    if (!repeated) return 0;
    if (100 * repeated < LEAST_REPEATED_PERCENT * q->seed_count || commonest > LARGE_FAMILY)
        return PLACES_IF_UNLIKELY;
    return q->has_all_seeds ? PLACES_FROM_ALL_SEEDS : PLACES_FROM_FIRST_SEEDS;
}

/* The seed with the fewest places, of those not taken that have two or more. */
static const seed *rarest_repeated(const query *q, int most) {
    unsigned best = UINT_MAX;
    for (int i = 0; i < q->seed_count; i++) {
        unsigned key = (q->seeds[i].found.count - 2u) << 16 | i;
        key |= -(unsigned)has_bit(q->taken, q->seeds[i].offset);
        best = key < best ? key : best;
    }
    return (int)(best >> 16) + 2 <= most ? q->seeds + (best & UINT16_MAX) : NULL;
}

/* Seeds that overlap share most of their places, unless one has half as many again. */
static bool adds_little(const query *q, const seed *next) {
    for (const seed *old = q->seeds; old < q->seeds + q->seed_count; old++)
        if (abs(old->offset - next->offset) < SEED_LENGTH && has_bit(q->taken, old->offset) &&
            3 * old->found.count > 2 * next->found.count)
            return true;
    return false;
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
    query *q = s->reads[mate];
    int highest = q->length - least_score(p) + CLIP_COST, left = places_for_copies(q);
    if (!left && s->hit_count == s->read_count) return true;
    add_copies_from_near_misses(s, mate, highest);
    for (const seed *seed;;) {
        if (!list_hits(s, p, listed)) return false;
        if (p->other_count || !left || !(seed = rarest_repeated(q, left))) break;
        listed = s->hit_count;
        if (!adds_little(q, seed)) {
            add_copies_from_seed(s, mate, seed, highest);
            left -= seed->found.count + PLACES_FOR_A_SEED;
        }
        set_bit(q->taken, seed->offset);
    }
    int tries = MAX_GAPPED_COPIES;
    for (hit *h = s->hits; h < s->hits + s->hit_count && tries && !p->other_count; h++)
        if (may_gain_from_gaps(s, p, h, highest))
            try_gaps(s, h, highest + handicap(s, h), false), list_hit(s, p, h), tries--;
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
