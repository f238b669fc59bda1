/* Gathers what tells whether a read belongs at a place that the search did not see. */
#include "search.h"

enum {
    PHRED_PER_HALVING = 3, /* of the places that a read may have come from */
    MAX_RARITY = 24,       /* Phred; even unique sequence has a close copy now and then */
    NO_QUALITY = 2,        /* Phred: Illumina's mark for a read's failed tail */
    SURE_PART_MAPQ = 20,   /* a less sure part may itself be a sign of a locus that is absent */
    POOR_FIT = 10,         /* divergence and percent clipped, from which crowding counts in full */
};

static int rarity(const search *s, const hit *h) {
    int phred = 0;
    for (int places = commonest_seed(s, h); places < TOO_MANY; places *= 2)
        phred += PHRED_PER_HALVING;
    return min_int(phred, MAX_RARITY);
}

/* A taken seed that does not match here does not match at a place not seen either. */
static int misfit(const search *s, const hit *h) {
    int spoilt = disjoint_seeds_taken(s->reads[h->mate]) - seed_support(s, h);
    return max_int(points_unexplained(s, h) - spoilt * MISMATCH_COST, 0);
}

/* Those that the instrument did not give up on. */
static int called_bases(const search *s, const hit *h, int start, int end) {
    int count = 0;
    for (int i = start; i < end; i++) count += s->reads[h->mate]->qualities[i] > '!' + NO_QUALITY;
    return count;
}

/* The bases that a hit aligns, out to the ends of the read's primary and its sure parts. */
static span explained_span(const search *s, const hit *h) {
    span all = sequenced_span(s, h);
    const piece *pieces = s->pieces[h->mate];
    for (const piece *p = pieces; p < pieces + s->piece_counts[h->mate]; p++) {
        if (p != pieces && p->mapq < SURE_PART_MAPQ) continue;
        span part = sequenced_span(s, p->hit);
        all = (span){min_int(all.start, part.start), max_int(all.end, part.end)};
    }
    return all;
}

/* Of a place that was sifted out, it is only known that it lies beyond the margin. */
static int lead(const search *s, const piece *p) {
    int points = max_int(p->hit->score - max_int(p->rival_score, MIN_PAIRED_SCORE), 0);
    return s->sifted_out[p->hit->mate] ? min_int(points, 2 * MARGIN) : points;
}

static void add_seed_evidence(const search *s, const hit *h, evidence *e) {
    e->rarity = max_int(e->rarity, rarity(s, h));
    e->weak_seeds += weak_support(s, h), e->misfit += misfit(s, h);
    /* All places of the near seed were examined, and so every copy of this one. */
    if (!e->support) e->support = h->nearly_seeded;
}

/* For one piece, or for the two of a pair. `room` is the most bases that a read could align. */
evidence gather_evidence(const search *s, const piece *const *pieces, int count, int room,
                         int places) {
    evidence e = {.divergence = s->divergence};
    /* Mates that both cover their whole fragment share its variants, and so say one thing twice. */
    bool twice = count == 2 && room <= min_int(s->reads[0]->length, s->reads[1]->length);
    int bases = 0, clipped = 0;
    for (int i = 0; i < count; i++) {
        const hit *h = pieces[i]->hit;
        int length = min_int(s->reads[h->mate]->length, room);
        span aligned = sequenced_span(s, h);
        bases += aligned.end - aligned.start, aligned = explained_span(s, h);
        clipped += called_bases(s, h, 0, aligned.start) + called_bases(s, h, aligned.end, length);
        int support = seed_support(s, h);
        e.support = twice ? max_int(e.support, support) : e.support + support;
        e.lead += lead(s, pieces[i]);
    }
    for (int i = 0; i < count && e.support < SURE_SUPPORT; i++)
        add_seed_evidence(s, pieces[i]->hit, &e);
    if (twice) e.lead /= 2;
    bool flawed = clipped || points_lost(pieces[0]->hit) || points_lost(pieces[count - 1]->hit);
    if (flawed) e.shortness = max_int(3 * SEED_LENGTH / 2 - bases / (1 + twice), 0);
    e.clipped = clipped ? 100 * clipped / (bases + clipped) : 0;
    int unusual = max_int(s->divergence - max_int(s->inserts.divergence, USUAL_DIVERGENCE), 0);
    int doublings = 31 - __builtin_clz(places);
    e.crowding = doublings * min_int(unusual + e.clipped, POOR_FIT);
    return e;
}
