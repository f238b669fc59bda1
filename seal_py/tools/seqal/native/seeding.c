/* Decides which seeds' places to examine, and when to stop.
 *
 * Three supporting seeds (see support.c) leave no doubt that matters, so most pairs are settled
 * by their first few seeds. The others take their rarest seeds until they have that support. */
#include <limits.h>

#include "search.h"

enum {
    RARE_PLACES = 3,    /* a seed with no more than these is taken without a thought */
    SAMPLE_PLACES = 32, /* of a seed with too many, so that the read has some place */
    FIRST_STEP = 24,    /* places: see take_seed_in_steps */
    OVERLAP_WEIGHT = 8, /* how much rarer a seed must be, to go first though it adds no support */
    FEW_PLACES = 16,    /* see may_gain_from_near_seeds */
    CROWDED_DEPTH = 2,

    /* How many places a template may examine, at some 30 ns each. */
    MAX_PLACES = 1500,
    MANY_PLACES = 200, /* beyond it the margin narrows, and two supporting seeds must do */
    MAX_PLACES_AFTER_TWO_SEEDS = 600, /* see hopeful_places */
    MAX_PLACES_BESIDE_MATE = 48, /* for a read that fits, though badly, beside a sure mate */
    MAX_PLACES_FOR_ALT = 200,    /* to find the primary assembly's version of an ALT's sequence */
    MAX_PLACES_FOR_PART = 200,   /* for the clipped part of a read */
};

static bool is_open(const query *q, const seed *seed, span part) {
    return lies_in(seed, part) && !has_bit(q->taken, seed->offset);
}

static span whole(const query *q) { return (span){0, q->length}; }

static void mark_taken(search *s, int mate, const seed *seed) {
    if (s->hit_count < MAX_HITS) set_bit(s->reads[mate]->taken, seed->offset);
    s->reads[mate]->supported = NULL;
}

static void take_seed(search *s, int mate, const seed *seed) {
    add_places(s, mate, seed);
    mark_taken(s, mate, seed);
}

/* Settles a growing share of the places at a time: the sooner a good pair is known, the fewer of
 * the rest become hits. */
static void take_seed_in_steps(search *s, int mate, const seed *seed) {
    int count = seed->found.count, first = 0;
    for (int step = FIRST_STEP; count - first > 2 * step; first += step, step *= 3) {
        sift_places(s, mate, seed, first, first + step);
        settle_hits(s);
    }
    sift_places(s, mate, seed, first, count);
    mark_taken(s, mate, seed);
}

static void take_rare_seeds(search *s, int mate, span part, int most) {
    const query *q = s->reads[mate];
    for (const seed *seed = q->seeds; seed < q->seeds + q->seed_count; seed++)
        if (seed->found.count <= most && is_open(q, seed, part)) take_seed(s, mate, seed);
}

typedef struct {
    const seed *seed;
    int mate, weight;
} choice;

/* Improves `best` with the rarest open seed, preferring those that would add to `h`'s support. */
static void choose_seed(const search *s, int mate, span part, const hit *h, int most,
                        choice *best) {
    const query *q = s->reads[mate];
    int supporting = h ? next_support(s, h, 0) : -1;
    for (const seed *seed = q->seeds; seed < q->seeds + q->seed_count; seed++) {
        if (seed->found.count > most || !is_open(q, seed, part)) continue;
        while (supporting >= 0 && supporting + SEED_LENGTH <= seed->offset)
            supporting = next_support(s, h, supporting + 1);
        bool overlaps = supporting >= 0 && supporting < seed->offset + SEED_LENGTH;
        int weight = seed->found.count * (overlaps ? OVERLAP_WEIGHT : 1);
        if (weight < best->weight) *best = (choice){seed, mate, weight};
    }
}

/* How many places in all are worth examining for a read: none once it is beyond doubt. */
static int budget_of(const search *s, const hit *h, int support, int mate_support) {
    int total = support + (s->best.paired ? mate_support : 0);
    if (total < SURE_SUPPORT) return total == SURE_SUPPORT - 1 ? MANY_PLACES : MAX_PLACES;
    if (is_alt(h)) return MAX_PLACES_FOR_ALT;
    return support >= 2 || h->cost < UNPAIRED_COST ? 0 : MAX_PLACES_BESIDE_MATE;
}

static bool judge_doubt(const search *s, int budgets[2]) {
    hit *const *best = s->best.hits;
    int support[2] = {seed_support(s, best[0]), seed_support(s, best[1])};
    budgets[0] = budget_of(s, best[0], support[0], support[1]);
    budgets[1] = s->read_count == 2 ? budget_of(s, best[1], support[1], support[0]) : 0;
    return budgets[0] || budgets[1];
}

static void look_up_all_seeds(search *s, const int budgets[2]) {
    bool wanted[2];
    for (int mate = 0; mate < 2; mate++) {
        wanted[mate] = budgets[mate] && !s->reads[mate]->has_all_seeds;
        if (wanted[mate]) probe_all_seeds(s->reads[mate], s->table, &s->lines);
    }
    prefetch_burst(&s->lines);
    for (int mate = 0; mate < 2; mate++)
        if (wanted[mate]) finish_probes(s->genome, s->reads[mate], &s->lines);
    prefetch_burst(&s->lines);
    for (int mate = 0; mate < 2; mate++)
        if (wanted[mate]) take_unique_seeds(s, mate);
}

/* A read that has only seeds too common to take gets a sample of the rarest one's places. */
static void sample_common_seed(search *s, int mate) {
    choice rarest = {.weight = INT_MAX};
    choose_seed(s, mate, whole(s->reads[mate]), NULL, TOO_MANY, &rarest);
    if (!rarest.seed) return;
    int listed = rarest.seed->found.count == TOO_MANY ? SAMPLED_PLACES : rarest.seed->found.count;
    int count = min_int(listed, SAMPLE_PLACES), first = s->name_hash % (listed - count + 1);
    sift_places(s, mate, rarest.seed, first, first + count);
    settle_hits(s);
}

/* A true place that is still unseen has an error in every seed that has been taken. Unless the
 * sample is diverged, each makes it likelier that the reference lacks the place. */
static int hopeful_places(const search *s, int mate) {
    int taken = is_diverged(s) ? 0 : disjoint_seeds_taken(s->reads[mate]);
    return taken >= 3 ? MANY_PLACES : taken == 2 ? MAX_PLACES_AFTER_TWO_SEEDS : MAX_PLACES;
}

static void take_seeds_by_rarity(search *s) {
    int budgets[2], spent = 0;
    while (judge_doubt(s, budgets)) {
        if ((budgets[0] && !s->reads[0]->has_all_seeds) ||
            (budgets[1] && !s->reads[1]->has_all_seeds)) {
            look_up_all_seeds(s, budgets);
        } else {
            choice next = {.weight = INT_MAX};
            for (int mate = 0; mate < s->read_count; mate++)
                choose_seed(s, mate, whole(s->reads[mate]), s->best.hits[mate],
                            min_int(budgets[mate], hopeful_places(s, mate)) - spent, &next);
            if (!next.seed || s->hit_count == MAX_HITS) break;
            spent += next.seed->found.count;
            if (spent > MANY_PLACES) s->margin = NARROW_MARGIN;
            take_seed_in_steps(s, next.mate, next.seed);
        }
        settle_hits(s);
    }
    for (int mate = 0; mate < s->read_count; mate++)
        if (budgets[mate] == MAX_PLACES && seed_support(s, s->best.hits[mate]) < 2)
            sample_common_seed(s, mate);
}

/* Among many places, more only help if the sample's true ones fit as poorly. In such a sample,
 * a pair that is the only place found is as sure as can be expected. */
static bool may_gain_from_near_seeds(const search *s, int depth) {
    if (places_seen(s) > FEW_PLACES) return is_diverged(s) && depth < CROWDED_DEPTH;
    return !(is_diverged(s) && s->best.paired && s->second_cost[0] == NO_PLACEMENT &&
             s->second_cost[1] == NO_PLACEMENT && s->best_alone[0] && s->best_alone[1]);
}

static void try_near_seeds(search *s) {
    int budgets[2];
    for (int depth = 0; depth < SEED_FLANK; depth++)
        for (int mate = 0; mate < s->read_count; mate++) {
            if (!judge_doubt(s, budgets)) return;
            const hit *h = s->best.hits[mate];
            if (budgets[mate] < MAX_PLACES || (h && h->cost < MISMATCH_COST)) continue;
            if (!may_gain_from_near_seeds(s, depth)) return;
            add_near_places(s, mate, depth);
            settle_hits(s);
        }
}

/* Mates that both cover their whole fragment may be supported by the same seeds. Their MAPQ counts
 * those once, and then rests on how rare all the seeds are: see evidence.c. */
static bool is_supported_twice_over(const search *s) {
    hit *const *best = s->best.hits;
    if (!s->best.paired || is_diverged(s)) return false;
    return insert_size(s, best[0], best[1]) <= min_int(s->reads[0]->length, s->reads[1]->length) &&
           max_int(seed_support(s, best[0]), seed_support(s, best[1])) < SURE_SUPPORT;
}

void find_placement(search *s) {
    int budgets[2];
    for (int mate = 0; mate < s->read_count; mate++) take_unique_seeds(s, mate);
    if ((s->plain = admit_plain_hits(s))) return;
    s->name_hash = hash_name(s->reads[0]);
    settle_hits(s);
    if (judge_doubt(s, budgets)) {
        for (int mate = 0; mate < s->read_count; mate++)
            take_rare_seeds(s, mate, whole(s->reads[mate]), RARE_PLACES);
        settle_hits(s);
        take_seeds_by_rarity(s);
        try_near_seeds(s);
    }
    if (is_supported_twice_over(s)) look_up_all_seeds(s, (int[]){true, true}), settle_hits(s);
    finish_search(s);
}

void look_up_other_seeds(search *s, int mate) {
    query *q = s->reads[mate];
    if (q->has_all_seeds) return;
    probe_all_seeds(q, s->table, &s->lines), prefetch_burst(&s->lines);
    finish_probes(s->genome, q, &s->lines), prefetch_burst(&s->lines);
}

/* Adds the hits on ALT contigs that seed_part would. The seeds do not count as taken. */
void seed_alts(search *s, int mate) {
    query *q = s->reads[mate];
    uint64_t taken[READ_BIT_WORDS];
    look_up_other_seeds(s, mate);
    take_rare_seeds(s, mate, whole(q), RARE_PLACES);
    memcpy(taken, q->taken, sizeof taken);
    for (int left = MAX_PLACES_FOR_PART, i = 0; i < SURE_SUPPORT; i++) {
        choice next = {.weight = INT_MAX};
        choose_seed(s, mate, whole(q), NULL, left, &next);
        if (!next.seed) break;
        add_alt_places(s, mate, next.seed);
        set_bit(q->taken, next.seed->offset);
        left -= next.seed->found.count;
    }
    memcpy(q->taken, taken, sizeof taken);
    prefetch_burst(&s->lines);
}

/* Adds the hits of the rarest seeds in part of a read, or up to `shared` bases outside it. Those
 * outside mostly lead to copies of what is placed already, so the part itself must match too. */
void seed_part(search *s, int mate, span part, int shared) {
    span wider = {part.start - shared, part.end + shared};
    look_up_other_seeds(s, mate);
    take_rare_seeds(s, mate, wider, RARE_PLACES);
    for (int left = MAX_PLACES_FOR_PART, taken = 0; taken < SURE_SUPPORT; taken++) {
        choice next = {.weight = INT_MAX};
        choose_seed(s, mate, wider, NULL, left, &next);
        if (!next.seed) break;
        int nearest = max_int(min_int(next.seed->offset, part.end - MIN_CLIP), part.start);
        add_places_like(s, mate, next.seed, (span){nearest, nearest + MIN_CLIP});
        mark_taken(s, mate, next.seed);
        left -= next.seed->found.count;
    }
}
