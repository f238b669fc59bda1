/* The likeliest paths through the graph, best first. At each fork, a path's chance is multiplied
 * by its edge's share of the reads. */
#include "graph.h"

enum { MAX_PATH_LENGTH = 2048 };

/* An edge, and those after it up to the next fork or the reference's end. */
typedef struct {
    const uint8_t *bases;
    int length, end;
    int merge, merging_weight; /* the first vertex that others enter too, and its weight */
} leg;

typedef struct path {
    const struct path *before;
    const leg *last;
    int length;
    double chance;
} path;

typedef struct {
    const graph *graph;
    int *onward; /* for each vertex, how many of its edges lead to the reference's end */
    leg *legs; /* by first edge, made when first needed */
    LIST(path *) heap;
} search;

static bool leads_to_end(const search *s, int v) {
    return s->onward[v] || v == s->graph->reference_count - 1;
}

static void count_onward_edges(search *s) {
    const graph *g = s->graph;
    int *reached = TAKE(g->arena, int, g->vertices.count), count = 0;
    /* The reference leads there, so only the branches that join it are searched. */
    for (int v = 0; v < g->reference_count; v++) {
        s->onward[v] = v < g->reference_count - 1;
        reached[count] = v, count += g->vertices.items[v].ins > (v > 0);
    }
    for (int i = 0; i < count; i++)
        FOR_IN_EDGES(e, g, reached[i]) {
            if (is_reference_edge(g, e)) continue;
            int from = g->edges.items[e].from;
            if (!leads_to_end(s, from)) reached[count++] = from;
            s->onward[from]++;
        }
}

static const leg *leg_from(search *s, int first) {
    const graph *g = s->graph;
    if (s->legs[first].bases) return &s->legs[first];
    uint8_t bases[MAX_PATH_LENGTH];
    leg made = {.merge = NONE};
    for (int e = first;;) {
        int v = g->edges.items[e].to;
        /* The plain stretches of the reference are most of every leg. */
        for (const vertex *at = &g->vertices.items[v];
             v < g->reference_count - 1 && at->ins == 1 && at->outs == 1 &&
             made.length < MAX_PATH_LENGTH - 1;
             at++)
            bases[made.length++] = at->base, e = v++;
        made.end = v;
        bases[made.length++] = g->vertices.items[v].base;
        if (made.merge == NONE && g->vertices.items[v].ins > 1)
            made.merge = v, made.merging_weight = g->edges.items[e].weight;
        if (v == g->reference_count - 1 || s->onward[v] > 1 || made.length == MAX_PATH_LENGTH)
            break;
        e = g->vertices.items[v].first_out;
        while (!leads_to_end(s, g->edges.items[e].to)) e = g->edges.items[e].next_out;
    }
    made.bases = memcpy(arena_take(g->arena, made.length), bases, made.length);
    s->legs[first] = made;
    return &s->legs[first];
}

static void push(search *s, path added) {
    path *kept = TAKE(s->graph->arena, path, 1);
    *kept = added;
    (void)PUSH(s->graph->arena, s->heap);
    int at = s->heap.count - 1;
    for (; at && s->heap.items[(at - 1) / 2]->chance < added.chance; at = (at - 1) / 2)
        s->heap.items[at] = s->heap.items[(at - 1) / 2];
    s->heap.items[at] = kept;
}

static const path *pop(search *s) {
    path **heap = s->heap.items, *best = heap[0], *moved = heap[--s->heap.count];
    int at = 0;
    for (int child; (child = 2 * at + 1) < s->heap.count; at = child) {
        child += child + 1 < s->heap.count && heap[child + 1]->chance > heap[child]->chance;
        if (heap[child]->chance <= moved->chance) break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return best;
}

static bool is_deletion_of(const leg *shorter, const leg *longer) {
    int prefix =
        common_prefix(shorter->bases, longer->bases, lesser(shorter->length, longer->length));
    int rest = shorter->length - prefix;
    return shorter->merge == longer->merge && shorter->merge != NONE &&
           shorter->length < longer->length &&
           common_suffix(shorter->bases + shorter->length, longer->bases + longer->length, rest) ==
               rest;
}

/* HaplotypeCaller reduces the shorter side of a lone indel to one edge, with the weight of both its
 * ends. That decides which paths are kept where there are too many. */
static int weight_of(search *s, int e) {
    const graph *g = s->graph;
    const leg *own = leg_from(s, e);
    int weight = g->edges.items[e].weight, fork = g->edges.items[e].from;
    FOR_OUT_EDGES(other, g, fork)
        if (other != e && leads_to_end(s, g->edges.items[other].to) &&
            !is_deletion_of(own, leg_from(s, other)))
            return weight;
    return weight + (own->merge != g->edges.items[e].to ? own->merging_weight : 0);
}

static void extend(search *s, const path *from) {
    const graph *g = s->graph;
    int total = 0;
    FOR_OUT_EDGES(e, g, from->last->end)
        if (leads_to_end(s, g->edges.items[e].to)) total += weight_of(s, e);
    FOR_OUT_EDGES(e, g, from->last->end) {
        if (!leads_to_end(s, g->edges.items[e].to)) continue;
        const leg *next = leg_from(s, e);
        double chance = from->chance * weight_of(s, e) / total;
        if (from->length + next->length < MAX_PATH_LENGTH)
            push(s, (path){from, next, from->length + next->length, chance});
    }
}

static sequence spell(arena *arena, const path *p) {
    int length = p->length;
    uint8_t *bases = arena_take(arena, length);
    for (; p; p = p->before)
        memcpy(bases + p->length - p->last->length, p->last->bases, p->last->length);
    return (sequence){bases, length};
}

int best_paths(const graph *g, sequence paths[MAX_PATHS]) {
    search s = {g, TAKE_ZEROS(g->arena, int, g->vertices.count),
                TAKE_ZEROS(g->arena, leg, g->edges.count)};
    int *visits = TAKE_ZEROS(g->arena, int, g->vertices.count), count = 0;
    count_onward_edges(&s);
    leg start = {g->reference, g->k, 0};
    push(&s, (path){NULL, &start, g->k, 1});
    while (s.heap.count && count < MAX_PATHS) {
        const path *best = pop(&s);
        if (best->last->end == g->reference_count - 1) paths[count++] = spell(g->arena, best);
        else if (visits[best->last->end]++ < MAX_PATHS) extend(&s, best);
    }
    return count;
}
