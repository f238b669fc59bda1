/* Chooses the likeliest placement, and gives each read the chance that it is wrong.
 *
 * Every placement within the margin has a penalty in Phred units, and so a weight. The share of
 * all weight that puts the read elsewhere goes to doubt.h, with the evidence on places not seen. */
#include <stdlib.h>

#include "search.h"

enum {
    UNPAIRED_PENALTY = UNPAIRED_COST * PHRED_PER_POINT,
    NARROW_MARGIN_MAPQ = 41, /* allows for a dozen places that are two mismatches worse */
    /* Where rivals went unexamined as there were so many, and for each point gained since. */
    CROWDED_MAPQ = 8,
    CROWDED_PHRED_PER_POINT = 2,
    LONG_GAP_CLIP = 20,      /* bases; fewer could not pay for a gap that is not short */
};

/* Whether `other` puts the bases that `chosen` aligns somewhere else. */
static bool is_rival(const search *s, const hit *chosen, const hit *other) {
    return other != chosen && !other->superseded && !same_place(chosen, other) &&
           claim_same_bases(s, chosen, other) && (is_alt(chosen) || !is_alt(other));
}

/* Orders equally good hits by the read's name, to spread reads over a repeat. */
static uint32_t lot_of(const search *s, const hit *h) {
    return mix(s->name_hash + first_diagonal(h));
}

static int64_t rank_of(int penalty, int from_median, uint32_t lot) {
    return (int64_t)penalty << 48 | (int64_t)from_median << 32 | lot;
}

typedef struct {
    hit *hits[2];
    int penalty, size;
} pair;

typedef struct {
    hit *alone[2]; /* each read's likeliest hit, whatever its mate does */
    pair pairs[MAX_HITS];
    int pair_count;
} options;

static void choose_alone(search *s, options *o) {
    int64_t ranks[2] = {INT64_MAX, INT64_MAX};
    o->alone[0] = o->alone[1] = NULL;
    for (hit *h = s->hits; h < s->hits + s->hit_count; h++) {
        if (h->peak < MIN_SCORE || h->cost > s->best_alone[h->mate]->cost + s->margin) continue;
        int64_t rank = rank_of(h->penalty, 0, lot_of(s, h));
        if (rank < ranks[h->mate]) ranks[h->mate] = rank, o->alone[h->mate] = h;
    }
}

/* Where a read's first base lies, if it is forward, or the position after it. Clips count. */
static int64_t fragment_end(const search *s, const hit *h) {
    return h->reverse ? last_diagonal(h) + s->reads[h->mate]->length : first_diagonal(h);
}

/* Aligned bases beyond the ends of the fragment. They match by chance, and favour no place. */
static int adapter_bases(const search *s, const hit *a, const hit *b) {
    const hit *forward = a->reverse ? b : a, *reverse = a->reverse ? a : b;
    return max_int64(forward->end - fragment_end(s, reverse), 0) +
           max_int64(fragment_end(s, forward) - reverse->start, 0);
}

static void list_pairs(search *s, options *o) {
    int highest = s->best.cost + s->margin;
    o->pair_count = 0;
    if (s->best_pair.cost > highest) return;
    for (hit *h = s->hits; h < s->hits + s->hit_count; h++) {
        if (h->mate || h->superseded || h->cost > highest) continue;
        hit *mates[MAX_BESIDE];
        for (int i = hits_beside(s, h, mates); i-- && o->pair_count < MAX_HITS;) {
            int size = h->cost + mates[i]->cost <= highest ? insert_size(s, h, mates[i]) : 0;
            if (!size || mates[i]->superseded) continue;
            int penalty = h->penalty + mates[i]->penalty + insert_penalty(&s->inserts, size);
            penalty += adapter_bases(s, h, mates[i]) * PHRED_PER_POINT;
            o->pairs[o->pair_count++] = (pair){{h, mates[i]}, penalty, size};
        }
    }
}

static int penalty_alone(const search *s, const options *o, int mate) {
    if (o->alone[mate]) return o->alone[mate]->penalty;
    return unplaced_cost(s, mate) * PHRED_PER_POINT;
}

/* What a read's own penalty is added to, if it is placed without regard to its mate. */
static int penalty_apart(const search *s, const options *o, int mate) {
    return s->read_count == 2 ? penalty_alone(s, o, !mate) + UNPAIRED_PENALTY : 0;
}

/* Sets `s->chosen` to the likeliest placement, and returns its penalty. */
static int choose_placement(search *s, const options *o) {
    int penalty = penalty_alone(s, o, 0) + penalty_apart(s, o, 0);
    int64_t best = rank_of(penalty + 1, 0, 0);
    s->chosen.hits[0] = o->alone[0], s->chosen.hits[1] = o->alone[1], s->chosen.paired = false;
    for (const pair *p = o->pairs; p < o->pairs + o->pair_count; p++) {
        int64_t rank = rank_of(p->penalty, abs(p->size - s->inserts.median),
                               lot_of(s, p->hits[0]) ^ lot_of(s, p->hits[1]));
        if (rank >= best) continue;
        best = rank, penalty = p->penalty;
        s->chosen.hits[0] = p->hits[0], s->chosen.hits[1] = p->hits[1], s->chosen.paired = true;
    }
    return penalty;
}

/* The penalty of a match that short reads find by chance, over that of a hit. */
static int chance_penalty(const hit *h) { return (h->peak - MIN_PAIRED_SCORE) * PHRED_PER_POINT; }

/* The weight of the read's other hits, given the penalty to add to theirs. Sets the rival score. */
static double weigh_rivals(const search *s, piece *p, int added) {
    double weight = 0;
    for (const hit *other = s->hits; other < s->hits + s->hit_count; other++) {
        if (other->mate != p->hit->mate || other->score < MIN_PAIRED_SCORE) continue;
        double more = weight_of(other->penalty + added);
        if ((!more && other->score <= p->rival_score) || !is_rival(s, p->hit, other)) continue;
        weight += more, p->rival_score = max_int(p->rival_score, other->score);
    }
    return weight;
}

/* Phred: the share of all weight that puts the read elsewhere. */
static int weigh_primary(const search *s, const options *o, piece *p, int penalty) {
    int mate = p->hit->mate, apart = penalty_apart(s, o, mate) - penalty;
    double right = 1, wrong = weigh_rivals(s, p, apart);
    if (s->margin == NARROW_MARGIN) wrong += weight_of(NARROW_MARGIN_MAPQ);
    wrong += weight_of(p->hit->penalty + chance_penalty(p->hit) + apart);
    wrong += weight_of(CROWDED_MAPQ + (s->crowded_cost - s->best.cost) * CROWDED_PHRED_PER_POINT);
    if (s->neglected_cost <= s->best.cost + s->margin)
        wrong += weight_of((s->neglected_cost - s->best.cost) * PHRED_PER_POINT);
    for (const pair *other = o->pairs; other < o->pairs + o->pair_count; other++) {
        const hit *partner = other->hits[!mate];
        if (is_rival(s, p->hit, other->hits[mate])) wrong += weight_of(other->penalty - penalty);
        else if (other->hits[mate] == p->hit && s->chosen.paired &&
                 !same_place(partner, s->chosen.hits[!mate]))
            right += weight_of(other->penalty - penalty);
    }
    return phred_of(wrong / (right + wrong));
}

/* It is called again for a split read, whose other parts account for its clip. */
void set_primary_mapqs(search *s) {
    hit **chosen = s->chosen.hits;
    const piece *pieces[2] = {s->pieces[0], s->pieces[1]};
    evidence e;
    if (s->chosen.paired) {
        int size = llabs(fragment_end(s, chosen[0]) - fragment_end(s, chosen[1]));
        e = gather_evidence(s, pieces, 2, size, s->places_weighed);
    }
    for (int mate = 0; mate < 2; mate++) {
        if (!chosen[mate]) continue;
        if (!s->chosen.paired)
            e = gather_evidence(s, pieces + mate, 1, MAX_READ, s->places_weighed);
        e.rivals = pieces[mate]->rivals, e.cut_short = s->out_of_cells[mate];
        e.unpaired = chosen[!mate] && !s->chosen.paired;
        s->pieces[mate][0].mapq = mapq_from(&FITTED_MODEL, &e);
        if (s->evidence) s->evidence[mate] = e;
    }
}

/* Floors are estimates, so the hits that will be written get gaps tried whatever they say. */
static void polish(search *s, hit *h) {
    if (!h || h->cost - handicap(s, h) <= CHEAPEST_GAP) return;
    int clipped = s->reads[h->mate]->length - (h->read_end - h->read_start);
    try_gaps(s, h, h->cost, clipped >= LONG_GAP_CLIP ? LONG_GAPS : SHORT_GAPS);
}

static void accept_plain_hits(search *s) {
    s->chosen = (placement){.paired = s->read_count == 2}, s->piece_counts[1] = 0;
    for (int mate = 0; mate < s->read_count; mate++) {
        s->chosen.hits[mate] = s->hits + mate;
        s->piece_counts[mate] = 1, s->pieces[mate][0] = (piece){s->hits + mate, MAX_MAPQ};
        if (s->evidence) s->evidence[mate] = BEYOND_DOUBT;
    }
}

static void weigh_hits(search *s) {
    options o;
    set_penalties(s);
    choose_alone(s, &o);
    list_pairs(s, &o);
    int penalty = choose_placement(s, &o);
    for (int mate = 0; mate < 2; mate++) {
        piece *p = s->pieces[mate];
        *p = (piece){s->chosen.hits[mate]}, s->piece_counts[mate] = p->hit != NULL;
        if (p->hit) p->rivals = weigh_primary(s, &o, p, penalty);
    }
    s->places_weighed = places_seen(s);
    set_primary_mapqs(s);
}

void choose_primaries(search *s) {
    if (s->plain) accept_plain_hits(s);
    else weigh_hits(s);
    polish(s, s->chosen.hits[0]), polish(s, s->chosen.hits[1]);
}

void add_supplementary(search *s, const hit *h) {
    piece p = {h};
    for (hit *each = s->hits; each < s->hits + s->hit_count; each++)
        if (each->measured) each->penalty = (each->cost - handicap(s, each)) * PHRED_PER_POINT;
    double wrong = weigh_rivals(s, &p, -h->penalty) + weight_of(chance_penalty(h));
    evidence e = gather_evidence(s, &(const piece *){&p}, 1, MAX_READ, places_seen(s));
    e.clipped = 0; /* The other pieces account for the rest of the read. */
    e.rivals = phred_of(wrong / (1 + wrong));
    /* One seed may have led here by an error, while common seeds that were not taken lead home. */
    if (e.support < 2 && !e.rarity && points_lost(h)) e.lead = 0;
    p.mapq = mapq_from(&FITTED_MODEL, &e);
    s->pieces[h->mate][s->piece_counts[h->mate]++] = p;
}
