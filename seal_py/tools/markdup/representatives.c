/* From sorted signatures to duplicates, in one pass.
 *
 * Only a set's best signature so far is held: whichever loses to it is a duplicate at once. So a
 * set may be larger than memory; only the spots of one of its tiles must fit. */
#include "tools/markdup/markdup.h"

enum {
    END_BYTES = offsetof(signature_key, kind),
    SET_BYTES = offsetof(signature_key, on_flowcell),
};

/* Orders places as Picard 2.27 does: as signed 16-bit numbers, which are -1 where it finds none. */
static int64_t place_rank(const merit *m) {
    int64_t tile = -1, x = -1, y = -1;
    if (m->place == PLACE_AT_END) tile = m->tie_tile, x = (int16_t)m->x, y = (int16_t)m->y;
    return (tile * 65536 + x) * 65536 + y;
}

static bool is_better(const merit *a, const merit *b) {
    if (a->score != b->score) return a->score > b->score;
    if (place_rank(a) != place_rank(b)) return place_rank(a) < place_rank(b);
    if (a->tie_start != b->tie_start) return a->tie_start < b->tie_start;
    if (a->tie_reverse != b->tie_reverse) return a->tie_reverse < b->tie_reverse;
    return a->positions[0] < b->positions[0];
}

static void condemn(const signature_key *key, const merit *loser, int64_t bytes, verdicts *out) {
    int64_t count = (bytes - sizeof(merit)) / sizeof(uint64_t);
    for (int64_t i = 0; i < count; i++)
        out->duplicates[out->duplicate_count++] = __builtin_bswap64(loser->positions[i]);
    int64_t *counts = out->counts + key->library * COUNT_KINDS;
    counts[PAIRED_DUPLICATES] += loser->paired_reads;
    counts[UNPAIRED_DUPLICATES] += !loser->paired_reads;
}

static void close_tile(const marking_rules *rules, open_set *set) {
    if (set->spot_count > 1) {
        uint32_t distance = rules->optical_distances[set->key.read_group];
        set->optical += set->spot_count - count_clusters(set->spots, set->spot_count, distance);
    }
    set->spot_count = 0;
}

void close_set(const marking_rules *rules, open_set *set, verdicts *out) {
    close_tile(rules, set);
    if (set->key.kind == PAIR && set->size == 1) out->lone_pairs++;
    if (set->key.kind == PAIR && set->size > 1) {
        out->sets[2 * out->set_count] = set->size;
        out->sets[2 * out->set_count++ + 1] = set->optical;
        out->counts[set->key.library * COUNT_KINDS + OPTICAL_DUPLICATES] += set->optical;
    }
    set->size = set->optical = set->best_bytes = 0;
}

static void compete(open_set *set, const merit *rival, int64_t bytes, verdicts *out) {
    if (set->size++ && !is_better(rival, set->best)) {
        condemn(&set->key, rival, bytes, out);
        return;
    }
    if (set->best_bytes) condemn(&set->key, set->best, set->best_bytes, out);
    set->best = rival;
    set->best_bytes = bytes;
}

void judge_signatures(const marking_rules *rules, open_set *set, column keys, column values,
                      verdicts *out) {
    for (int64_t row = 0; row < keys.count; row++) {
        signature_key key = {0};
        memcpy(&key, keys.data + keys.offsets[row], keys.offsets[row + 1] - keys.offsets[row]);
        if (memcmp(&key, &set->key, SET_BYTES)) close_set(rules, set, out);
        else if (memcmp(&key, &set->key, sizeof key)) close_tile(rules, set);
        if (memcmp(&key, &set->key, END_BYTES)) set->end_is_paired = false;
        set->key = key;
        set->end_is_paired |= key.kind != FRAGMENT;
        if (key.kind == PAIRED_END) continue;

        const merit *rival = (const merit *)(values.data + values.offsets[row]);
        int64_t bytes = values.offsets[row + 1] - values.offsets[row];
        if (key.kind == FRAGMENT && set->end_is_paired) condemn(&key, rival, bytes, out);
        else compete(set, rival, bytes, out);
        if (key.on_flowcell) set->spots[set->spot_count++] = (spot){rival->x, rival->y};
    }
}
