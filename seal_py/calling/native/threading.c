/* Building the graph. A read that follows the reference is passed over a word at a time, and only
 * the k-mers that differ are hashed. */
#include "graph.h"

enum { FIRST_SLOTS = 4096, FIRST_ROOM = 2048 };

typedef struct {
    graph *graph;
    int *weight_changes; /* along the reference's edges */
    int copies; /* of this read */
    int read, furthest; /* the last reference vertex that this read has been at */
    bool may_repeat; /* whether this read has come back to where it was */
} threader;

typedef struct {
    const uint8_t *bases;
    int offset;
} repeat;

typedef LIST(repeat) kmer_list;

static inline int *slot_for(const graph *g, const uint8_t *kmer, uint32_t hash) {
    for (uint32_t at = hash;; at++) {
        int *slot = &g->slots[at & (g->slot_count - 1)];
        if (!*slot) return slot;
        const vertex *held = &g->vertices.items[*slot - 1];
        if (held->hash == hash && common_prefix(held->kmer, kmer, g->k) == g->k) return slot;
    }
}

static void grow_table(graph *g) {
    int *old = g->slots, old_count = g->slot_count;
    g->slot_count *= 4;
    g->slots = TAKE_ZEROS(g->arena, int, g->slot_count);
    for (int i = 0; i < old_count; i++) {
        if (!old[i]) continue;
        const vertex *held = &g->vertices.items[old[i] - 1];
        *slot_for(g, held->kmer, held->hash) = old[i];
    }
}

/* The vertex that was first made for this k-mer. That is the graph's last if it is new. */
static inline int vertex_for(graph *g, const uint8_t *kmer) {
    if (2 * g->vertices.count > g->slot_count) grow_table(g);
    uint32_t hash = hash_of(kmer, g->k);
    int *slot = slot_for(g, kmer, hash);
    if (!*slot) {
        *slot = add_vertex(g, kmer, kmer[g->k - 1]) + 1;
        g->vertices.items[*slot - 1].hash = hash;
    }
    return *slot - 1;
}

static void mark_repeated(graph *g, int v) {
    g->repeated_count += !g->vertices.items[v].is_repeated;
    g->vertices.items[v].is_repeated = true;
}

static int add_copy(graph *g, const uint8_t *kmer) {
    int v = add_vertex(g, kmer, kmer[g->k - 1]);
    g->vertices.items[v].is_repeated = true;
    return v;
}

static bool start_graph(graph *g, arena *arena, int k, sequence reference, bool allow_repeats) {
    *g = (graph){arena, k, reference.length - k + 1, reference.bases, .slot_count = FIRST_SLOTS};
    g->vertices.items = TAKE(arena, vertex, g->vertices.room = FIRST_ROOM);
    g->edges.items = TAKE(arena, edge, g->edges.room = FIRST_ROOM);
    g->slots = TAKE_ZEROS(arena, int, FIRST_SLOTS);
    for (int i = 0; i < g->reference_count; i++) {
        g->offset = i;
        int first = vertex_for(g, reference.bases + i);
        if (first == i) continue;
        if (!allow_repeats) return false;
        mark_repeated(g, first);
        add_copy(g, reference.bases + i);
    }
    for (int i = 1; i < g->reference_count; i++) add_edge(g, i - 1, i, 1);
    return true;
}

/* A read's first k-mer also vouches for the edges that lead to it, up to a fork. */
static void count_backwards(threader *t, int v) {
    graph *g = t->graph;
    int steps = g->k - 1;
    for (; steps && v >= g->reference_count && g->vertices.items[v].ins == 1; steps--) {
        edge *in = &g->edges.items[g->vertices.items[v].first_in];
        in->weight += t->copies, v = in->from;
    }
    if (v >= g->reference_count) return;
    t->weight_changes[v] -= t->copies;
    for (; steps && v > 0 && g->vertices.items[v].ins == 1; steps--) v--;
    t->weight_changes[v] += t->copies;
}

static void visit(threader *t, int v) {
    if (v < t->graph->reference_count) {
        t->may_repeat |= v <= t->furthest;
    } else {
        t->may_repeat |= t->graph->vertices.items[v].last_read == t->read;
        t->graph->vertices.items[v].last_read = t->read;
    }
}

static int step_from(threader *t, int v, const uint8_t *kmer) {
    graph *g = t->graph;
    FOR_OUT_EDGES(e, g, v) {
        edge *out = &g->edges.items[e];
        if (g->vertices.items[out->to].base != kmer[g->k - 1]) continue;
        out->weight += t->copies;
        return out->to;
    }
    g->offset = g->vertices.items[v].offset + 1;
    int next = vertex_for(g, kmer);
    if (next == 0 || g->vertices.items[next].is_repeated) next = add_copy(g, kmer);
    add_edge(g, v, next, t->copies);
    return next;
}

static int first_vertex(graph *g, const uint8_t *kmer, int guess) {
    bool fits = guess >= 0 && guess < g->reference_count &&
                common_prefix(kmer, g->reference + guess, g->k) == g->k;
    g->offset = guess;
    return fits ? guess : vertex_for(g, kmer);
}

static void thread_piece(threader *t, read_piece piece) {
    graph *g = t->graph;
    int last = piece.length - g->k, i = 0, v = NONE;
    for (; i < last; i++) {
        v = first_vertex(g, piece.bases + i, piece.offset + i);
        if (!g->vertices.items[v].is_repeated) break;
    }
    if (i >= last) return;
    count_backwards(t, v);
    for (;; v = step_from(t, v, piece.bases + ++i)) {
        visit(t, v);
        if (v < g->reference_count) {
            int run = common_prefix(piece.bases + i + g->k, g->reference + v + g->k,
                                    lesser(last - i, g->reference_count - 1 - v));
            t->weight_changes[v] += t->copies, t->weight_changes[v + run] -= t->copies;
            i += run, v += run;
            t->furthest = greater(t->furthest, v);
        }
        if (i == last) return;
    }
}

/* Adds the k-mers that the pieces of one read hold twice. */
static void find_repeats(const graph *g, const read_piece *first, const read_piece *end,
                         kmer_list *repeats) {
    enum { SLOTS = 2048 };
    _Static_assert(SLOTS >= 2 * MAX_READ_LENGTH, "the table must not fill");
    int16_t slots[SLOTS] = {0}; /* offsets in the read, plus one; negated once listed */
    for (const read_piece *piece = first; piece < end; piece++)
        for (const uint8_t *kmer = piece->bases; kmer + g->k <= piece->bases + piece->length;
             kmer++) {
            int at = hash_of(kmer, g->k) % SLOTS;
            while (slots[at] && memcmp(first->bases + __builtin_abs(slots[at]) - 1, kmer, g->k))
                at = (at + 1) % SLOTS;
            if (slots[at] > 0) {
                *PUSH(g->arena, *repeats) = (repeat){kmer, piece->offset + (kmer - piece->bases)};
                slots[at] *= -1;
            } else if (!slots[at]) {
                slots[at] = kmer - first->bases + 1;
            }
        }
}

/* Lists the reads' repeated k-mers too, if given a list. */
static void thread_all(graph *g, const read_piece *pieces, int count, kmer_list *repeats) {
    threader t = {g, TAKE_ZEROS(g->arena, int, g->reference_count)};
    for (const read_piece *piece = pieces; piece < pieces + count;) {
        const read_piece *first = piece;
        t.read = first->read, t.copies = first->copies, t.furthest = NONE, t.may_repeat = false;
        for (; piece < pieces + count && piece->read == t.read; piece++) thread_piece(&t, *piece);
        if (t.may_repeat && repeats) find_repeats(g, first, piece, repeats);
    }
    for (int e = 0, weight = 0; is_reference_edge(g, e); e++)
        g->edges.items[e].weight += weight += t.weight_changes[e];
}

/* Few regions have a read that repeats a k-mer, so the graph is built as if none did, and built
 * again if that proves wrong. */
bool thread_reads(graph *g, arena *arena, int k, sequence reference, const read_piece *pieces,
                  int piece_count, bool allow_repeats) {
    kmer_list repeats = {0};
    if (!start_graph(g, arena, k, reference, allow_repeats)) return false;
    thread_all(g, pieces, piece_count, &repeats);
    if (!repeats.count) return true;
    start_graph(g, arena, k, reference, allow_repeats);
    FOR_EACH(each, repeats) g->offset = each->offset, mark_repeated(g, vertex_for(g, each->bases));
    thread_all(g, pieces, piece_count, NULL);
    return true;
}
