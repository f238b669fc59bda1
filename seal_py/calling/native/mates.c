/* As in HaplotypeCaller, any two records of one name pair up, supplementary ones too, unless one's
 * mate starts after its end. Those that wait are chained by name: `store->unpaired` has the last
 * of each slot, and `earlier` the one before. Both count all reads ever stored, from 1. */
#include "mates.h"

enum {
    OVERLAP_QUALITY = 20, /* half that of an error in PCR, which both mates would share */
    /* With more, the aligner has missed an indel in one of an amplicon's mates. It has then missed
     * it in all that have it, so the conflicts must not cost that allele its reads. */
    MAX_CONFLICTS = 4,
};

/* Where mates agree each gets half the say, and where they differ neither gets any. */
static void reconcile(const context *cx, short_read *left, short_read *right) {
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
    bool is_shifted = cx->settings.is_amplicon &&
                      cx->kernels->count_mismatches(ours, theirs, count) > MAX_CONFLICTS;
    uint8_t in_conflict = is_shifted ? OVERLAP_QUALITY : cx->model->weighs_fragments ? 255 : 0;
    left->shared[0] = right->shared[0] = right->path.span.start;
    left->shared[1] = right->shared[1] = lesser(left->path.span.end, right->path.span.end);
    for (int i = 0; i < count; i++) {
        uint8_t most = ours[i] == theirs[i] ? OVERLAP_QUALITY : in_conflict;
        first[i] = first[i] < most ? first[i] : most;
        second[i] = second[i] < most ? second[i] : most;
    }
}

/* NULL if it has been dropped. */
static short_read *numbered(const read_store *store, uint32_t number) {
    uint32_t index = number - 1 - store->dropped;
    return index < (uint32_t)store->reads.count ? store->reads.items + index : NULL;
}

void meet_mate(read_store *store, const context *cx, short_read *read, const bam_record *r) {
    if (r->mate_position >= read->path.span.end) return;
    uint32_t *slot = &store->unpaired[read->hash % NAME_SLOTS], *link = slot;
    for (short_read *other; (other = numbered(store, *link)); link = &other->earlier) {
        if (other->mapped.start + store->longest_span < r->position) break;
        if (other->hash != read->hash || other->sample != read->sample) continue;
        if (other->path.span.end <= r->position) continue;
        *link = other->earlier;
        return reconcile(cx, other, read);
    }
    read->earlier = *slot, read->awaited = read->path.span.end - 1;
    *slot = store->dropped + store->reads.count;
}

void presume_mate(short_read *read, const bam_record *r) {
    span both = {r->mate_position, (int64_t)r->mate_position + r->length};
    both = common_span(both, read->path.span);
    if (both.start >= both.end) return;
    read->shared[0] = both.start, read->shared[1] = both.end;
    short_read part = *read;
    clip_read(&part, both);
    for (int i = 0; i < part.path.length; i++)
        part.qualities[i] = lesser(part.qualities[i], OVERLAP_QUALITY);
}
