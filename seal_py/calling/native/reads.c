#include "reads.h"

#include <stdlib.h>

#include "mates.h"
#include "primers.h"

enum {
    POOR_END_QUALITY = 9, /* or less */
    UNKNOWN_BASE_QUALITY = 2, /* at most */
    SHORT_INSERT = 100, /* bases; only in these does HaplotypeCaller's first pile skip adapters */
};

static span without_adapter(const bam_record *r, span read) {
    if (!has_clear_insert(r, read)) return read;
    if (r->flag & BAM_REVERSE) return (span){greater(read.start, r->mate_position), read.end};
    return (span){read.start, lesser(read.end, read.start + llabs(r->template_length))};
}

static alignment follow_cigar(const bam_record *r, const uint8_t *bases, gap *gaps) {
    builder b = start_building(bases, r->position, gaps);
    for (int i = 0; i < r->cigar_count; i++) {
        uint32_t op = bam_cigar(r)[i];
        if (!cigar_uses_reference(op)) b.inserted += cigar_uses_read(op) * cigar_length(op);
        else if (cigar_uses_read(op)) add_aligned(&b, cigar_length(op));
        else b.deleted += cigar_length(op);
    }
    return b.made;
}

static void mark_unknown(uint8_t *base, uint8_t *quality) {
    if (!is_known(*base)) *base = UNKNOWN_BASE, *quality = lesser(*quality, UNKNOWN_BASE_QUALITY);
}

/* SAM's `=` becomes the reference's base, and IUPAC's codes become N. */
static void spell_out(const context *cx, const alignment *path, uint8_t *bases, uint8_t *qualities,
                      int length) {
    uint8_t *first = bases + (path->bases - bases);
    FOR_BLOCKS(b, path)
        for (int i = 0; i < b.length; i++)
            if (!first[b.index + i]) first[b.index + i] = cx->reference[b.position + i];
    for (int i = 0; i < length; i++) mark_unknown(bases + i, qualities + i);
}

void store_unpack(read_store *store, const context *cx, const sampled_record *sampled,
                  mapped_read *read) {
    const bam_record *r = sampled->record;
    arena *arena = &store->arenas[store->filling];
    gap *gaps = TAKE(arena, gap, r->cigar_count / 2);
    uint8_t *bases = arena_take(arena, 2 * r->length), *qualities = bases + r->length;
    bool has_odd_bases = cx->kernels->unpack(bam_bases(r), r->length, bases);
    mean_qualities(sampled, qualities);
    alignment path = follow_cigar(r, bases, gaps);
    if (has_odd_bases) spell_out(cx, &path, bases, qualities, r->length);
    int before = (int)(path.bases - bases);
    read->path = path, read->qualities = qualities + before, read->copies = sampled->copies;
    read->clipped[0] = before, read->clipped[1] = r->length - before - path.length;
    bool restores = path.length < r->length && has_clear_insert(r, path.span);
    read->restored[0] = restores * lesser(before, MAX_RESTORED);
    read->restored[1] = restores * read->clipped[1];
    read->insert = r->template_length <= SHORT_INSERT ? without_adapter(r, path.span) : path.span;
    read->has_clipped_primer[0] = read->has_clipped_primer[1] = false;
    read->evidence = (span){INT32_MIN, INT32_MAX};
    if (path.length < r->length || cx->settings.primer_count) find_primers(cx, r, read);
}

static int hard_clip(uint32_t op) {
    return cigar_kind(op) == CIGAR_HARD_CLIP ? cigar_length(op) : 0;
}

static void restore_soft_clips(short_read *read, const int bases[2]) {
    alignment path = read->path;
    path.bases -= bases[0], path.length += bases[0] + bases[1];
    path.span = (span){path.span.start - bases[0], path.span.end + bases[1]};
    replace_path(read, path);
}

static void clip_poor_ends(short_read *read) {
    int first = 0, end = read->path.length;
    while (end > 0 && read->qualities[end - 1] <= POOR_END_QUALITY) end--;
    while (first < end && read->qualities[first] <= POOR_END_QUALITY) first++;
    if (end - first < read->path.length)
        clip_read(read, (span){position_at(&read->path, first), position_at(&read->path, end)});
}

/* Reads without names are told apart by where their template starts. */
static uint32_t name_hash(const bam_record *r) {
    const uint8_t *name = (const uint8_t *)bam_name(r);
    if (r->name_size >= 8) return hash_of(name, r->name_size);
    uint64_t word = 0;
    memcpy(&word, name, r->name_size);
    return mix(mix(0, word), *name == '*' ? lesser(r->position, r->mate_position) : 0);
}

short_read *store_add(read_store *store, const context *cx, const sampled_record *sampled,
                      const mapped_read *mapped) {
    const bam_record *r = sampled->record;
    int hard_before = hard_clip(bam_cigar(r)[0]),
        hard_after = hard_clip(bam_cigar(r)[r->cigar_count - 1]);
    short_read *read = PUSH(NULL, store->reads);
    /* Field by field, as clearing the whole first costs more than all the rest. */
    read->path = mapped->path, read->qualities = (uint8_t *)mapped->qualities;
    read->mapped = (span){r->position, mapped->path.span.end};
    read->clipped_before = hard_before + mapped->clipped[0];
    read->full_length = hard_before + r->length + hard_after;
    read->copies = sampled->copies, read->awaited = -1, read->hash = name_hash(r);
    for (int side = 0; side < 2; side++)
        read->primer_bases[side] = read->insets[side] = read->yielded[side] = 0;
    read->mapq = r->mapq, read->sample = sampled->sample, read->is_reverse = r->flag & BAM_REVERSE;
    read->has_distant_mate =
        has_mapped_mate(r) && r->mate_contig != r->contig && !cx->model->weighs_fragments;
    read->is_f2r1 = is_f2r1(r), read->shared[0] = read->shared[1] = 0;
    read->fragment_length = lesser(llabs(r->template_length), INT32_MAX);
    if (mapped->restored[0] || mapped->restored[1]) restore_soft_clips(read, mapped->restored);
    clip_poor_ends(read);
    clip_read(read, common_span(without_adapter(r, read->path.span), (span){0, cx->contig_length}));
    if (!read->path.length) {
        store->reads.count--;
        return NULL;
    }
    mark_primers(read, mapped->evidence);
    int64_t end = greater(read->path.span.end, read->mapped.end);
    store->longest_span = greater(store->longest_span, end - read->mapped.start);
    return read;
}

int store_find(const read_store *store, int64_t position) {
    int low = 0, high = store->reads.count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (store->reads.items[middle].mapped.start >= position) high = middle;
        else low = middle + 1;
    }
    return low;
}

void store_drop(read_store *store, int count) {
    short_read *reads = store->reads.items;
    if (count) memmove(reads, reads + count, (store->reads.count -= count) * sizeof *reads);
    store->dropped += count;
    if ((store->in_other -= count) > 0) return;
    store->filling ^= 1, store->in_other = store->reads.count;
    arena_reset(&store->arenas[store->filling]);
}

void store_free(read_store *store) {
    free(store->reads.items);
    arena_free(&store->arenas[0]);
    arena_free(&store->arenas[1]);
}
