#define _GNU_SOURCE
#include "clips.h"

enum {
    LONGEST_INSERTION = 60, LONGEST_CLIP = 100,
    /* Bases that must agree. Inside an amplicon, the other mate refutes a match by chance. */
    SEED = 8, INNER_SEED = 6,
};

/* The reference, as far as the reads follow it, and then their clipped bases. */
typedef struct {
    int side; /* whether the clip lies before the aligned bases (0), or after them (1) */
    span clipped; /* its positions, had it been aligned */
    int reads, seed;
    uint8_t bases[LONGEST_CLIP];
} clipped_end;

typedef LIST(clipped_end) clipped_ends;

static const clipped_end NO_CLIP;

static uint8_t base_at(const region *r, const clipped_end *end, int64_t position) {
    bool is_clipped = end->clipped.start <= position && position < end->clipped.end;
    return is_clipped ? end->bases[position - end->clipped.start] : r->context->reference[position];
}

static int restored_beyond(const short_read *read, int64_t edge, int side) {
    span own = read->path.span;
    if (edge != (side ? read->mapped.end : read->mapped.start)) return 0;
    if (edge <= own.start || edge >= own.end) return 0;
    return side ? own.end - edge : edge - own.start;
}

/* The commonest base at each distance from `edge`, as far as half of the clips go. Only one mate of
 * a pair shows a clip, so each counts twice. */
static clipped_end consensus_at(const region *r, int64_t edge, int side) {
    clipped_end made = {side, {edge, edge}};
    int inner = 0;
    FOR_EACH(read, r->reads)
        if (restored_beyond(read, edge, side))
            made.reads += 2 * read->copies, inner += 2 * read->copies * !read->primer_bases[side];
    if (!is_common(r, edge, made.reads)) return NO_CLIP;
    made.seed = 2 * inner > made.reads ? INNER_SEED : SEED;
    int counts[LONGEST_CLIP][UNKNOWN_BASE + 1] = {0}, length = 0;
    FOR_EACH(read, r->reads) {
        int restored = restored_beyond(read, edge, side);
        const alignment *path = &read->path;
        const uint8_t *first = path->bases + (side ? path->length - restored : restored - 1);
        for (int i = 0; i < lesser(restored, LONGEST_CLIP); i++)
            counts[i][0] += read->copies, counts[i][first[side ? i : -i]] += read->copies;
    }
    while (length < LONGEST_CLIP && 4 * counts[length][0] >= made.reads) length++;
    for (int i = 0; i < length; i++) {
        uint8_t best = 1;
        for (uint8_t base = 2; base <= 8; base *= 2)
            if (counts[i][base] > counts[i][best]) best = base;
        made.bases[side ? i : length - 1 - i] = best;
    }
    made.clipped = side ? (span){edge, edge + length} : (span){edge - length, edge};
    return made;
}

/* Whether a haplotype has the clip already, with the bases that lead to it. */
static bool holds(const region *r, const haplotype *h, const clipped_end *end) {
    if (end == &NO_CLIP) return true;
    uint8_t bases[LONGEST_CLIP + SEED];
    int length = end->clipped.end - end->clipped.start + SEED;
    for (int i = 0; i < length; i++)
        bases[i] = base_at(r, end, end->clipped.start - end->side * SEED + i);
    return memmem(h->path.bases, h->path.length, bases, length);
}

/* A second spelling of the same reads would take their say from the first. */
static bool is_spelt(const region *r, const clipped_end *first, const clipped_end *second) {
    FOR_EACH(h, r->haplotypes)
        if (holds(r, h, first) && holds(r, h, second)) return true;
    return false;
}

/* The positions of the first end that face the second, with so many bases inserted. Only `seed` of
 * them are compared with the reference, as the rest of a clip may be new. */
static span facing(const clipped_end *first, const clipped_end *second, int length, int seed) {
    int64_t start = second->clipped.start + length, end = first->clipped.end;
    return (span){second == &NO_CLIP ? end - seed : start, first == &NO_CLIP ? start + seed : end};
}

/* The first end's bases up to `cut`, and from there the second's. */
static edit joined_at(region *r, const clipped_end *first, const clipped_end *second, int64_t cut,
                      int length) {
    int64_t end = second == &NO_CLIP ? cut - length : greater(second->clipped.end, cut - length);
    int64_t start = lesser(first == &NO_CLIP ? cut : lesser(first->clipped.start, cut), end);
    int count = end - start + length;
    uint8_t *bases = arena_take(&r->arena, count);
    for (int64_t at = start; at < start + count; at++)
        bases[at - start] = at < cut ? base_at(r, first, at) : base_at(r, second, at - length);
    return (edit){{start, end}, {bases, count}, greater(first->reads, second->reads)};
}

/* Adds the shortest insertion with which `seed` bases or more agree. False if there is none. */
static bool join(region *r, const clipped_end *first, const clipped_end *second, int seed,
                 edit_list *found) {
    for (int length = SHORTEST_DUPLICATION; length <= LONGEST_INSERTION; length++) {
        span both = facing(first, second, length, seed);
        int64_t at = both.start;
        while (at < both.end && base_at(r, first, at) == base_at(r, second, at - length)) at++;
        if (at < both.end || both.end - both.start < seed) continue;
        edit made = joined_at(r, first, second, both.start, length);
        *PUSH(&r->arena, *found) = made;
        return true;
    }
    return false;
}

/* A clip that is all the reference's is a duplication, which outweighs any other spelling. */
static void join_to_reference(region *r, const clipped_end *end, edit_list *found) {
    const clipped_end *first = end->side ? end : &NO_CLIP, *second = end->side ? &NO_CLIP : end;
    int length = end->clipped.end - end->clipped.start;
    if (length < end->seed || join(r, first, second, length, found)) return;
    if (!is_spelt(r, first, second)) join(r, first, second, end->seed, found);
}

void find_clipped_insertions(region *r, const activity *activity, edit_list *found) {
    clipped_ends ends = {0};
    for (int64_t at = r->active.start; at < lesser(r->active.end, r->padded.end - 1); at++) {
        if (activity->sites[0][at].evidence > r->context->model->active_evidence) continue;
        for (int side = 0; side < 2; side++) {
            clipped_end end = consensus_at(r, at + side, side);
            if (end.reads) *PUSH(&r->arena, ends) = end;
        }
    }
    FOR_EACH(first, ends) {
        join_to_reference(r, first, found);
        FOR_EACH(second, ends)
            if (first->side && !second->side && !is_spelt(r, first, second))
                join(r, first, second, INNER_SEED, found);
    }
}
