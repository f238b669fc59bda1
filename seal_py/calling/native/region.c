#include "region.h"

typedef struct {
    const short_read *first, *end;
} read_range;

/* Those that may overlap some positions. */
static read_range reads_near(const read_store *store, span positions) {
    const short_read *all = store->reads.items;
    return (read_range){all + store_find(store, positions.start - store->longest_span),
                        all + store_find(store, positions.end)};
}

/* The deletions that the aligner saw reach over a target's edge, which they may be called for. */
static span deletions_over(const read_store *store, int64_t edge) {
    span all = {edge, edge};
    read_range near = reads_near(store, all);
    for (const short_read *read = near.first; read < near.end; read++)
        for (const gap *g = read->path.gaps; g < read->path.gaps + read->path.gap_count; g++)
            if (g->position <= edge && g->position + g->deleted > edge)
                all = joined(all, (span){g->position, g->position + g->deleted});
    return common_span(all, widened((span){edge, edge}, MAX_OVERHANG));
}

/* The earlier positions are another region's, or another target's. */
static int64_t first_site(const context *cx, const activity *a, const target_row *target,
                          int64_t start) {
    int64_t origin = locus_of(cx->contig, 0);
    if (origin + start > target->start)
        return greater(greater(a->unclaimed, target->start - origin), start - REGION_PADDING);
    int64_t free = target == cx->settings.targets ? 0 : target[-1].end - origin;
    return greater(free, start - MAX_OVERHANG);
}

static int order_of(const region *r, const short_read *read) {
    return 2 * (read->path.span.start - r->padded.start) + read->is_reverse;
}

/* Clipping moves a few starts, and the graph's weights depend a little on the order. */
static void gather_reads(region *r, const read_store *store) {
    read_range near = reads_near(store, r->padded);
    int orders = 2 * (r->padded.end - r->padded.start), count = 0;
    arena_reset(&r->scratch);
    int *firsts = TAKE_ZEROS(&r->scratch, int, orders + 1);
    short_read *clipped = TAKE(&r->scratch, short_read, near.end - near.first);
    for (const short_read *read = near.first; read < near.end; read++) {
        if (!overlap(read->mapped, r->padded)) continue;
        clipped[count] = *read;
        clip_read(&clipped[count], r->padded);
        if (clipped[count].path.length) firsts[order_of(r, &clipped[count++]) + 1]++;
    }
    for (int i = 0; i < orders; i++) firsts[i + 1] += firsts[i];
    r->reads.items = TAKE(&r->arena, short_read, r->reads.count = count);
    for (int i = 0; i < count; i++) r->reads.items[firsts[order_of(r, &clipped[i])]++] = clipped[i];
}

bool weigh_region(region *r, const read_store *store, const activity *activity, span active,
                  const target_row *target) {
    arena_reset(&r->arena);
    span reach = active;
    int64_t origin = locus_of(r->context->contig, 0);
    if (origin + active.start == target->start)
        reach.start = deletions_over(store, active.start).start;
    if (origin + active.end == target->end) reach.end = deletions_over(store, active.end).end;
    span padded = widened(reach, REGION_PADDING);
    *r = (region){
        r->context, r->amplicons, r->arena, r->graph_arena, r->scratch, active,
        common_span(padded, (span){0, r->context->contig_length}), target,
        first_site(r->context, activity, target, active.start),
    };
    gather_reads(r, store);
    assemble(r);
    add_piled_haplotypes(r, activity);
    if (!trim_to_variants(r)) return false;
    weigh_reads(r);
    FOR_EACH(e, r->evidence) realign(r, e);
    return r->evidence.count;
}

void region_free(region *r) {
    arena_free(&r->arena);
    arena_free(&r->graph_arena);
    arena_free(&r->scratch);
}
