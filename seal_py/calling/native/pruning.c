/* Taking sequencing errors out of the graph, and judging what is left. */
#include "graph.h"

static int previous_in_chain(const graph *g, int e) {
    int v = g->edges.items[e].from;
    return is_inside_chain(g, v) ? g->vertices.items[v].first_in : NONE;
}

static int next_kept(const bool *is_kept, int e, int end) {
    while (e < end && !word_at(is_kept + e)) e += 8;
    while (e < end && !is_kept[e]) e++;
    return e;
}

/* The other vertices and edges stay in memory, to be copied down. */
static void keep_only_reference(graph *g) {
    vertex *vertices = g->vertices.items;
    edge *edges = g->edges.items;
    int last = g->reference_count - 1;
    for (int v = 0; v <= last; v++) {
        vertices[v].first_out = v, vertices[v].first_in = v - 1;
        vertices[v].ins = vertices[v].outs = 1;
    }
    for (int e = 0; e < last; e++) edges[e].next_out = edges[e].next_in = NONE;
    vertices[last].first_out = NONE, vertices[last].outs = vertices[0].ins = 0;
    g->vertices.count = last + 1, g->edges.count = last;
}

/* Most edges are errors, so the few strong chains are found and copied, and the rest forgotten. */
void prune_weak_chains(graph *g, const int *least_weights) {
    g->least_weights = least_weights;
    int first_branch = g->reference_count - 1, edge_count = g->edges.count;
    bool *is_kept = TAKE_ZEROS(g->arena, bool, edge_count);
    for (int e = first_branch; e < edge_count; e++) {
        if (is_weak(g, e) || is_kept[e]) continue;
        for (int on = e; on != NONE && !is_kept[on]; on = next_in_chain(g, on)) is_kept[on] = true;
        for (int on = e; (on = previous_in_chain(g, on)) != NONE && !is_kept[on];)
            is_kept[on] = true;
    }
    int *numbers = TAKE_ZEROS(g->arena, int, g->vertices.count), vertex_count = g->vertices.count;
    for (int e = first_branch; (e = next_kept(is_kept, e, edge_count)) < edge_count; e++)
        numbers[g->edges.items[e].from] = numbers[g->edges.items[e].to] = 1;
    keep_only_reference(g);
    for (int v = g->reference_count; v < vertex_count; v++) {
        if (!numbers[v]) continue;
        vertex *kept = &g->vertices.items[numbers[v] = g->vertices.count++];
        *kept = g->vertices.items[v];
        kept->first_in = kept->first_out = NONE, kept->ins = kept->outs = 0;
    }
    for (int v = 0; v < g->reference_count; v++) numbers[v] = v;
    for (int e = first_branch; (e = next_kept(is_kept, e, edge_count)) < edge_count; e++) {
        edge old = g->edges.items[e];
        add_edge(g, numbers[old.from], numbers[old.to], old.weight);
    }
    g->slots = NULL;
}

/* Most graphs have only SNPs, whose edges all lead further along the reference. */
static bool leads_onwards(const graph *g) {
    const vertex *vertices = g->vertices.items;
    for (int e = g->reference_count - 1; e < g->edges.count; e++)
        if (vertices[g->edges.items[e].to].offset <= vertices[g->edges.items[e].from].offset)
            return false;
    return true;
}

bool has_cycle(const graph *g) {
    if (leads_onwards(g)) return false;
    int count = g->vertices.count, freed = 0;
    int *waits = TAKE(g->arena, int, count), *order = TAKE(g->arena, int, count);
    for (int v = 0; v < count; v++)
        if (!(waits[v] = g->vertices.items[v].ins)) order[freed++] = v;
    for (int i = 0; i < freed; i++)
        FOR_OUT_EDGES(e, g, order[i])
            if (!--waits[g->edges.items[e].to]) order[freed++] = g->edges.items[e].to;
    return freed < count;
}

bool is_mostly_repeats(const graph *g) {
    if (!g->repeated_count) return false;
    int unique = 0;
    for (int v = 0; v < g->vertices.count; v++) unique += !g->vertices.items[v].is_repeated;
    return 4 * g->repeated_count > unique;
}
