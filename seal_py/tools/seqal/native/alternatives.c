/* A read's other places: a better one on an ALT contig, and the near-equal ones that XA lists. */
#include "search.h"

enum {
    NEAR_EQUAL_PERCENT = 80, /* of the read's own score, as in bwa mem */
    MAX_GAPPED_ALTS = 8,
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
    seed_part(s, mate, 0, s->reads[mate]->length);
    hit *h;
    for (int i = 0; i < MAX_GAPPED_ALTS && (h = best_on_alt(s, primary, true)); i++)
        try_gaps(s, h, h->cost, true);
    h = best_on_alt(s, primary, false);
    if (h && h->score > primary->score && h->peak >= MIN_SCORE)
        s->pieces[mate][s->piece_counts[mate]++] = weigh_supplementary(s, h);
}

static bool goes_before(const hit *a, const hit *b) {
    return is_alt(a) != is_alt(b) ? is_alt(b) : a->cost < b->cost;
}

static bool is_written(const search *s, const hit *h) {
    for (int i = 0; i < s->piece_counts[h->mate]; i++)
        if (same_place(h, s->pieces[h->mate][i].hit)) return true;
    return false;
}

/* Best first. As in bwa mem, a read with too many lists none; ALT contigs only fill spare room. */
void list_other_places(const search *s, piece *p) {
    int count = 0, least = (p->hit->score * NEAR_EQUAL_PERCENT + 99) / 100;
    p->other_count = 0;
    for (const hit *h = s->hits; h < s->hits + s->hit_count; h++) {
        if (h->mate != p->hit->mate || h->score < least || h->superseded) continue;
        if (is_written(s, h) || !claim_same_bases(s, h, p->hit)) continue;
        bool listed = false;
        for (int i = 0; i < count; i++) listed |= same_place(h, p->others[i]);
        if (listed) continue;
        int at = count;
        for (; at && goes_before(h, p->others[at - 1]); at--) p->others[at] = p->others[at - 1];
        p->others[at] = h;
        if (count < MAX_OTHER_PLACES) count++;
        else if (!is_alt(p->others[count])) return;
    }
    p->other_count = count;
}
