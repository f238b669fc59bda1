/* Picks the seeds that may lead to copies of a read that is placed already, for XA.
 *
 * In a family such as Alu, a read's rarest seeds are those with a change of its own, and a close
 * copy shares only commoner ones. But a copy that is still unseen differs in every seed that has
 * been taken, and may differ in only four bases of 100. So the search goes deep only for a read
 * that has few such seeds. */
#include <stdlib.h>

#include "search.h"

enum {
    /* Places for one read. With the first seeds alone, if most are repeated or few are: */
    PLACES_FOR_FIRST_SEEDS = 48,
    PLACES_FOR_FEW_SEEDS = 24,
    /* With all seeds, while fewer than three disjoint ones are taken, or three, or more: */
    PLACES_IF_LIKELY = 800,
    PLACES_IF_POSSIBLE = 200,
    PLACES_IF_UNLIKELY = 40,

    LEAST_REPEATED_PERCENT = 60, /* of a read's seeds: a close copy shares about as many */
    /* Of seeds with TOO_MANY places. In so large a family, a read has no close copy or too many. */
    MOST_COMMON_PERCENT = 15,
    TIMES_AS_MANY = 4,     /* see close_seeds_like */
    PLACES_IN_A_STEP = 48, /* of seeds that are taken together, so that cache misses overlap */

    KEYS_AT_ONCE = 8,      /* in a vector: whole ones spare each loop an unpredictable end */
    KEYS_PER_PLACE = 1024, /* a seed's key is its count of places, and then its number */
    CLOSED = TOO_MANY * KEYS_PER_PLACE,
};

static int places_for_copies(const query *q) {
    if (!q->has_all_seeds)
        return 2 * q->repeated_count > q->seed_count ? PLACES_FOR_FIRST_SEEDS
                                                     : PLACES_FOR_FEW_SEEDS;
    if (100 * q->repeated_count < LEAST_REPEATED_PERCENT * q->seed_count ||
        100 * q->common_count > MOST_COMMON_PERCENT * q->seed_count)
        return PLACES_IF_UNLIKELY;
    int taken = disjoint_seeds_taken(q);
    return taken < 3 ? PLACES_IF_LIKELY : taken == 3 ? PLACES_IF_POSSIBLE : PLACES_IF_UNLIKELY;
}

/* Seeds that overlap share most of their places, unless one has several times as many. */
static void close_seeds_like(copy_search *c, const seed *taken) {
    int32_t offset = taken->offset, more = TIMES_AS_MANY * taken->found.count * KEYS_PER_PLACE;
    for (int i = 0, count = c->seed_count & -KEYS_AT_ONCE; i < count; i++) {
        bool alike = (abs(c->offsets[i] - offset) < SEED_LENGTH) & (c->keys[i] < more);
        c->keys[i] = alike ? CLOSED : c->keys[i];
    }
}

static void list_open_seeds(const query *q, copy_search *c) {
    c->seed_count = (q->seed_count + KEYS_AT_ONCE - 1) & -KEYS_AT_ONCE;
    for (int i = 1; i <= KEYS_AT_ONCE; i++)
        c->keys[c->seed_count - i] = CLOSED, c->offsets[c->seed_count - i] = 0;
    for (int i = 0; i < q->seed_count; i++) {
        int count = q->seeds[i].found.count;
        c->keys[i] = count < 2 ? CLOSED : count * KEYS_PER_PLACE + i;
        c->offsets[i] = q->seeds[i].offset;
    }
    for (const seed *seed = q->seeds; seed < q->seeds + q->seed_count; seed++)
        if ((seed->found.count > 1) & has_bit(q->taken, seed->offset)) close_seeds_like(c, seed);
}

static bool take_rarest_seeds(search *s, int mate, copy_search *c, int highest_cost) {
    query *q = s->reads[mate];
    const seed *seeds[PLACES_IN_A_STEP / 2 + 1];
    int count = 0;
    for (int before = c->places;;) {
        int32_t key = CLOSED;
        for (int i = 0; i < (c->seed_count & -KEYS_AT_ONCE); i++) key = min_int(key, c->keys[i]);
        int places = c->places + key / KEYS_PER_PLACE;
        if (key == CLOSED || (count && places > before + PLACES_IN_A_STEP) ||
            places > places_for_copies(q))
            break;
        const seed *seed = seeds[count++] = q->seeds + key % KEYS_PER_PLACE;
        set_bit(q->taken, seed->offset), close_seeds_like(c, seed), c->places = places;
    }
    seeds[count] = NULL;
    if (count) add_copies_from_seeds(s, mate, seeds, highest_cost);
    return count;
}

/* Whether two thirds of the first seeds were too common to take, in a family that is not huge. */
static bool needs_all_seeds(const query *q) {
    int untaken = 0;
    for (int i = 0; i < q->seed_count; i++) untaken += !has_bit(q->taken, q->seeds[i].offset);
    return 3 * untaken >= 2 * q->seed_count && q->common_count <= 1;
}

/* One step, whose hits are measured. False if no more is worth its time. */
bool add_more_copies(search *s, int mate, copy_search *c, int highest_cost) {
    query *q = s->reads[mate];
    if (!q->repeated_count) return false;
    if (!c->seed_count) list_open_seeds(q, c);
    if (take_rarest_seeds(s, mate, c, highest_cost)) return true;
    if (q->has_all_seeds || !needs_all_seeds(q)) return false;
    hit *h = s->hits + s->hit_count;
    look_up_other_seeds(s, mate), take_unique_seeds(s, mate);
    for (; h < s->hits + s->hit_count; h++) measure_hit(s, h);
    c->seed_count = 0;
    return true;
}
