/* Assembly fails in long repeats, and loses a variant in the last bases that any read has. Where
 * the aligner plainly shows one that no haplotype has, it is put into the likeliest haplotypes.
 * In an ordinary region, many at once are more often reads from elsewhere, and are left out. */
#include "clips.h"

enum {
    LEAST_SNP_READS = 5, LEAST_INDEL_READS = 8, /* since slips repeat where errors do not */
    GOOD_QUALITY = 20,
    MOST_MISSED = 2, /* variants with two reads or more */
    NEAR_INDEL = 20, /* bases, within which an assembled indel may be another spelling of it */
    CARRIERS = 8, /* haplotypes that it is put into, and the last one too */
};

static bool is_snp(const edit *e) { return e->replaced.end - e->replaced.start == e->bases.length; }

static bool is_assembled(const region *r, span replaced) {
    FOR_EACH(h, r->haplotypes)
        for (const event *e = h->events; e < h->events + h->event_count; e++) {
            int size = e->replaced + e->allele.length - 2;
            if (overlap(widened(event_span(e), size ? size + NEAR_INDEL : 0), replaced))
                return true;
        }
    return false;
}

/* It may be the edit itself, spelt from its other end. */
static bool has_long_insertion_near(const alignment *path, edit e) {
    if (e.bases.length < SHORTEST_DUPLICATION) return false;
    span near = widened(e.replaced, e.bases.length + 1);
    for (const gap *g = path->gaps; g < path->gaps + path->gap_count; g++)
        if (g->inserted >= SHORTEST_DUPLICATION && overlap(near, (span){g->position, g->position}))
            return true;
    return false;
}

static void put_into(region *r, const alignment *path, edit e) {
    if (has_long_insertion_near(path, e)) return;
    FOR_BLOCKS(b, path) {
        if (b.position >= e.replaced.start || block_span(b).end <= e.replaced.end) continue;
        int before = b.index + (e.replaced.start - b.position);
        int after = path->length - before - (e.replaced.end - e.replaced.start);
        uint8_t *bases = arena_take(&r->graph_arena, before + e.bases.length + after);
        memcpy(bases, path->bases, before);
        memcpy(bases + before, e.bases.bases, e.bases.length);
        memcpy(bases + before + e.bases.length, path->bases + path->length - after, after);
        return add_haplotype(r, (sequence){bases, before + e.bases.length + after});
    }
}

static void note_if_common(region *r, edit_list *missed, edit e) {
    /* Where an amplicon's mates meet, one of each pair may end too soon to show a gap. */
    int weight = r->context->settings.is_amplicon && !is_snp(&e) ? 2 : 1;
    if (is_common(r, e.replaced.start, weight * e.reads)) *PUSH(&r->arena, *missed) = e;
}

static void put_into_likeliest(region *r, edit e) {
    for (int h = 0, count = r->haplotypes.count; h < count; h++) {
        alignment path = r->haplotypes.items[h].path;
        if (h < CARRIERS || h == count - 1) put_into(r, &path, e);
    }
}

static void find_snps(region *r, edit_list *missed, int64_t position) {
    static const uint8_t BASES[] = {1, 2, 4, 8};
    span at = {position, position + 1};
    int counts[UNKNOWN_BASE + 1] = {0};
    FOR_EACH(read, r->reads) {
        if (!overlap(read->mapped, at) || !overlap(evidence_span(read), at)) continue;
        bool is_deleted;
        int index = index_at(&read->path, position, &is_deleted);
        if (!is_deleted && read->qualities[index] >= GOOD_QUALITY)
            counts[read->path.bases[index]] += read->copies;
    }
    for (const uint8_t *base = BASES; base < BASES + sizeof BASES; base++)
        if (!(*base & r->context->reference[position]))
            note_if_common(r, missed, (edit){at, {base, 1}, counts[*base]});
}

static bool is_same_edit(const edit *a, const edit *b) {
    return a->replaced.start == b->replaced.start && a->replaced.end == b->replaced.end &&
           a->bases.length == b->bases.length &&
           !memcmp(a->bases.bases, b->bases.bases, a->bases.length);
}

/* The commonest gap at one position, if it is in more than half of the reads with one there. */
static void find_indel(region *r, edit_list *missed, int64_t position) {
    edit best = {{0}};
    for (int pass = 0; pass < 2; pass++, best.reads *= pass == 2)
        FOR_EACH(read, r->reads)
            FOR_BLOCKS(b, &read->path) {
                if (b.number == read->path.gap_count || block_span(b).end != position) continue;
                gap g = read->path.gaps[b.number];
                edit own = {{position, position + g.deleted},
                            {read->path.bases + b.index + b.length, g.inserted}, read->copies};
                if (is_same_edit(&own, &best)) best.reads += own.reads;
                else if (!pass && (best.reads -= own.reads) < 0)
                    own.reads = -best.reads, best = own;
            }
    note_if_common(r, missed, best);
}

/* A base beside a gap is active, so the gap after each active base is tried. */
void add_piled_haplotypes(region *r, const activity *activity) {
    float active = r->context->model->active_evidence;
    edit_list missed = {0};
    if (r->context->settings.is_amplicon) find_clipped_insertions(r, activity, &missed);
    for (int64_t at = r->active.start; at < lesser(r->active.end, r->padded.end - 1); at++) {
        if (activity->sites[0][at].evidence > active) continue;
        if (is_assembled(r, (span){at, at + 1})) continue;
        find_snps(r, &missed, at);
        find_indel(r, &missed, at + 1);
    }
    bool is_ordinary = !r->is_repeat && !r->is_deep && !r->context->settings.is_amplicon;
    if (is_ordinary && missed.count > MOST_MISSED) return;
    FOR_EACH(e, missed)
        if (e->reads >= (is_snp(e) ? LEAST_SNP_READS : LEAST_INDEL_READS))
            put_into_likeliest(r, *e);
}
