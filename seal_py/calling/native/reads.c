#include "reads.h"

#include <stdlib.h>

enum {
    POOR_END_QUALITY = 9, /* or less */
    UNKNOWN_BASE_QUALITY = 2, /* at most */
    OVERLAP_QUALITY = 20, /* half that of an error in PCR, which both mates would share */
    SHORT_INSERT = 100, /* bases; only in these does HaplotypeCaller's first pile skip adapters */
};

/* Some files lack the flag where RNEXT is `*`. */
static bool has_mapped_mate(const bam_record *r) {
    return (r->flag & (BAM_PAIRED | BAM_MATE_UNMAPPED)) == BAM_PAIRED && r->mate_contig >= 0 &&
           r->mate_position >= 0;
}

/* Whether the mates face each other, so that the template's length can be trusted. */
static bool has_clear_insert(const bam_record *r, span read) {
    if (!r->template_length || !has_mapped_mate(r)) return false;
    if (!(r->flag & BAM_REVERSE) == !(r->flag & BAM_MATE_REVERSE)) return false;
    if (r->flag & BAM_REVERSE) return read.end - 1 > r->mate_position;
    return read.start <= (int64_t)r->mate_position + r->template_length;
}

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

/* Whether any base is not A, C, G or T, which have one bit each. */
static bool has_odd_bases(const uint8_t *bases, int length) {
    uint8_t odd = 0;
    for (int i = 0; i < length; i++) odd |= (bases[i] == 0) | (bases[i] & (uint8_t)(bases[i] - 1));
    return odd;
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

mapped_read store_unpack(read_store *store, const context *cx, const bam_record *r) {
    arena *arena = &store->arenas[store->filling];
    gap *gaps = TAKE(arena, gap, r->cigar_count / 2);
    uint8_t *bases = arena_take(arena, 2 * r->length), *qualities = bases + r->length;
    cx->kernels->unpack(bam_bases(r), r->length, bases);
    memcpy(qualities, bam_qualities(r), r->length);
    alignment path = follow_cigar(r, bases, gaps);
    if (has_odd_bases(bases, r->length)) spell_out(cx, &path, bases, qualities, r->length);
    int before = (int)(path.bases - bases);
    return (mapped_read){
        path, qualities + before, {before, r->length - before - path.length},
        r->template_length <= SHORT_INSERT ? without_adapter(r, path.span) : path.span,
    };
}

static int hard_clip(uint32_t op) {
    return cigar_kind(op) == CIGAR_HARD_CLIP ? cigar_length(op) : 0;
}

static void restore_soft_clips(short_read *read, const int clipped[2]) {
    int before = lesser(clipped[0], MAX_RESTORED);
    alignment path = read->path;
    path.bases -= before, path.length += before + clipped[1];
    path.span = (span){path.span.start - before, path.span.end + clipped[1]};
    replace_path(read, path);
}

static void clip_poor_ends(short_read *read) {
    int first = 0, end = read->path.length;
    while (end > 0 && read->qualities[end - 1] <= POOR_END_QUALITY) end--;
    while (first < end && read->qualities[first] <= POOR_END_QUALITY) first++;
    if (end - first < read->path.length)
        clip_read(read, (span){position_at(&read->path, first), position_at(&read->path, end)});
}

/* Where mates agree each gets half the say, and where they differ neither gets any. */
static void reconcile(short_read *left, short_read *right) {
    if (right->path.span.start <= left->path.span.start) {
        short_read *other = left;
        left = right, right = other;
    }
    if (left->path.span.end <= right->path.span.start) return;
    bool is_deleted;
    int offset = index_at(&left->path, right->path.span.start, &is_deleted);
    int count = lesser(left->path.length - offset, right->path.length);
    const uint8_t *restrict ours = left->path.bases + offset, *restrict theirs = right->path.bases;
    uint8_t *restrict first = left->qualities + offset, *restrict second = right->qualities;
    for (int i = 0; i < count; i++) {
        uint8_t most = ours[i] == theirs[i] ? OVERLAP_QUALITY : 0;
        first[i] = first[i] < most ? first[i] : most;
        second[i] = second[i] < most ? second[i] : most;
    }
}

static void meet_mate(read_store *store, short_read *read, const bam_record *r) {
    if (r->mate_position <= r->position && r->position - r->mate_position <= store->longest_span) {
        short_read *mate = store->reads.items + store_find(store, r->mate_position);
        for (; mate < read && mate->mapped.start == r->mate_position; mate++)
            if (mate->hash == read->hash && mate->awaited_mate == r->position &&
                mate->sample == read->sample) {
                mate->awaited_mate = -1;
                return reconcile(mate, read);
            }
    }
    if (r->position <= r->mate_position && r->mate_position < read->path.span.end)
        read->awaited_mate = r->mate_position;
}

void store_add(read_store *store, const context *cx, sampled_record sampled, mapped_read mapped) {
    const bam_record *r = sampled.record;
    int hard_before = hard_clip(bam_cigar(r)[0]),
        hard_after = hard_clip(bam_cigar(r)[r->cigar_count - 1]);
    short_read *read = PUSH(NULL, store->reads);
    *read = (short_read){
        .path = mapped.path, .qualities = (uint8_t *)mapped.qualities,
        .mapped = {r->position, mapped.path.span.end},
        .clipped_before = hard_before + mapped.clipped[0],
        .full_length = hard_before + r->length + hard_after,
        .awaited_mate = -1, .hash = sampled.hash, .mapq = r->mapq, .sample = sampled.sample,
        .is_reverse = r->flag & BAM_REVERSE,
        .has_distant_mate = has_mapped_mate(r) && r->mate_contig != r->contig,
    };
    if ((mapped.clipped[0] || mapped.clipped[1]) && has_clear_insert(r, mapped.path.span))
        restore_soft_clips(read, mapped.clipped);
    clip_poor_ends(read);
    clip_read(read, common_span(without_adapter(r, read->path.span), (span){0, cx->contig_length}));
    if (!read->path.length) {
        store->reads.count--;
        return;
    }
    int64_t end = greater(read->path.span.end, read->mapped.end);
    store->longest_span = greater(store->longest_span, end - read->mapped.start);
    if (has_mapped_mate(r) && !read->has_distant_mate) meet_mate(store, read, r);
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
    if ((store->in_other -= count) > 0) return;
    store->filling ^= 1, store->in_other = store->reads.count;
    arena_reset(&store->arenas[store->filling]);
}

void store_free(read_store *store) {
    free(store->reads.items);
    arena_free(&store->arenas[0]);
    arena_free(&store->arenas[1]);
}
