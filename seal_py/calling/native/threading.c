/* Building the graph. A read that follows the reference is passed over a word at a time, and only
 * the k-mers that differ are hashed. */
#include "graph.h"

enum { FIRST_SLOTS = 8192, FIRST_ROOM = 2048 };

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

/* One product will do, as a base leaves half of its byte free. */
static inline uint32_t hash_of_kmer(const uint8_t *kmer, int k) {
    uint64_t sum = word_at(kmer + k - 8);
    for (int i = 0; i + 8 < k; i += 8) sum = (sum << 11 | sum >> 53) + word_at(kmer + i) * 17;
    return (sum ^ sum >> 29) * 0x9e3779b97f4a7c15 >> 32;
}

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
    uint32_t hash = hash_of_kmer(kmer, g->k);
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

/* An error makes a row of new k-mers, and so does the reference. This adds up to `most` of those
 * from `kmer` on, each after the graph's last vertex, and returns how many it has added. It leaves
 * a k-mer to the caller if it may be known, or there is no room. */
static inline __attribute__((always_inline)) int add_row_of(graph *g, const uint8_t *kmer, int k,
                                                            int most, int read, int weight) {
    int first = g->vertices.count, e = g->edges.count, *slots = g->slots, mask = g->slot_count - 1;
    most = lesser(most, lesser(g->vertices.room - first, g->edges.room - e));
    int v = first, end = lesser(first + most, g->slot_count / 2);
    vertex *vertices = g->vertices.items;
    edge *edges = g->edges.items;
    for (int offset = vertices[v - 1].offset + 1; v < end; v++, e++, kmer++, offset++) {
        uint32_t hash = hash_of_kmer(kmer, k), at = hash & mask;
        while (slots[at] && vertices[slots[at] - 1].hash != hash) at = (at + 1) & mask;
        if (slots[at]) break;
        slots[at] = v + 1;
        vertices[v] = (vertex){kmer, hash, e + 1, e, 1, 1, read, offset, kmer[k - 1]};
        edges[e] = (edge){v - 1, v, NONE, NONE, weight};
    }
    if (v == first) return 0;
    vertices[first - 1].first_out = g->edges.count, vertices[first - 1].outs = 1;
    vertices[v - 1].first_out = NONE, vertices[v - 1].outs = 0;
    g->vertices.count = v, g->edges.count = e;
    return v - first;
}

/* The last vertex must have no edge out. */
static int add_row(graph *g, const uint8_t *kmer, int most, int read, int weight) {
    if (g->k == SHORT_K) return add_row_of(g, kmer, SHORT_K, most, read, weight);
    if (g->k == LONG_K) return add_row_of(g, kmer, LONG_K, most, read, weight);
    return add_row_of(g, kmer, g->k, most, read, weight);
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
        if (first != i) {
            if (!allow_repeats) return false;
            mark_repeated(g, first);
            add_copy(g, reference.bases + i);
        }
        if (i) add_edge(g, i - 1, i, 1);
        i += add_row(g, reference.bases + i + 1, g->reference_count - 1 - i, NONE, 1);
    }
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

/* A variant's later reads follow the row that its first one made, so no step need wait for the
 * last one's edge. Returns how many steps were taken. */
static int follow_row(threader *t, int start, const uint8_t *bases, int most) {
    vertex *vertices = t->graph->vertices.items;
    edge *edges = t->graph->edges.items;
    int steps = 0, read = t->read, copies = t->copies;
    bool may_repeat = false;
    for (int v = start; steps < most; steps++, v++) {
        int e = vertices[v].first_out;
        if (e == NONE || edges[e].to != v + 1 || vertices[v + 1].base != bases[steps]) break;
        edges[e].weight += copies;
        may_repeat |= vertices[v + 1].last_read == read, vertices[v + 1].last_read = read;
    }
    t->may_repeat |= may_repeat;
    return steps;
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
        } else if (v == g->vertices.count - 1 && !g->vertices.items[v].outs) {
            int run = add_row(g, piece.bases + i + 1, last - i, t->read, t->copies);
            i += run, v += run;
        } else {
            int run = follow_row(t, v, piece.bases + i + g->k, last - i);
            i += run, v += run;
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
            int at = hash_of_kmer(kmer, g->k) % SLOTS;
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
