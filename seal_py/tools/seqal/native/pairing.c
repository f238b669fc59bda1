/* Keeps the best placement of a template as hits come in, by branch and bound.
 *
 * A placement costs the sum of its hits' costs, and a little for an odd insert size or
 * UNPAIRED_COST for none. Gaps are tried and mates are sought only for hits whose floor could
 * still bring a placement within the margin of the best. */
#include <stdlib.h>

#include "search.h"

enum {
    /* Effort for one template, which only common repeats use up. Of the cells of dynamic
     * programming, some are kept for each read's best hit and the mates beside it. */
    MAX_RESCUES = 96,
    MAX_CELLS_FOR_LEADERS = 200000,
    MAX_CELLS_FOR_RIVALS = 200000,
    MAX_CELLS_DIVERGED = 1000000, /* in a sample where most hits need gaps */
    /* The same for a template that is adrift; a third of it may go while seeding. */
    MAX_RESCUES_ADRIFT = 15,
    MAX_CELLS_ADRIFT = 24000,
    CROWD = 24,               /* hits; with fewer, full effort is cheap */
    BASES_PER_POOR_POINT = 6, /* a fit is poor from 3% of mismatches */
    FRAGMENTARY_SCORE = 50,   /* a microsatellite or a repeat's end gives as much */
    BASES_PER_CHEAP_POINT = 8, /* see cheap_cost: a band of 31 diagonals for 150 bases */
    MAX_CLOSE_RIVALS = 16,     /* placements one mismatch behind the best: MAPQ 13 */
    TIE_WEIGHT = 4,            /* as how many of those an equal one counts */
    FEW_TO_SORT = 12,          /* hits; with more, comparisons are mispredicted too often */
    /* Phred. Real libraries have heavier tails than a normal distribution. */
    MAX_INSERT_PENALTY = 40,
};

/* From one 5' end to the other, or 0 if the hits are not the two ends of a fragment. */
int insert_size(const search *s, const hit *a, const hit *b) {
    int64_t size = a->reverse ? a->end - b->start : b->end - a->start;
    bool convincing = min_int(a->peak, b->peak) >= MIN_PAIRED_SCORE;
    return convincing && size > 0 && size <= s->inserts.high ? size : 0;
}

/* Phred. A normal density falls by 2.17 for each squared deviation; real ones fall more slowly. */
int insert_penalty(const insert_sizes *inserts, int size) {
    int distance = size - inserts->median;
    int spread = distance < 0 ? inserts->spread_below : inserts->spread_above;
    return min_int(9 * distance * distance / (5 * spread * spread), MAX_INSERT_PENALTY);
}

static int cost_alone(const search *s, int mate) {
    if (mate == s->read_count) return 0;
    const hit *h = s->best_alone[mate];
    return h ? h->cost : unplaced_cost(s, mate);
}

static int unpaired_cost(const search *s) { return s->read_count == 2 ? UNPAIRED_COST : 0; }

static void update_best(search *s) {
    int cost = cost_alone(s, 0) + cost_alone(s, 1) + unpaired_cost(s);
    if (s->best_pair.cost <= cost) s->best = s->best_pair;
    else s->best = (placement){{s->best_alone[0], s->best_alone[1]}, cost, false};
}

/* How far behind the best a placement is still pursued. */
static int slack(const search *s) { return s->close_rivals < MAX_CLOSE_RIVALS ? s->margin : 0; }

static int highest_useful_cost(const search *s) { return s->best.cost + slack(s); }

/* What a read costs in the best placement. */
static int known_cost(const search *s, int mate) {
    return s->best.paired ? s->best.hits[mate]->cost : cost_alone(s, mate);
}

/* A read is not taken from its best place for a far worse one, however well the mate fits there. */
int highest_read_cost(const search *s, int mate) {
    return known_cost(s, mate) + slack(s) + (s->best.paired ? 0 : unpaired_cost(s));
}

static void note_alone(search *s, hit *h) {
    const hit *best = s->best_alone[h->mate];
    if (h->peak < MIN_SCORE) return;
    if (best && max_int(best->cost, h->cost) < s->second_cost[h->mate] && !same_place(best, h))
        s->second_cost[h->mate] = max_int(best->cost, h->cost);
    if (best && best->cost < h->cost) return;
    s->best_alone[h->mate] = h;
    update_best(s);
}

static int pair_cost(const search *s, const hit *h, const hit *mate) {
    int size = insert_size(s, h, mate);
    if (!size) return NO_PLACEMENT;
    return h->cost + mate->cost + insert_penalty(&s->inserts, size) / PHRED_PER_POINT;
}

static void note_pair(search *s, hit *h, hit *mate) {
    if (h->cost + mate->cost >= s->best_pair.cost) return;
    int cost = pair_cost(s, h, mate);
    if (cost >= s->best_pair.cost) return;
    if (cost < s->best_pair.cost - 1) s->close_rivals = 0;
    s->best_pair.hits[h->mate] = h, s->best_pair.hits[mate->mate] = mate;
    s->best_pair.cost = cost;
    update_best(s);
}

static int mates_of(search *s, const hit *h, hit **mates) {
    return s->read_count == 2 ? hits_beside(s, h, mates) : 0;
}

static void note_hit(search *s, hit *h) {
    note_alone(s, h);
    if (h->cost >= s->best.cost) return;
    hit *mates[MAX_BESIDE];
    for (int i = mates_of(s, h, mates); i--;) note_pair(s, h, mates[i]);
}

void admit_hit(search *s, hit *h) { measure_hit(s, h), note_hit(s, h); }

static bool leads(const search *s, const hit *h) { return h && h == s->best_alone[h->mate]; }

/* Until a good placement is known, every chance hit could matter, and would get the widest band.
 * So while seeding goes on, gaps are only sought that bring a hit to this cost or less. */
static int cheap_cost(const search *s, const hit *h) {
    return CHEAPEST_GAP + s->reads[h->mate]->length / BASES_PER_CHEAP_POINT + handicap(s, h);
}

/* Whether each read fits badly at its best, and nearly as well elsewhere. Such a template mostly
 * comes from a repeat's copy that the reference lacks, and no effort would find it a sure place. */
static bool is_adrift(const search *s) {
    if (is_diverged(s) || s->hit_count < CROWD) return false;
    for (int mate = 0; mate < s->read_count; mate++) {
        const hit *h = s->best_alone[mate];
        if (!h) continue;
        if (h->cost <= s->reads[mate]->length / BASES_PER_POOR_POINT) return false;
        bool stands_out = s->second_cost[mate] > h->cost + CHEAPEST_GAP + 1 + h->cost / 8;
        if (stands_out && h->peak > FRAGMENTARY_SCORE) return false;
    }
    return true;
}

static int cells_for_rivals(const search *s) {
    if (is_diverged(s)) return s->seeding ? MAX_CELLS_FOR_RIVALS : MAX_CELLS_DIVERGED;
    if (!is_adrift(s)) return MAX_CELLS_FOR_RIVALS;
    return s->seeding ? MAX_CELLS_ADRIFT / 3 : MAX_CELLS_ADRIFT;
}

static bool may_rescue(const search *s, const hit *h) {
    int done = MAX_RESCUES - s->rescues_left;
    if (done < (s->seeding ? MAX_RESCUES_ADRIFT / 3 : MAX_RESCUES_ADRIFT)) return true;
    return s->rescues_left > 0 && (leads(s, h) || !is_adrift(s));
}

/* A long gap is only sought beside an alignment that is good as far as it goes. */
static bool is_clean(const hit *h) {
    return points_lost(h) <= 2 * MISMATCH_COST && h->peak >= MIN_SCORE + 2 * MISMATCH_COST;
}

/* Tries gaps if they could matter with a mate that costs `mate_cost`, perhaps at `partner`. */
static void refine(search *s, hit *h, int mate_cost, const hit *partner) {
    int highest = highest_useful_cost(s) - mate_cost;
    if (h->floor == h->cost || h->floor > highest || is_crossed(h)) return;
    int affordable = s->seeding ? min_int(highest, cheap_cost(s, h)) : highest;
    bool leading = leads(s, h) || leads(s, partner);
    if (s->band_cells > (cells_for_rivals(s) + leading * MAX_CELLS_FOR_LEADERS)) {
        h->postponed = true;
        if (s->seeding) return;
        s->out_of_cells[h->mate] = true, s->out_of_cells[!h->mate] |= partner != NULL;
        return;
    }
    gap_kind kind = is_clean(h) ? LONG_GAPS : leading || is_diverged(s) ? SHORT_GAPS : LIKELY_GAPS;
    if (h->floor <= affordable) try_gaps(s, h, affordable, kind), note_alone(s, h);
    h->postponed |= h->floor < h->cost && h->floor <= highest;
}

/* Returns the least cost of a pair that `h` is in. */
static int refine_pairs(search *s, hit *h) {
    hit *mates[MAX_BESIDE];
    int least = NO_PLACEMENT;
    for (int i = mates_of(s, h, mates); i--;) {
        refine(s, h, mates[i]->floor, mates[i]);
        refine(s, mates[i], h->floor, h);
        note_pair(s, h, mates[i]);
        least = min_int(least, pair_cost(s, h, mates[i]));
    }
    return least;
}

/* Returns the least cost of a pair that `h` is then in. */
static int search_beside(search *s, hit *h, bool closely) {
    int first = s->hit_count;
    rescue_mate(s, h, highest_useful_cost(s) - h->floor, closely);
    for (int i = first; i < s->hit_count; i++) admit_hit(s, s->hits + i);
    return refine_pairs(s, h);
}

/* What a read is likely to cost, at best, in a place that is not yet among its hits. It differs
 * from there in every taken seed, and its errors count against it wherever it goes. */
static int unseen_cost(const search *s, int mate) {
    return max_int(known_cost(s, mate), MISMATCH_COST * disjoint_seeds_taken(s->reads[mate]));
}

/* Once many placements come close to the best, MAPQ will be low whatever else is found, and only
 * one that is as good or better is worth pursuing. */
static void note_rival(search *s, const hit *h, int cost) {
    const hit *best = s->best.hits[h->mate];
    if (!s->best.paired || llabs(h->diagonal - best->diagonal) <= s->inserts.high) return;
    int behind = cost - s->best.cost;
    s->close_rivals += behind < MISMATCH_COST - 1 ? TIE_WEIGHT : behind < CHEAPEST_GAP;
    if (s->close_rivals >= MAX_CLOSE_RIVALS) s->crowded_cost = s->best.cost;
}

static void pursue(search *s, hit *h) {
    int mate = !h->mate;
    if (h->floor > highest_useful_cost(s)) return;
    int paired = refine_pairs(s, h);
    refine(s, h, cost_alone(s, mate) + unpaired_cost(s), NULL);
    if (s->read_count == 1 || h->rescued || h->searched_beside) return;
    /* No need to seek a mate if the one beside it fits as well as the best placement's. */
    if (s->best.paired && paired - h->cost <= s->best.cost - known_cost(s, h->mate)) return;

    if (h->floor + known_cost(s, mate) > highest_useful_cost(s)) return;
    int unseen = unseen_cost(s, mate);
    refine(s, h, unseen, NULL);
    if (h->peak < MIN_PAIRED_SCORE || h->cost + unseen > highest_useful_cost(s)) return;
    /* Nor is a sure read sought beside a match too short to place its mate. */
    if (h->peak < MIN_SCORE && seed_support(s, s->best.hits[mate]) == SURE_SUPPORT) return;
    if (may_rescue(s, h)) note_rival(s, h, search_beside(s, h, false));
    else if (s->seeding && s->rescues_left > 0) h->postponed = true;
    else if (s->rescues_left > 0 || seed_support(s, s->best.hits[mate]) < SURE_SUPPORT)
        s->neglected_cost = min_int(s->neglected_cost, h->cost + unseen);
}

/* A key is a cost times MAX_HITS, plus a hit's number. Keys come in the order of those numbers. */
static void sort_by_digits(uint32_t *keys, int count) {
    enum { DIGIT_BITS = 6, DIGITS = 1 << DIGIT_BITS };
    uint32_t from[MAX_HITS], any = 0;
    for (int i = 0; i < count; i++) any |= keys[i];
    for (int shift = __builtin_ctz(MAX_HITS); any >> shift; shift += DIGIT_BITS) {
        uint16_t starts[DIGITS + 1] = {0};
        for (int i = 0; i < count; i++) starts[((from[i] = keys[i]) >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
        for (int i = 0; i < count; i++) keys[starts[(from[i] >> shift) % DIGITS]++] = from[i];
    }
}

static void sort_by_insertion(uint32_t *keys, int count) {
    for (int i = 1; i < count; i++) {
        uint32_t key = keys[i];
        int at = i;
        for (; at && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
        keys[at] = key;
    }
}

/* Whether a hit was spared some work, for a reason that may hold no longer. */
static bool has_work_left(const search *s, const hit *h) {
    if (h->postponed) return true;
    return s->best.paired && h != s->best.hits[h->mate] && !h->searched_beside &&
           h->cost <= known_cost(s, h->mate) + slack(s);
}

/* Pursues some hits cheapest first, which tightens the bound soonest. */
static void pursue_all(search *s, int first, int end, bool again) {
    uint32_t order[MAX_HITS];
    int count = 0;
    for (int i = first; i < end; i++) {
        const hit *h = s->hits + i;
        order[count] = h->cost * MAX_HITS + i;
        count += (h->floor <= highest_useful_cost(s)) & (!again || has_work_left(s, h));
    }
    if (count <= FEW_TO_SORT) sort_by_insertion(order, count);
    else sort_by_digits(order, count);
    for (int i = 0; i < count; i++) pursue(s, s->hits + order[i] % MAX_HITS);
}

/* Measures and pursues the new hits, and those that they lead to. */
void settle_hits(search *s) {
    prefetch_burst(&s->lines);
    while (s->settled_count < s->hit_count) {
        int first = s->settled_count, end = s->settled_count = s->hit_count;
        for (int i = first; i < end; i++)
            if (!s->hits[i].measured) admit_hit(s, s->hits + i);
        pursue_all(s, first, end, false);
    }
}

static bool fits_well(const search *s, const hit *h) {
    int length = s->reads[h->mate]->length;
    return h->read_end - h->read_start == length && 100 * h->cost <= USUAL_DIVERGENCE * length;
}

static bool are_plain(const search *s, const hit *a, const hit *b) {
    for (const hit *h = a; h <= b; h++)
        if (!fits_well(s, h) || seed_support(s, h) < PLAIN_SUPPORT) return false;
    if (a == b) return seed_support(s, a) == SURE_SUPPORT;
    return a->contig == b->contig && a->reverse != b->reverse && insert_size(s, a, b);
}

/* Most templates have one hit for each read, which fit from end to end as a likely pair. If their
 * seeds leave no doubt either, there is nothing to pursue or to weigh. */
bool admit_plain_hits(search *s) {
    hit *a = s->hits, *b = a + s->read_count - 1;
    if (s->hit_count != s->read_count || a->mate || b->mate != s->read_count - 1) return false;
    for (hit *h = a; h <= b; h++) measure_hit(s, h);
    if (are_plain(s, a, b)) return true;
    for (hit *h = a; h <= b; h++) note_hit(s, h);
    return false;
}

/* Before a read gives up its own best place for its mate's sake, the mate gets every chance there:
 * floors are only estimates, and miss some gaps in tandem repeats. */
static void appeal(search *s, hit *h) {
    if (!h || !s->best.paired || h->cost >= s->best.hits[h->mate]->cost) return;
    if (!h->searched_beside) search_beside(s, h, false);
    hit *mates[MAX_BESIDE];
    for (int i = mates_of(s, h, mates); i--;)
        if (!mates[i]->fully_gapped || mates[i]->gaps_tried == LIKELY_GAPS)
            mates[i]->floor = min_int(mates[i]->floor, CHEAPEST_GAP + handicap(s, mates[i]));
    refine_pairs(s, h);
    settle_hits(s);
}

/* Does the work that was put off while better hits could still come. */
void finish_search(search *s) {
    s->seeding = false;
    pursue_all(s, 0, s->hit_count, true);
    settle_hits(s);
    for (int mate = 0; mate < 2 && s->read_count == 2 && !s->best.paired; mate++)
        if (s->best_alone[mate]) search_beside(s, s->best_alone[mate], true), settle_hits(s);
    for (int mate = 0; mate < 2; mate++) appeal(s, s->best_alone[mate]);
    /* A read that leans on its mate may have other places near by, in a tandem repeat. */
    for (int mate = 0; mate < 2 && s->best.paired; mate++) {
        hit *other = s->best.hits[!mate];
        if (other->searched_beside || seed_support(s, s->best.hits[mate]) >= PLAIN_SUPPORT)
            continue;
        search_beside(s, other, false);
        settle_hits(s);
    }
    s->close_rivals = 0;
}

/* What decides between equal places. */
uint64_t hash_name(const query *q) {
    uint64_t hash = q->name_length;
    int i = 0;
    for (; i + 8 <= q->name_length; i += 8) hash = mix(hash ^ load_word(q->name + i));
    for (; i < q->name_length; i++) hash = hash * 257 + q->name[i];
    return mix(hash);
}

void start_search(search *s) {
    clear_hits(s);
    s->rescues_left = MAX_RESCUES, s->band_cells = 0;
    s->close_rivals = 0, s->crowded_cost = NO_PLACEMENT;
    s->margin = MARGIN, s->seeding = true, s->divergence = 0;
    s->out_of_cells[0] = s->out_of_cells[1] = false;
    s->neglected_cost = NO_PLACEMENT;
    s->second_cost[0] = s->second_cost[1] = NO_PLACEMENT;
    s->sifted_out[0] = s->sifted_out[1] = 0;
    s->near_miss_counts[0] = s->near_miss_counts[1] = 0;
    s->best_alone[0] = s->best_alone[1] = NULL;
    s->best_pair = (placement){.cost = NO_PLACEMENT, .paired = true};
    update_best(s);
    for (int i = 0; i < 4; i++)
        s->words[i / 2][i % 2].current = s->tiles[i / 2][i % 2].current = false;
}
