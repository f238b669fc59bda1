/* How well the seeds that have been taken vouch for a hit.
 *
 * A seed is taken when all its places have been examined. A placement's support is the number of
 * disjoint taken seeds that match it. If the read came from a place that is not among the hits,
 * it must have an error in each of those seeds, and each error must happen to turn it into the
 * wrong place's sequence. */
#include "search.h"

enum { SOUND_QUALITY = 20 }; /* Phred; above it a variant is likelier than an error */

static inline bool seed_matches(const search *s, const hit *h, int sequenced_offset) {
    const query *q = s->reads[h->mate];
    int offset = h->reverse ? q->length - SEED_LENGTH - sequenced_offset : sequenced_offset;
    if (offset >= h->anchor_start && offset + SEED_LENGTH <= h->anchor_end) return true;
    if (!mismatches_at(q, h->reverse, offset, s->genome, h->diagonal + offset, SEED_LENGTH))
        return true;
    int64_t other = offset < h->anchor_start ? first_diagonal(h) : last_diagonal(h);
    return other != h->diagonal &&
           !mismatches_at(q, h->reverse, offset, s->genome, other + offset, SEED_LENGTH);
}

/* The next taken seed at or after `from` that matches the hit, or -1. */
int next_support(const search *s, const hit *h, int from) {
    const query *q = s->reads[h->mate];
    while ((from = next_start(q, q->taken, from)) >= 0 && !seed_matches(s, h, from)) from++;
    return from;
}

/* Counts up to SURE_SUPPORT. */
int seed_support(const search *s, const hit *h) {
    if (!h) return 0;
    query *q = s->reads[h->mate];
    if (q->supported == h) return q->support;
    int support = 0;
    for (int at = 0; support < SURE_SUPPORT && (at = next_support(s, h, at)) >= 0; support++)
        at += SEED_LENGTH;
    q->supported = h;
    return q->support = support;
}

/* How many supporting seeds have a doubtful base that lies in all those that overlap them too. */
int weak_support(const search *s, const hit *h) {
    const uint8_t *qualities = s->reads[h->mate]->qualities;
    int weak = 0;
    for (int at = 0; (at = next_support(s, h, at)) >= 0; at += SEED_LENGTH) {
        int end = at + SEED_LENGTH, shared = at, next;
        while ((next = next_support(s, h, shared + 1)) >= 0 && next < end) shared = next;
        while (shared < end && qualities[shared] >= '!' + SOUND_QUALITY) shared++;
        weak += shared < end;
    }
    return weak;
}

int disjoint_seeds_taken(const query *q) {
    int count = 0;
    for (int at = 0; (at = next_start(q, q->taken, at)) >= 0; at += SEED_LENGTH) count++;
    return count;
}

/* The most places of any seed in the aligned part, or TOO_MANY if one has not been taken. */
int commonest_seed(const search *s, const hit *h) {
    const query *q = s->reads[h->mate];
    int most = q->has_all_seeds ? 1 : TOO_MANY;
    for (const seed *seed = q->seeds; seed < q->seeds + q->seed_count; seed++)
        if (lies_in(seed, sequenced_span(s, h)))
            most = max_int(most, has_bit(q->taken, seed->offset) ? seed->found.count : TOO_MANY);
    return most;
}
