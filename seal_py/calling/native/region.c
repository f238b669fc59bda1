#include "region.h"

/* A deeper region is sampled down to about so many reads, which bounds its time and memory. */
enum { MAX_REGION_READS = 2000 };

static int64_t order_of(const short_read *read) {
    return 2 * read->path.span.start + read->is_reverse;
}

/* Clipping has moved a few starts, and the graph's weights depend a little on the order. */
static void add_in_order(region *r, const short_read *read) {
    short_read *at = r->reads.items + r->reads.count++;
    for (; at > r->reads.items && order_of(at - 1) > order_of(read); at--) at[0] = at[-1];
    *at = *read;
}

static void gather_reads(region *r, const read_store *store) {
    const short_read *first =
        store->reads.items + store_find(store, r->padded.start - store->longest_span);
    const short_read *end = store->reads.items + store_find(store, r->padded.end);
    uint64_t count = 0;
    for (const short_read *read = first; read < end; read++)
        count += overlap(read->mapped, r->padded);
    r->reads.items = TAKE(&r->arena, short_read, count);
    for (const short_read *read = first; read < end; read++) {
        /* Mixed again, as a pile has left only low hashes. */
        bool is_sampled = (mix(read->hash, 0) >> 32) * count >> 32 < MAX_REGION_READS;
        if (!overlap(read->mapped, r->padded) || !is_sampled) continue;
        short_read clipped = *read;
        clip_read(&clipped, r->padded);
        if (clipped.path.length) add_in_order(r, &clipped);
    }
}

bool weigh_region(region *r, const read_store *store, span active, const target_row *target) {
    arena_reset(&r->arena);
    *r = (region){
        r->context, r->arena, r->graph_arena, r->scratch, active,
        common_span(widened(active, REGION_PADDING), (span){0, r->context->contig_length}), target,
    };
    gather_reads(r, store);
    assemble(r);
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
