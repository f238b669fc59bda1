/* Places the parts of a read that its primary alignment clips, as supplementary alignments. */
#include "search.h"

enum {
    MAX_SHARED = 24, /* bases of the primary in which a part's seed may end */
    MAX_GAPPED_PARTS = 6,
};

/* Whether the read runs through its whole fragment, so that its tail is adapter. */
static bool reads_into_adapter(const search *s, const hit *h) {
    if (!s->chosen.paired) return false;
    const hit *mate = s->chosen.hits[!h->mate];
    int64_t short_of_mate = h->reverse ? h->start - mate->start : mate->end - h->end;
    return short_of_mate < MIN_CLIP && sequenced_span(s, mate).start < MIN_CLIP;
}

static bool is_new_part(const search *s, const hit *h) {
    const piece *pieces = s->pieces[h->mate];
    if (is_alt(h) && !is_alt(pieces[0].hit)) return false;
    for (int i = 0; i < s->piece_counts[h->mate]; i++)
        if (claim_same_bases(s, h, pieces[i].hit)) return false;
    return true;
}

/* A gap that joins a part to the primary costs less than clipping the primary's bases, but here
 * the part is wanted alone. */
static void measure_parts(search *s, int mate) {
    prefetch_burst(&s->lines);
    for (hit *h = s->hits; h < s->hits + s->hit_count; h++) {
        if (h->mate != mate || h == s->pieces[mate][0].hit) continue;
        if (h->measured && (!h->cigar || is_new_part(s, h))) continue;
        h->cigar = NULL, h->cigar_count = 0, h->superseded = h->fully_gapped = false;
        measure_hit(s, h), s->reads[mate]->supported = NULL;
    }
}

static void try_gaps_within_part(search *s, hit *h) {
    hit before = *h;
    try_gaps(s, h, h->cost, LONG_GAPS);
    if (!is_new_part(s, h)) *h = before;
    h->fully_gapped = true;
}

static hit *best_new_part(search *s, int mate, bool only_open_to_gaps) {
    hit *best = NULL;
    for (hit *h = s->hits; h < s->hits + s->hit_count; h++) {
        if (h->mate != mate || !h->measured) continue;
        if (only_open_to_gaps && (h->floor == h->cost || h->fully_gapped)) continue;
        if ((!best || h->cost < best->cost) && is_new_part(s, h)) best = h;
    }
    return best;
}

/* As in bwa mem, the best part is the primary, and no other is surer than it. */
static void rank_pieces(piece *pieces, int count) {
    if (count > 1 && pieces[1].hit->score > pieces[0].hit->score &&
        pieces[0].hit->score >= MIN_SCORE) {
        piece paired = pieces[0];
        pieces[0] = pieces[1], pieces[1] = paired;
    }
    for (int i = 1; i < count; i++) pieces[i].mapq = min_int(pieces[i].mapq, pieces[0].mapq);
}

static void add_supplementaries(search *s, int mate) {
    if (!s->piece_counts[mate]) return;
    const hit *primary = s->pieces[mate][0].hit;
    span aligned = sequenced_span(s, primary);
    int length = s->reads[mate]->length;
    bool head = aligned.start >= MIN_CLIP;
    bool tail = length - aligned.end >= MIN_CLIP && !reads_into_adapter(s, primary);
    if (!head && !tail) return;
    if (head) seed_part(s, mate, (span){0, aligned.start}, MAX_SHARED);
    if (tail) seed_part(s, mate, (span){aligned.end, length}, MAX_SHARED);

    measure_parts(s, mate);
    hit *h;
    for (int i = 0; i < MAX_GAPPED_PARTS && (h = best_new_part(s, mate, true)); i++)
        try_gaps_within_part(s, h);
    while (s->piece_counts[mate] < MAX_PARTS && (h = best_new_part(s, mate, false)) &&
           h->score >= MIN_SCORE)
        add_supplementary(s, h);
}

void split_reads(search *s) {
    for (int mate = 0; mate < s->read_count; mate++) add_supplementaries(s, mate);
    if (s->piece_counts[0] < 2 && s->piece_counts[1] < 2) return;
    set_primary_mapqs(s);
    for (int mate = 0; mate < s->read_count; mate++)
        rank_pieces(s->pieces[mate], s->piece_counts[mate]);
}
