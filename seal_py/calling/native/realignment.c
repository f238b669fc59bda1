/* The aligner saw each read alone. Its best haplotype says better which sites a read covers. */
#include "region.h"
#include "smith_waterman.h"

enum {
    UNGAPPED_MISMATCHES = 1, /* cost less than any gap */
    REACH = 7, /* diagonals on each side; a read with a longer gap was left out as unexplained */
};

static const scoring READ_SCORING = {10, -15, -30, -5};

/* Positions are indexes in the haplotype. Bases beyond its ends are left out. */
static alignment on_haplotype(region *r, const evidence *e, const alignment *h) {
    const alignment *read = &e->read.path;
    alignment path = {
        read->bases, NULL, read->length, 0, {e->diagonal, e->diagonal + read->length}};
    clip(&path, (span){0, h->length});
    if (e->mismatches <= UNGAPPED_MISMATCHES || !path.length) return path;
    alignment_task task = {
        path.bases,
        h->bases,
        path.length,
        h->length,
        path.span.start - REACH,
        path.span.start + REACH,
        .free_start = true,
        .free_end = true,
        .scoring = READ_SCORING,
    };
    smith_waterman(r->context, &r->scratch, &task, &path);
    return path;
}

/* Adds the bases from `part.start` to `part.end` of a haplotype, which a read has, or lacks. */
static void follow(builder *b, const alignment *h, span part, bool is_in_read) {
    FOR_BLOCKS(each, h) {
        int end = each.index + each.length;
        span aligned = common_span(part, (span){each.index, end});
        int count = greater(aligned.end - aligned.start, 0);
        if (is_in_read) add_aligned(b, count);
        else b->deleted += count;
        if (each.number == h->gap_count) break;
        gap g = h->gaps[each.number];
        span inserted = common_span(part, (span){end, end + g.inserted});
        if (is_in_read) b->inserted += greater(inserted.end - inserted.start, 0);
        if (count && aligned.end == end) b->deleted += g.deleted;
    }
}

void realign(region *r, evidence *e) {
    const alignment *h = &r->haplotypes.items[e->best].path;
    alignment placed = on_haplotype(r, e, h);
    gap *gaps = TAKE(&r->arena, gap, placed.gap_count + h->gap_count);
    builder b = start_building(placed.bases, position_at(h, placed.span.start), gaps);
    FOR_BLOCKS(each, &placed) {
        follow(&b, h, block_span(each), true);
        if (each.number == placed.gap_count) break;
        gap g = placed.gaps[each.number];
        b.inserted += g.inserted;
        follow(&b, h, (span){g.position, g.position + g.deleted}, false);
    }
    e->starts_inserted = b.made.bases != placed.bases || !b.made.length;
    span before = e->read.path.span;
    replace_path(&e->read, b.made);
    if (ends_yield(r->context)) yield_moved_ends(r->amplicons, &e->read, before);
}
