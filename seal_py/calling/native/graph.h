/* A graph of the k-mers in a region's reference and reads, with each read threaded through it.
 *
 * The first `reference_count` vertices are the reference's k-mers in order, and edge i joins
 * vertex i to the next. A k-mer that any one sequence holds twice gets a new vertex at each use,
 * so that a short repeat makes no cycle. */
#pragma once
#include "reads.h"

enum { NONE = -1 };
enum { SHORT_K = 10, LONG_K = 25 }; /* the lengths that are always tried */

typedef struct {
    const uint8_t *kmer;
    uint32_t hash;
    int first_out, first_in, outs, ins;
    int last_read;
    int offset; /* where the k-mer probably starts in the region's reference */
    uint8_t base; /* the k-mer's last */
    bool is_repeated;
} vertex;

typedef struct {
    int from, to, next_out, next_in, weight;
} edge;

struct graph {
    arena *arena;
    int k, reference_count;
    const uint8_t *reference;
    LIST(vertex) vertices;
    LIST(edge) edges;
    int *slots; /* a hash table of vertices, plus one */
    int slot_count, repeated_count;
    int offset; /* of the vertices that are being added */
    int least_reads; /* of an edge that is not weak, anywhere */
    const int *least_weights; /* of an edge that is not weak, for each base of the reference */
};

#define FOR_OUT_EDGES(e, g, v) \
    for (int e = (g)->vertices.items[v].first_out; e != NONE; e = (g)->edges.items[e].next_out)
#define FOR_IN_EDGES(e, g, v) \
    for (int e = (g)->vertices.items[v].first_in; e != NONE; e = (g)->edges.items[e].next_in)

static inline bool is_reference_edge(const graph *g, int e) { return e < g->reference_count - 1; }

static inline int add_vertex(graph *g, const uint8_t *kmer, uint8_t base) {
    *PUSH(g->arena, g->vertices) = (vertex){kmer, 0, NONE, NONE, 0, 0, NONE, g->offset, base};
    return g->vertices.count - 1;
}

/* An edge's reads hold all its bases, so it is judged at the shallower of its ends. */
static inline int least_weight(const graph *g, int v) {
    int last = g->reference_count + g->k - 2;
    int start = greater(0, lesser(g->vertices.items[v].offset, last));
    return lesser(g->least_weights[start], g->least_weights[lesser(start + g->k, last)]);
}

/* Most are errors of one read, which the first test settles. */
static inline bool is_weak(const graph *g, int e) {
    int weight = g->edges.items[e].weight;
    return weight < g->least_reads || weight < least_weight(g, g->edges.items[e].from);
}

static inline bool is_inside_chain(const graph *g, int v) {
    return v >= g->reference_count && g->vertices.items[v].ins == 1 &&
           g->vertices.items[v].outs == 1;
}

static inline int next_in_chain(const graph *g, int e) {
    int v = g->edges.items[e].to;
    return is_inside_chain(g, v) ? g->vertices.items[v].first_out : NONE;
}

static inline void add_edge(graph *g, int from, int to, int weight) {
    vertex *source = &g->vertices.items[from], *target = &g->vertices.items[to];
    *PUSH(g->arena, g->edges) = (edge){from, to, source->first_out, target->first_in, weight};
    source->first_out = target->first_in = g->edges.count - 1;
    source->outs++, target->ins++;
}

typedef struct {
    const uint8_t *bases;
    int length;
} sequence;

/* A stretch of a read with no poor base. */
typedef struct {
    const uint8_t *bases;
    int length, read, copies;
    int offset; /* where it probably starts in the region's reference */
} read_piece;

/* threading.c. False if the reference holds a k-mer twice, unless that is allowed. */
bool thread_reads(graph *g, arena *arena, int k, sequence reference, const read_piece *pieces,
                  int piece_count, bool allow_repeats);

/* pruning.c */
void prune_weak_chains(graph *g, const int *least_weights);
bool has_cycle(const graph *g);
bool is_mostly_repeats(const graph *g);

/* dangling.c: joins to the reference the branches that end, or start, for lack of reads.
 * `depths` has the reads at each base of the reference. */
void join_dangling_ends(graph *g, const context *cx, const int *depths, arena *scratch);

/* paths.c: the likeliest paths from the reference's start to its end. They lie in the graph's
 * arena. */
enum { MAX_PATHS = 128 };
int best_paths(const graph *g, sequence paths[MAX_PATHS]);
