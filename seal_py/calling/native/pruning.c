/* Taking sequencing errors out of the graph, and judging what is left. */
#include "graph.h"

static int previous_in_chain(const graph *g, int e) {
    int v = g->edges.items[e].from;
    return is_inside_chain(g, v) ? g->vertices.items[v].first_in : NONE;
}

/* Most edges are errors, so the few strong chains are found and copied, and the rest forgotten. */
void prune_weak_chains(graph *g, const int *least_weights) {
    g->least_weights = least_weights;
    int first_branch = g->reference_count - 1, edge_count = g->edges.count;
    bool *is_kept = TAKE_ZEROS(g->arena, bool, edge_count);
    for (int e = first_branch; e < edge_count; e++) {
        if (is_kept[e] || is_weak(g, e)) continue;
        for (int on = e; on != NONE && !is_kept[on]; on = next_in_chain(g, on)) is_kept[on] = true;
        for (int on = e; (on = previous_in_chain(g, on)) != NONE && !is_kept[on];)
            is_kept[on] = true;
    }
    int *numbers = TAKE_ZEROS(g->arena, int, g->vertices.count), vertex_count = g->vertices.count;
    for (int e = first_branch; e < edge_count; e++)
        if (is_kept[e]) numbers[g->edges.items[e].from] = numbers[g->edges.items[e].to] = 1;
    g->vertices.count = g->edges.count = 0;
    for (int v = 0; v < vertex_count; v++) {
        if (v >= g->reference_count && !numbers[v]) continue;
        vertex *kept = &g->vertices.items[numbers[v] = g->vertices.count++];
        *kept = g->vertices.items[v];
        kept->first_in = kept->first_out = NONE, kept->ins = kept->outs = 0;
    }
    for (int e = 0; e < edge_count; e++) {
        edge old = g->edges.items[e];
        if (e < first_branch || is_kept[e])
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
