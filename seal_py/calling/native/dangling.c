/* A variant near the end of its reads leaves a branch that never comes back to the reference. Such
 * a branch is aligned to the reference, and joined to it if the alignment is simple. */
#include "graph.h"
#include "smith_waterman.h"

enum {
    LEAST_VERTICES = 5, /* with the fork */
    MAX_VERTICES = 1024,
    MAX_DELETION = 100, /* bases */
    MAX_K = 128,
    DOMINANCE = 10, /* an edge with so many times the others' reads is as good as alone */
};

static const scoring END_SCORING = {25, -50, -110, -6};

/* From a fork outwards. */
typedef struct {
    int count, length;
    int vertices[MAX_VERTICES];
    uint8_t bases[MAX_VERTICES + MAX_K + SLACK];
} branch;

static void append(branch *b, const graph *g, int v) {
    b->vertices[b->count++] = v;
    b->bases[b->length++] = g->vertices.items[v].base;
}

/* A vertex's only edge in or out, or NONE. A variant near an amplicon's end always dangles, with
 * so many reads that errors fork from it all along. */
static int sole_edge(const graph *g, const context *cx, int v, bool is_in) {
    const vertex *at = &g->vertices.items[v];
    int best = is_in ? at->first_in : at->first_out, all = 0;
    if ((is_in ? at->ins : at->outs) < 2) return best;
    bool takes_any = cx->model->joins_forked_ends;
    if (v < g->reference_count || !(cx->settings.is_amplicon || takes_any)) return NONE;
    const edge *edges = g->edges.items;
    for (int e = best; e != NONE; e = is_in ? edges[e].next_in : edges[e].next_out) {
        all += edges[e].weight;
        if (edges[e].weight > edges[best].weight) best = e;
    }
    return takes_any || edges[best].weight >= DOMINANCE * (all - edges[best].weight) ? best : NONE;
}

/* Follows single edges from a loose end to a fork, and keeps what lies between the fork and the
 * weak edge that is nearest to it. Returns the edge at the fork, or NONE. */
static int walk_to_fork(const graph *g, const context *cx, int v, bool is_tail, branch *b) {
    int walked[MAX_VERTICES], count = 0, e = NONE;
    bool stops_at_fork = is_tail && !cx->model->joins_forked_ends;
    for (int steps = 1;; steps++) {
        if (stops_at_fork ? sole_edge(g, cx, v, false) != e : v < g->reference_count) break;
        if ((e = sole_edge(g, cx, v, is_tail)) == NONE || steps == MAX_VERTICES) return NONE;
        const edge *on = &g->edges.items[e];
        if (is_weak(g, e)) count = 0;
        else walked[count++] = v;
        v = is_tail ? on->from : on->to;
    }
    b->count = b->length = 0;
    append(b, g, v);
    while (count) append(b, g, walked[--count]);
    return b->count >= LEAST_VERTICES ? e : NONE;
}

/* Empty unless it has at most one gap. */
static alignment align_branch(const context *cx, arena *scratch, const branch *loose,
                              const branch *main) {
    if (loose->length <= main->length &&
        cx->kernels->count_mismatches(loose->bases, main->bases, loose->length) <= 1)
        return (alignment){loose->bases, NULL, loose->length, 0, {0, loose->length}};
    alignment_task task = {
        loose->bases, main->bases, loose->length, main->length,
        .lowest = 1 - loose->length, .highest = lesser(MAX_DELETION, main->length),
        .free_end = true, .scoring = END_SCORING,
    };
    alignment found;
    smith_waterman(cx, scratch, &task, &found);
    bool is_complex = found.gap_count > 1 ||
                      (found.gap_count && (found.length < loose->length ||
                                           (found.gaps[0].inserted && found.gaps[0].deleted)));
    return is_complex ? (alignment){0} : found;
}

/* The reference's edge, or else the only one other than `avoided`. */
static int main_successor(const graph *g, int v, int avoided) {
    if (v < g->reference_count - 1) return v + 1;
    int next = NONE, choices = 0;
    FOR_OUT_EDGES(e, g, v)
        if (e != avoided) next = g->edges.items[e].to, choices++;
    return choices == 1 ? next : NONE;
}

static void join_tail(graph *g, const context *cx, arena *scratch, int end) {
    branch tail, main;
    int fork_edge = walk_to_fork(g, cx, end, true, &tail);
    if (fork_edge == NONE || tail.vertices[0] == 0) return;
    main.count = main.length = 0;
    int wanted = lesser(tail.count + MAX_DELETION, MAX_VERTICES);
    for (int v = tail.vertices[0]; v != NONE && main.count < wanted;
         v = main_successor(g, v, fork_edge))
        append(&main, g, v);
    alignment found = align_branch(cx, scratch, &tail, &main);
    if (found.length < tail.length) return;
    const gap *only = found.gap_count ? found.gaps : NULL;
    int last_block = found.span.end - (only ? only->position + only->deleted : 0);
    int shared = common_suffix(tail.bases + tail.length, main.bases + found.span.end, last_block);
    if (!shared || shared == found.span.end) return;
    add_edge(g, tail.vertices[greater(tail.count - shared - 1, 0)],
             main.vertices[found.span.end - shared], 1);
}

/* The index of the last mismatch, if there are few enough; or else 0. */
static int last_mismatch(const uint8_t *a, const uint8_t *b, int length, int k) {
    int allowed = greater(1, length / k), last = 0;
    for (int i = 0; i < length; i++)
        if (a[i] != b[i]) last = i, allowed--;
    return allowed >= 0 ? last : 0;
}

/* A head is read backwards, from the fork, and goes on into its first k-mer. */
static void join_head(graph *g, const context *cx, arena *scratch, int start) {
    branch head, main;
    if (walk_to_fork(g, cx, start, false, &head) == NONE) return;
    int fork = head.vertices[0];
    if (fork == g->reference_count - 1) return;
    if (head.vertices[head.count - 1] == start)
        for (int i = g->k - 2; i >= 0; i--)
            head.bases[head.length++] = g->vertices.items[start].kmer[i];
    main.length = lesser(fork + g->k, lesser(head.length + MAX_DELETION, MAX_VERTICES));
    for (int i = 0; i < main.length; i++) main.bases[i] = g->reference[fork + g->k - 1 - i];
    alignment found = align_branch(cx, scratch, &head, &main);
    int first_block = found.gap_count ? found.gaps[0].position : found.length;
    int last = last_mismatch(head.bases, main.bases, first_block, g->k);
    if (!last || last >= fork) return;
    if (last >= head.count && last + found.span.end - head.length >= fork) return;
    int v = head.vertices[lesser(last, head.count - 1)];
    for (int i = head.count; i <= last; i++) {
        g->offset = fork - i;
        int before = add_vertex(g, NULL, head.bases[i]);
        add_edge(g, before, v, least_weight(g, before));
        v = before;
    }
    add_edge(g, fork - last - 1, v, 1);
}

/* Among deep shotgun reads a true allele would have gone on, so a branch that ends there is an
 * artefact, such as what follows a long run of one base. */
static bool may_lack_reads(const graph *g, const context *cx, const int *depths, int v) {
    int offset = g->vertices.items[v].offset, start = offset - g->k, end = offset + 2 * g->k;
    if (cx->settings.is_amplicon || start < 0 || end >= g->reference_count + g->k) return true;
    while (start < end && depths[start] >= cx->model->assembled_depth) start++;
    return start < end;
}

void join_dangling_ends(graph *g, const context *cx, const int *depths, arena *scratch) {
    int count = g->vertices.count;
    for (int v = g->reference_count; v < count; v++)
        if (!g->vertices.items[v].outs && may_lack_reads(g, cx, depths, v))
            join_tail(g, cx, scratch, v);
    for (int v = g->reference_count; v < count; v++)
        if (!g->vertices.items[v].ins && may_lack_reads(g, cx, depths, v))
            join_head(g, cx, scratch, v);
}
