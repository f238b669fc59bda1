/* Sorting and merging of keyed records. A row points at a record that lies elsewhere. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *key, *value;
    uint32_t key_size, value_size;
} row;

/* A batch's buffers: item i of either column runs from offsets[i] to offsets[i + 1]. */
typedef struct {
    uint8_t *keys, *values;
    int64_t *key_offsets, *value_offsets;
    int64_t count;
} batch_view;

/* Writes the rows' numbers in key order; equal keys keep their order. Returns 0 without memory. */
int sort_rows(const row *rows, uint32_t count, uint32_t *order);

/* Sorted rows lie all over memory, so ask for them well before they are copied. */
static inline void prefetch_ahead(const row *rows, const uint32_t *order, int64_t at,
                                  int64_t count) {
    enum { AHEAD = 8 };
    if (at + AHEAD >= count) return;
    const row *soon = rows + order[at + AHEAD];
    __builtin_prefetch(soon->key);
    __builtin_prefetch(soon->value);
    __builtin_prefetch(soon->value + soon->value_size / 2);
}

/* One sorted input of a merge, at the next row of its current block (see _blocks.pyx). */
typedef struct {
    const uint8_t *key, *value;
    const uint32_t *key_size, *value_size;
    uint32_t rows_left;
    uint64_t prefix; /* the key's first bytes, which settle most comparisons */
} merge_cursor;

/* `heap` lists the unfinished cursors, the smallest key first; the lower cursor wins a tie. */
typedef struct {
    merge_cursor *cursors;
    uint32_t *heap, heap_size;
    uint32_t key_skip;      /* leading key bytes to leave out of the output */
    merge_cursor low, high; /* only keys from `low` up to `high` come out; a NULL key is no bound */
} merger;

typedef struct {
    int64_t rows, key_bytes, value_bytes;
} merge_room;

/* Makes `bound` stand for a key, whose size is at `size`. */
void merge_bound(merge_cursor *bound, const uint8_t *key, const uint32_t *size);

/* Puts `cursor` at the start of a block. Its `values` lie apart, unless that is NULL. Returns 0 if
 * the block's sizes don't add up. */
int merge_push(merger *m, uint32_t cursor, const uint8_t *block, int64_t size,
               const uint8_t *values, int64_t value_bytes);

/* Appends to `out` until a cursor's block ends, and returns that cursor's number; or returns -1,
 * as `out` has no room or the heap is empty. */
int64_t merge_into(merger *m, batch_view *out, merge_room room);
