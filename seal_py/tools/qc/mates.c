#include "tools/qc/mates.h"

#include <stdlib.h>

enum { FREE, FREED, FIRST_SIZE = 256 };

/* The slot with `key`, or else the free one where it would go. */
static waiting_mate *slot_of(const mate_table *table, uint64_t key) {
    for (uint64_t at = key >> 32;; at++) {
        waiting_mate *slot = table->slots + (at & (table->size - 1));
        if (slot->key == key || slot->key == FREE) return slot;
    }
}

int64_t mates_left_over(mate_table *table) {
    int64_t count = 0;
    for (int64_t i = 0; i < table->size; i++) {
        waiting_mate *each = table->slots + i;
        if (each->key > FREED &&
            (each->mate_locus <= table->first || each->mate_locus >= table->latest))
            table->slots[count++] = *each;
    }
    return count;
}

static int make_room(mate_table *table) {
    waiting_mate *old = table->slots;
    int64_t count = mates_left_over(table), size = FIRST_SIZE;
    while (size < 2 * count) size *= 2;
    table->slots = calloc(size, sizeof *old);
    table->size = table->slots ? size : 0;
    table->used = table->slots ? count : 0;
    for (int64_t i = 0; i < table->used; i++) *slot_of(table, old[i].key) = old[i];
    free(old);
    return table->slots ? 0 : -1;
}

int64_t mates_meet(mate_table *table, const waiting_mate *read, int may_wait, depth_track *track) {
    if (4 * table->used >= 3 * table->size && make_room(table) < 0) return -1;
    waiting_mate *slot = slot_of(table, read->key);
    if (slot->key == FREE) {
        if (may_wait) *slot = *read;
        table->used += may_wait;
        return 0;
    }
    slot->key = FREED;
    if (slot->start != read->start) return 0;
    int64_t shared = 0;
    for (int i = 0; i < OVERLAP_WORDS; i++) shared += count_bits(slot->good[i] &= read->good[i]);
    depth_cover_bits(track, read->start, slot->good, OVERLAP_WORDS, -1);
    return shared;
}
