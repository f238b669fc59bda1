/* From what is known of a read's placement to its MAPQ. The read is elsewhere if it comes from
 *
 *   a rival that the search saw,
 *   a place that it did not see, as errors spoil every seed that would have led there, or
 *   a copy of a repeat that the reference lacks.
 *
 * Each has a chance in Phred units, and the three are added. Chances come from a table and are
 * only added, multiplied and divided, so every CPU rounds them alike. */
#pragma once
#include "scoring.h"

/* Of both reads together if they are a pair, apart from `rivals`. */
typedef struct {
    int rivals;     /* Phred: their share of the weight of all placements seen */
    int divergence; /* see penalties.c */
    int support;    /* disjoint seeds: see seeding.c */
    int rarity;     /* Phred: the rarer all seeds are, the fewer places lie one error away */
    int weak_seeds; /* supporting seeds with a base of poor quality */
    int misfit;     /* points that the read might win back at a place not seen */
    int shortness;  /* bases by which an imperfect match falls short of a seed and a half */
    int lead;       /* points over the best rival, or over a chance match */
    int crowding;   /* doublings of the places seen, in tenths; less if the fit is good */
    int clipped;    /* percent of the bases, not counting adapter and failed tails */
    int cut_short;  /* 1 if rivals were left without trying gaps */
    int unpaired;   /* 1 if the read's mate is placed, but not beside it */
} evidence;

/* In eighths of a Phred unit, for each unit of the evidence of that name. */
typedef struct {
    int no_seed, one_seed, two_seeds, rarity, weak_seeds, most_misfit, shortness, unseen_lead;
    int present, absent_lead, crowding, clipped, cut_short, unpaired;
    int divergence; /* in 1,000ths of the rivals' Phred */
} doubt_model;

/* From benchmarks/fit_mapq.py. */
static const doubt_model FITTED_MODEL = {
    .no_seed = 14, .one_seed = 112, .two_seeds = 360, .rarity = 8, .weak_seeds = 72,
    .most_misfit = 80, .shortness = 10, .unseen_lead = 3, .present = 440, .absent_lead = 7,
    .crowding = 37, .clipped = 5, .cut_short = 64, .unpaired = 62, .divergence = 3,
};

enum {
    NEGLIGIBLE = 100, /* Phred */
    TIE_MAPQ = 3,     /* an even chance */
};

static const evidence BEYOND_DOUBT = {.rivals = NEGLIGIBLE, .support = SURE_SUPPORT, .lead = 200};

static inline double weight_of(int penalty) {
    static const double ONES[10] = {1, .794328, .630957, .501187, .398107,
                                    .316228, .251189, .199526, .158489, .125893};
    static const double TENS[10] = {1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9};
    penalty = max_int(penalty, 0);
    return penalty < NEGLIGIBLE ? TENS[penalty / 10] * ONES[penalty % 10] : 0;
}

/* Rounded down, though not for a chance that is a hair above a whole number's. */
static inline int phred_of(double chance) {
    if (!chance) return NEGLIGIBLE;
    int phred = 0;
    for (int step = 64; step; step /= 2)
        phred += step * (weight_of(phred + step) * 1.01 >= chance);
    return phred;
}

static inline int unseen_phred(const doubt_model *m, const evidence *e) {
    if (e->support >= SURE_SUPPORT) return NEGLIGIBLE;
    int by_support = e->support == 2 ? m->two_seeds : e->support ? m->one_seed : m->no_seed;
    return (by_support + m->rarity * e->rarity - m->weak_seeds * e->weak_seeds -
            min_int(8 * e->misfit, m->most_misfit) - m->shortness * e->shortness +
            m->unseen_lead * e->lead) / 8;
}

/* A poor fit alone says little, or no diverged read would be sure. It tells against a place that
 * is one of many, and not much better than the next. */
static inline int absent_phred(const doubt_model *m, const evidence *e) {
    return (m->present + m->absent_lead * e->lead - m->crowding * e->crowding / 10 -
            m->clipped * e->clipped - m->cut_short * e->cut_short - m->unpaired * e->unpaired) / 8;
}

static inline int mapq_from(const doubt_model *m, const evidence *e) {
    int seen = e->rivals - e->rivals * min_int(m->divergence * e->divergence, 1000) / 1000;
    double wrong = weight_of(seen) + weight_of(unseen_phred(m, e)) + weight_of(absent_phred(m, e));
    if (wrong <= weight_of(MAX_MAPQ)) return MAX_MAPQ;
    int mapq = phred_of(wrong);
    /* Callers take MAPQ 0 to mean a tie, as it does in bwa mem. */
    return mapq <= TIE_MAPQ ? 0 : mapq;
}
