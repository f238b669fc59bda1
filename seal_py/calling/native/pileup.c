/* Assembly fails in long repeats, and loses a variant in the last bases that any read has. Where
 * the aligner plainly shows one that no haplotype has, it is put into the likeliest haplotypes.
 * In an ordinary region, many at once are more often reads from elsewhere, and are left out. */
#include "region.h"

enum {
    LEAST_SNP_READS = 5, LEAST_INDEL_READS = 8, /* since slips repeat where errors do not */
    LEAST_SHARE = 4, /* one read in so many */
    GOOD_QUALITY = 20,
    MOST_MISSED = 2, /* variants with two reads or more */
    NEAR_INDEL = 20, /* bases, within which an assembled indel may be another spelling of it */
    CLIP_SEED = 8, LONGEST_DUPLICATION = 60, /* bases */
    CARRIERS = 8, /* haplotypes that it is put into, and the last one too */
};

/* Some bases in place of some positions. */
typedef struct {
    span replaced;
    sequence bases;
    int reads;
} edit;

typedef LIST(edit) edit_list;

static bool is_snp(const edit *e) { return e->replaced.end - e->replaced.start == e->bases.length; }

static bool is_assembled(const region *r, span replaced) {
    FOR_EACH(h, r->haplotypes)
        for (const event *e = h->events; e < h->events + h->event_count; e++) {
            int size = e->replaced + e->allele.length - 2;
            span own = {e->position, e->position + e->replaced};
            if (overlap(widened(own, size ? size + NEAR_INDEL : 0), replaced)) return true;
        }
    return false;
}

static void put_into(region *r, const alignment *path, edit e) {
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
    if (e.reads > 1 && e.reads >= r->depths[e.replaced.start] / LEAST_SHARE)
        *PUSH(&r->arena, *missed) = e;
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

/* By how much the bases that a read has beyond one end of its alignment repeat those inside it. */
static int duplicated_bases(const region *r, const short_read *read, int side) {
    const alignment *path = &read->path;
    int64_t start = side ? read->mapped.end : read->mapped.start - CLIP_SEED;
    if (start < path->span.start || start + CLIP_SEED > path->span.end) return 0;
    bool is_deleted;
    uint64_t seed = word_at(path->bases + index_at(path, start, &is_deleted));
    for (int length = CLIP_SEED; length <= LONGEST_DUPLICATION; length++)
        if (word_at(r->context->reference + start + (side ? -length : length)) == seed)
            return length;
    return 0;
}

/* In the middle of an amplicon, no read may hold enough of a duplication to assemble it. Only one
 * mate of each pair shows it, by a soft clip before (0) or after (1) `position`. */
static void find_duplication(region *r, edit_list *missed, int64_t position, int side) {
    int counts[LONGEST_DUPLICATION + 1] = {0};
    FOR_EACH(read, r->reads)
        if (position == (side ? read->mapped.end : read->mapped.start))
            counts[duplicated_bases(r, read, side)] += 2 * read->copies;
    for (int length = CLIP_SEED; length <= LONGEST_DUPLICATION; length++) {
        sequence bases = {r->context->reference + position - side * length, length};
        note_if_common(r, missed, (edit){{position, position}, bases, counts[length]});
    }
}

/* A base beside a gap is active, so the gap after each active base is tried. */
void add_piled_haplotypes(region *r, const activity *activity) {
    float active = r->context->model->active_evidence;
    edit_list missed = {0};
    for (int64_t at = r->active.start; at < lesser(r->active.end, r->padded.end - 1); at++) {
        if (activity->sites[0][at].evidence > active) continue;
        for (int side = 0; side < 2 && r->context->settings.is_amplicon; side++)
            find_duplication(r, &missed, at + side, side);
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
