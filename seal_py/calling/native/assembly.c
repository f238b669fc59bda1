/* A region's haplotypes: the paths through graphs of 10-mers and of 25-mers or, where repeats
 * defeat both, of the shortest longer k-mers that will do. */
#include "region.h"

enum { K_STEP = 10, LAST_K = 85, USABLE_QUALITY = 10 };

typedef struct {
    region *region;
    sequence reference;
    LIST(read_piece) pieces;
    int *least_weights;
} assembler;

static void add_piece(assembler *a, int number, int copies, int start, int end) {
    const alignment *path = &a->region->reads.items[number].path;
    if (end - start <= SHORT_K) return;
    int64_t position = path->gap_count ? position_at(path, start) : path->span.start + start;
    *PUSH(&a->region->arena, a->pieces) = (read_piece){
        path->bases + start, end - start, number, copies, position - a->region->padded.start,
    };
}

static void cut_at_poor_bases(assembler *a, int number, int copies) {
    const short_read *read = &a->region->reads.items[number];
    uint64_t marks[MARK_WORDS];
    a->region->context->kernels->mark_doubtful(read->path.bases, read->path.bases, read->qualities,
                                             USABLE_QUALITY, read->path.length, marks);
    int start = 0;
    FOR_MARKS(i, marks, read->path.length) {
        add_piece(a, number, copies, start, i);
        start = i + 1;
    }
    add_piece(a, number, copies, start, read->path.length);
}

static void sample_pieces(assembler *a) {
    region *r = a->region;
    const model *model = r->context->model;
    const int *depths = r->depths = depths_of(r);
    for (int number = 0; number < r->reads.count; number++) {
        int copies = sample_read(r, depths, number, model->assembled_depth).copies;
        if (copies) cut_at_poor_bases(a, number, copies);
    }
    a->least_weights = TAKE(&r->arena, int, a->reference.length);
    for (int i = 0; i < a->reference.length; i++) {
        int depth = lesser(depths[r->padded.start + i], model->assembled_depth);
        r->is_deep |= depth >= model->counted_depth;
        a->least_weights[i] = greater(model->least_branch_reads, depth * model->least_branch_share);
    }
}

void add_haplotype(region *r, sequence found) {
    if (r->haplotypes.count == MAX_HAPLOTYPES) return;
    FOR_EACH(h, r->haplotypes)
        if (h->path.length == found.length && !memcmp(h->path.bases, found.bases, found.length))
            return;
    found.bases = memcpy(arena_take(&r->arena, found.length), found.bases, found.length);
    haplotype laid = lay_on_reference(r, found);
    *PUSH(&r->arena, r->haplotypes) = laid;
}

/* False if k-mers of this length can't resolve the region. */
static bool assemble_with(assembler *a, int k) {
    region *r = a->region;
    graph g;
    if (a->reference.length <= k) return true;
    arena_reset(&r->graph_arena);
    if (!thread_reads(&g, &r->graph_arena, k, a->reference, a->pieces.items, a->pieces.count,
                      k == LAST_K)) {
        r->is_repeat |= k >= LONG_K;
        return false;
    }
    const model *model = r->context->model;
    if (model->weaken_errors) model->weaken_errors(model->state, &g);
    g.least_reads = model->least_branch_reads;
    prune_weak_chains(&g, a->least_weights);
    bool has_branches = g.edges.count >= g.reference_count;
    if ((has_branches && has_cycle(&g)) || (k < LAST_K && is_mostly_repeats(&g))) return false;
    if (!has_branches) return true;
    join_dangling_ends(&g, r->context, r->depths + r->padded.start, &r->scratch);
    if (model->joins_forked_ends && has_cycle(&g)) return false;
    sequence paths[MAX_PATHS];
    int count = best_paths(&g, paths);
    for (int i = 0; i < count; i++) add_haplotype(r, paths[i]);
    return true;
}

void assemble(region *r) {
    assembler a = {r, {r->context->reference + r->padded.start, r->padded.end - r->padded.start}};
    *PUSH(&r->arena, r->haplotypes) = (haplotype){
        {a.reference.bases, NULL, a.reference.length, 0, r->padded}, .is_reference = true,
    };
    sample_pieces(&a);
    bool is_resolved = assemble_with(&a, SHORT_K);
    is_resolved |= assemble_with(&a, LONG_K);
    for (int k = LONG_K + K_STEP; !is_resolved && k <= LAST_K; k += K_STEP)
        is_resolved = assemble_with(&a, k);
}
