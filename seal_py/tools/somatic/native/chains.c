#include "chains.h"

#include "odds.h"

enum { FIRST_QUALITY = 30, HIGHEST_QUALITY = 93 };

typedef struct {
    int first, last; /* edges */
    bool passes[2]; /* at its start and at its end */
    bool is_kept;
} chain;

typedef struct {
    graph *graph;
    chain_judge *judge;
    int quality; /* of the errors */
    LIST(chain) chains;
} pruner;

static bool beats_errors(pruner *p, int reads, int all) {
    __auto_type known = &p->judge->known[(all + 2503u * reads + 9973u * p->quality) % REMEMBERED];
    if (known->reads == reads && known->all == all && known->quality == p->quality)
        return known->passes;
    pile_odds odds = odds_of_counts(all - reads, reads);
    double sum = odds.of_counts + reads * odds_of_base(odds, probability_of(p->quality));
    known->reads = reads, known->all = all, known->quality = p->quality;
    return known->passes = sum >= p->judge->least_odds;
}

static void judge_ends(pruner *p, chain *c) {
    const graph *g = p->graph;
    const edge *first = &g->edges.items[c->first], *last = &g->edges.items[c->last];
    int leaving = 0, arriving = 0;
    FOR_OUT_EDGES(e, g, first->from) leaving += g->edges.items[e].weight;
    FOR_IN_EDGES(e, g, last->to) arriving += g->edges.items[e].weight;
    bool is_loose[2] = {!g->vertices.items[first->from].ins, !g->vertices.items[last->to].outs};
    bool needs_no_odds = p->judge->least_odds <= 0;
    c->passes[0] = is_loose[0] ? needs_no_odds : beats_errors(p, first->weight, leaving);
    c->passes[1] = is_loose[1] ? needs_no_odds : beats_errors(p, last->weight, arriving);
    c->is_kept = false;
}

/* A chain's end counts only if kept chains lead there from the reference. Returns the reads of the
 * chains that are not kept. */
static int64_t judge_chains(pruner *p, int quality) {
    const graph *g = p->graph;
    p->quality = quality;
    FOR_EACH(c, p->chains) judge_ends(p, c);
    bool *is_reached = TAKE_ZEROS(g->arena, bool, g->vertices.count), has_grown = true;
    memset(is_reached, true, g->reference_count);
    while (has_grown) {
        has_grown = false;
        FOR_EACH(c, p->chains) {
            bool *from = &is_reached[g->edges.items[c->first].from],
                 *to = &is_reached[g->edges.items[c->last].to];
            if (!c->is_kept && ((*from && c->passes[0]) || (*to && c->passes[1])))
                c->is_kept = *from = *to = has_grown = true;
        }
    }
    int64_t errors = 0;
    FOR_EACH(c, p->chains) errors += c->is_kept ? 0 : g->edges.items[c->last].weight;
    return errors;
}

void weaken_error_chains(graph *g, chain_judge *judge) {
    pruner p = {g, judge};
    int64_t bases = 0;
    for (int e = 0; e < g->edges.count; e++) {
        bases += g->edges.items[e].weight;
        if (is_reference_edge(g, e) || is_inside_chain(g, g->edges.items[e].from)) continue;
        int last = e;
        for (int next; (next = next_in_chain(g, last)) != NONE;) last = next;
        *PUSH(g->arena, p.chains) = (chain){e, last};
    }
    int64_t errors = judge_chains(&p, FIRST_QUALITY);
    int quality = errors ? rounded(phred_of((double)errors / bases)) : HIGHEST_QUALITY;
    judge_chains(&p, greater(1, lesser(quality, HIGHEST_QUALITY)));
    FOR_EACH(c, p.chains)
        for (int e = c->first; !c->is_kept && e != NONE; e = next_in_chain(g, e))
            g->edges.items[e].weight = 0;
}
