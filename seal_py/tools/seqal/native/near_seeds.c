/* Looks up a read's seeds with one base changed, for a read that its own seeds do not place.
 *
 * The index holds a fifth of all 19-mers, so an exact match of 19 to 28 bases may hold no seed. It
 * nearly always holds all of a seed but a base or two at one end. Only a seed's middle decides
 * that it is one, so with another base near its end it is still in the index.
 *
 *   exact match     ..x===================x..
 *   nearest seed      x====mmmmmmmmm=====        found by changing its first base: depth 0
 */
#include "search.h"

enum {
    BATCH = 48,       /* look-ups that memory is asked for at once */
    MAX_OVERHANG = 3, /* bases of a seed beyond the end of the read: 64 look-ups */
    SHORT_READ = 50,  /* bases; a shorter read has so few seeds that every change is tried */
    /* In a sample that is close to its reference, a read that no seed places is nearly always
     * foreign. So only transitions are tried, which are most variants, and only so deep. */
    TRANSITION = 2,
    TRANSITION_DEPTH = 2,
    MAX_SEED_PLACES = 8, /* a commoner near seed leads only into a repeat */
    MAX_NEAR_PLACES = 32,
};

typedef struct {
    seed seeds[BATCH];
    int count, places_left, first_change, last_change, mate;
} lookups;

static void finish_lookups(search *s, lookups *l) {
    int mate = l->mate;
    prefetch_burst(&s->lines);
    for (seed *seed = l->seeds; l->count; seed++, l->count--) {
        seed->found = finish_probe(seed->probe);
        int count = seed->found.count, first = s->hit_count;
        if (!count) continue;
        if (count > min_int(MAX_SEED_PLACES, l->places_left)) {
            /* Its part in the read is exact, so a few of its places are rivals to any hit. */
            if (seed->offset < 0 || seed->offset + SEED_LENGTH > s->reads[mate]->length)
                sift_places(s, mate, seed, 0, min_int(count, MAX_SEED_PLACES / 2));
            continue;
        }
        l->places_left -= count;
        add_places(s, mate, seed);
        for (int i = first; i < s->hit_count; i++) s->hits[i].nearly_seeded = true;
    }
}

static inline void start_lookup(search *s, lookups *l, seed_hash hashed, int offset) {
    seed *seed = l->seeds + l->count++;
    seed->probe = start_probe(s->table, hashed.hash, &s->lines);
    seed->offset = offset, seed->flipped = hashed.flipped;
    if (l->count == BATCH) finish_lookups(s, l);
}

static inline void change_base(search *s, lookups *l, uint64_t bases, int offset, int at) {
    uint64_t other = reverse_complement_seed(bases);
    int shift = 2 * at, other_shift = 2 * (SEED_LENGTH - 1 - at);
    for (int change = l->first_change; change <= l->last_change; change++) {
        uint64_t here = (uint64_t)change << shift, there = (uint64_t)change << other_shift;
        start_lookup(s, l, hash_strands(bases ^ here, other ^ there), offset);
    }
}

/* Each 19-mer of the read is left to the nearest seed, whose far end then lies outside it. */
static void change_seeds(search *s, int mate, lookups *l, int depth) {
    const query *q = s->reads[mate];
    bool all = q->length < SHORT_READ;
    for (const seed *seed = q->seeds, *end = seed + q->seed_count; seed < end; seed++) {
        int offset = seed->offset, last = q->length - SEED_LENGTH;
        bool head = passes_filter(&s->table->filter, seed_at(q->packed[0], offset));
        bool tail = passes_filter(&s->table->filter, seed_at(q->packed[1], last - offset));
        if (!(head | tail)) continue;
        int before = seed == q->seeds ? offset : (offset - seed[-1].offset) / 2;
        int after = seed + 1 == end ? last - offset : (seed[1].offset - offset - 1) / 2;
        uint64_t bases = seed_at(q->packed[0], offset);
        if (head & (all | (depth < after))) change_base(s, l, bases, offset, depth);
        if (tail & (all | (depth < before)))
            change_base(s, l, bases, offset, SEED_LENGTH - 1 - depth);
    }
}

/* A syncmer near one strand's start makes a seed of whatever bases lie before the read. */
static void overhang(search *s, int mate, lookups *l, bool reverse, int beyond) {
    const query *q = s->reads[mate];
    uint8_t ranks[SEED_LENGTH + KERNEL_SLACK];
    uint64_t syncmers = 0, inside = q->packed[reverse][0] << 2 * beyond & first_bases(SEED_LENGTH);
    if (!passes_filter(&s->table->filter, inside)) return;
    s->kernels->mark_syncmers(q->codes[reverse], SEED_LENGTH, ranks, &syncmers);
    if (!(syncmers >> (SEED_FLANK - beyond) & 1)) return;
    for (uint64_t before = 0; before < 1u << 2 * beyond; before++) {
        uint64_t bases = inside | before;
        seed_hash hashed = hash_strands(bases, reverse_complement_seed(bases));
        hashed.flipped ^= reverse;
        start_lookup(s, l, hashed, reverse ? q->length - SEED_LENGTH + beyond : -beyond);
    }
}

/* Changes the base that lies `depth` from an end of each seed. */
void add_near_places(search *s, int mate, int depth) {
    int length = s->reads[mate]->length;
    bool thorough = length < SHORT_READ || is_diverged(s);
    lookups l;
    l.count = 0, l.mate = mate, l.places_left = MAX_NEAR_PLACES;
    l.first_change = thorough ? 1 : TRANSITION, l.last_change = thorough ? 3 : TRANSITION;
    if (thorough || depth < TRANSITION_DEPTH) change_seeds(s, mate, &l, depth);
    for (int strand = 0; strand < 2 && depth < MAX_OVERHANG && length >= SEED_LENGTH; strand++)
        overhang(s, mate, &l, strand, depth + 1);
    finish_lookups(s, &l);
}
