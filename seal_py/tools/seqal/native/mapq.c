/* Chooses the likeliest placement, and gives each read the chance that it is wrong.
 *
 * Every placement within the margin has a penalty in Phred units, and so a weight. MAPQ is the
 * share of all weight that puts the read elsewhere, with an allowance for places that the search
 * may have missed. Weights come from a table and are only added, multiplied and divided, so
 * every CPU rounds them alike. */
#include <stdlib.h>

#include "search.h"

enum {
    UNPAIRED_PENALTY = UNPAIRED_COST * PHRED_PER_POINT,
    USUAL_DIVERGENCE = 15, /* see divergence(): errors and variants alone seldom give more */
    TIE_MAPQ = 3,          /* an even chance */
    NARROW_MARGIN_MAPQ = 41, /* allows for a dozen places that are two mismatches worse */
    NEGLIGIBLE = 100, /* Phred */
    PHRED_PER_HALVING = 3, /* of the places that a read may have come from */
    MAX_RARITY = 24,       /* Phred; even unique sequence has a close copy now and then */
    PHRED_FOR_WEAK_SEED = 7, /* see weak_support */
    MAX_MISFIT = 18, /* Phred; a worse fit comes of a noisy read or a long gap, wherever it goes */
    UNSEEN_PER_RIVAL = 10, /* where the search was cut short, rivals are a sample of many more */
    OUT_OF_CELLS_MAPQ = 13, /* if rivals were left without trying gaps */
};

static double weight_of(int penalty) {
    static const double ONES[10] = {1, .794328, .630957, .501187, .398107,
                                    .316228, .251189, .199526, .158489, .125893};
    static const double TENS[10] = {1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9};
    penalty = max_int(penalty, 0);
    return penalty < NEGLIGIBLE ? TENS[penalty / 10] * ONES[penalty % 10] : 0;
}

/* Rounded down. */
static int phred_of(double chance) {
    int phred = NEGLIGIBLE;
    for (int step = 10; step; step /= 10)
        while (phred >= step && weight_of(phred - step) < chance) phred -= step;
    return phred - (phred && weight_of(phred) < chance);
}

/* A template that fits badly even at its best may come from a repeat's copy that the reference
 * lacks. It is then no comfort that the reference's other copies fit somewhat worse. */
static int doubt_divergent(const search *s, int phred) {
    int trust = min_int(max_int(100 + USUAL_DIVERGENCE - divergence(s), 0), 100);
    return phred * trust * trust / (100 * 100);
}

static int mapq_of(const search *s, double right, double wrong) {
    int mapq = min_int(doubt_divergent(s, phred_of(wrong / (right + wrong))), MAX_MAPQ);
    /* Callers take MAPQ 0 to mean a tie, as it does in bwa mem. */
    return mapq <= TIE_MAPQ ? 0 : mapq;
}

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
        if (h->score < MIN_SCORE || h->cost > s->best_alone[h->mate]->cost + s->margin) continue;
        int64_t rank = rank_of(h->penalty, 0, lot_of(s, h));
        if (rank < ranks[h->mate]) ranks[h->mate] = rank, o->alone[h->mate] = h;
    }
}

static void list_pairs(search *s, options *o) {
    int highest = s->best.cost + s->margin;
    o->pair_count = 0;
    if (s->best_pair.cost > highest) return;
    for (hit *h = s->hits; h < s->hits + s->hit_count; h++) {
        if (h->mate || h->superseded || h->cost > highest) continue;
        hit *mates[MAX_BESIDE];
        for (int i = hits_beside(s, h, mates, MAX_BESIDE); i-- && o->pair_count < MAX_HITS;) {
            int size = h->cost + mates[i]->cost <= highest ? insert_size(s, h, mates[i]) : 0;
            if (!size || mates[i]->superseded) continue;
            int penalty = h->penalty + mates[i]->penalty + insert_penalty(&s->inserts, size);
            o->pairs[o->pair_count++] = (pair){{h, mates[i]}, penalty, size};
        }
    }
}

static int penalty_alone(const search *s, const options *o, int mate) {
    if (o->alone[mate]) return o->alone[mate]->penalty;
    return max_int(s->reads[mate]->length - MIN_PAIRED_SCORE, 0) * PHRED_PER_POINT;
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

/* Phred. The rarer all of a read's seeds are, the fewer places can be one error away from it. */
static int rarity(const search *s, const hit *h) {
    int phred = 0;
    for (int places = h ? commonest_seed(s, h) : TOO_MANY; places < TOO_MANY; places *= 2)
        phred += PHRED_PER_HALVING;
    return min_int(phred, MAX_RARITY);
}

/* Points that a read might win back at a place not seen. A taken seed that does not match here
 * does not match there either. */
static int misfit(const search *s, const hit *h) {
    if (!h) return 0;
    int spoilt = disjoint_seeds_taken(s->reads[h->mate]) - seed_support(s, h);
    return max_int(points_lost(h) - spoilt * MISMATCH_COST, 0);
}

/* The penalty of the places that are not among the hits, over that of the best placement.
 * `other` is the mate's hit if the two are a pair. The read differs from such a place in each
 * supporting seed, which is likelier if a base there is doubtful, or if it fits badly here too.
 * The figures are set on a simulated human genome, to claim at least twice the errors seen. */
static int unseen_penalty(const search *s, const hit *h, const hit *other) {
    static const int BY_SUPPORT[SURE_SUPPORT] = {0, 11, 39};
    int support = seed_support(s, h);
    if (support < SURE_SUPPORT) support += seed_support(s, other);
    if (support >= SURE_SUPPORT) return NEGLIGIBLE;
    if (!support) return 0;
    return BY_SUPPORT[support] + max_int(rarity(s, h), rarity(s, other)) -
           (weak_support(s, h) + weak_support(s, other)) * PHRED_FOR_WEAK_SEED -
           min_int(misfit(s, h) + misfit(s, other), MAX_MISFIT);
}

/* The same for a match that short reads find by chance. */
static int chance_penalty(const hit *h) { return (h->score - MIN_PAIRED_SCORE) * PHRED_PER_POINT; }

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

static bool has_gap(const hit *h) { return h && h->cigar_count > 1; }

static piece weigh_primary(const search *s, const options *o, int mate, int penalty, int unseen) {
    piece p = {s->chosen.hits[mate]};
    int apart = penalty_apart(s, o, mate) - penalty;
    double right = 1, wrong = weigh_rivals(s, &p, apart);
    if (s->margin == NARROW_MARGIN) wrong += weight_of(NARROW_MARGIN_MAPQ);
    wrong += weight_of(p.hit->penalty + chance_penalty(p.hit) + apart);
    if (s->neglected_cost <= s->best.cost + s->margin)
        wrong += weight_of((s->neglected_cost - s->best.cost) * PHRED_PER_POINT);
    for (const pair *other = o->pairs; other < o->pairs + o->pair_count; other++) {
        const hit *partner = other->hits[!mate];
        if (is_rival(s, p.hit, other->hits[mate])) wrong += weight_of(other->penalty - penalty);
        else if (other->hits[mate] == p.hit && s->chosen.paired &&
                 !same_place(partner, s->chosen.hits[!mate]))
            right += weight_of(other->penalty - penalty);
    }
    wrong += weight_of(unseen) * (1 + UNSEEN_PER_RIVAL * wrong);
    /* A template that needs a gap in a common repeat needs it in the other copies too. */
    bool gapped = has_gap(s->chosen.hits[0]) || has_gap(s->chosen.hits[1]);
    if (s->out_of_cells[mate] && gapped && unseen < NEGLIGIBLE)
        wrong += weight_of(OUT_OF_CELLS_MAPQ);
    p.mapq = mapq_of(s, right, wrong);
    return p;
}

/* Floors are estimates, so the hits that will be written get gaps tried whatever they say. */
static void polish(search *s, hit *h) {
    if (h && h->cost - handicap(s, h) > CHEAPEST_GAP) try_gaps(s, h, h->cost);
}

void choose_primaries(search *s) {
    options o;
    s->chosen = s->best;
    set_penalties(s);
    choose_alone(s, &o);
    list_pairs(s, &o);
    int penalty = choose_placement(s, &o);
    hit **chosen = s->chosen.hits;
    int unseen = s->chosen.paired ? unseen_penalty(s, chosen[0], chosen[1]) : 0;
    for (int mate = 0; mate < 2; mate++) {
        s->piece_counts[mate] = chosen[mate] != NULL;
        if (!chosen[mate]) continue;
        if (!s->chosen.paired) unseen = unseen_penalty(s, chosen[mate], NULL);
        s->pieces[mate][0] = weigh_primary(s, &o, mate, penalty, unseen);
    }
    polish(s, chosen[0]), polish(s, chosen[1]);
}

piece weigh_supplementary(search *s, const hit *h) {
    piece p = {h};
    for (hit *each = s->hits; each < s->hits + s->hit_count; each++)
        each->penalty = each->cost * PHRED_PER_POINT;
    double wrong = weigh_rivals(s, &p, -h->penalty);
    wrong += weight_of(unseen_penalty(s, h, NULL)) + weight_of(chance_penalty(h));
    p.mapq = mapq_of(s, 1, wrong);
    return p;
}
