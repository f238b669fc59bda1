/* The likeliest paths through the graph, best first. At each fork, a path's chance is multiplied
 * by its edge's share of the reads. */
#include "graph.h"

enum { MAX_PATH_LENGTH = 2048 };

/* An edge, and those after it up to the next fork or the reference's end. */
typedef struct {
    const uint8_t *bases;
    int length, end;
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
    reached[count++] = g->reference_count - 1;
    for (int i = 0; i < count; i++)
        FOR_IN_EDGES(e, g, reached[i]) {
            int from = g->edges.items[e].from;
            if (!leads_to_end(s, from)) reached[count++] = from;
            s->onward[from]++;
        }
}

static const leg *leg_from(search *s, int first) {
    const graph *g = s->graph;
    if (s->legs[first].bases) return &s->legs[first];
    uint8_t bases[MAX_PATH_LENGTH];
    int length = 0, v = g->edges.items[first].to;
    for (;;) {
        bases[length++] = g->vertices.items[v].base;
        if (v == g->reference_count - 1 || s->onward[v] > 1 || length == MAX_PATH_LENGTH) break;
        int e = g->vertices.items[v].first_out;
        while (!leads_to_end(s, g->edges.items[e].to)) e = g->edges.items[e].next_out;
        v = g->edges.items[e].to;
    }
    s->legs[first] = (leg){memcpy(arena_take(g->arena, length), bases, length), length, v};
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

static void extend(search *s, const path *from) {
    const graph *g = s->graph;
    int total = 0;
    FOR_OUT_EDGES(e, g, from->last->end)
        if (leads_to_end(s, g->edges.items[e].to)) total += g->edges.items[e].weight;
    FOR_OUT_EDGES(e, g, from->last->end) {
        if (!leads_to_end(s, g->edges.items[e].to)) continue;
        const leg *next = leg_from(s, e);
        double chance = from->chance * g->edges.items[e].weight / total;
        if (from->length + next->length < MAX_PATH_LENGTH)
            push(s, (path){from, next, from->length + next->length, chance});
    }
}

static sequence spell(arena *arena, const path *p) {
    int length = p->length;
    uint8_t *bases = arena_take(arena, length);
    for (; p; p = p->before) memcpy(bases + p->length - p->last->length, p->last->bases, p->last->length);
    return (sequence){bases, length};
}

int best_paths(const graph *g, sequence paths[MAX_PATHS]) {
    search s = {g, TAKE_ZEROS(g->arena, int, g->vertices.count), TAKE_ZEROS(g->arena, leg, g->edges.count)};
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
