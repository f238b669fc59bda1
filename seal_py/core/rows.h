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

/* Sorted rows lie all over memory, so each part is asked for well before it is read. */
enum { ROWS_AHEAD = 16 };

static inline void prefetch_row(const row *rows, const uint32_t *order, int64_t at, int64_t count) {
    if (at + 2 * ROWS_AHEAD < count) __builtin_prefetch(rows + order[at + 2 * ROWS_AHEAD]);
}

static inline void prefetch_key(const row *rows, const uint32_t *order, int64_t at, int64_t count) {
    if (at + ROWS_AHEAD < count) __builtin_prefetch(rows[order[at + ROWS_AHEAD]].key);
}

/* All of a short value, and enough of a long one for the processor to follow it. */
static inline void prefetch_bytes(const uint8_t *start, uint32_t size) {
    for (uint32_t at = 0; at < 5 * 64; at += 64) __builtin_prefetch(start + (at < size ? at : size));
}

static inline void prefetch_value(const row *rows, const uint32_t *order, int64_t at,
                                  int64_t count) {
    if (at + ROWS_AHEAD >= count) return;
    const row *soon = rows + order[at + ROWS_AHEAD];
    prefetch_bytes(soon->value, soon->value_size);
}

/* A block's sizes and keys (see _blocks.pyx), with the first bytes of all, then the second, and so
 * on. Keys of unequal sizes stay as they are. The inverse is safe on any bytes. */
void to_planes(uint8_t *planes, const uint8_t *block, int64_t size);
void from_planes(uint8_t *block, const uint8_t *planes, int64_t size);

/* One sorted input of a merge, at the next row of its current block (see _blocks.pyx). */
typedef struct {
    const uint8_t *key, *value;
    const uint32_t *key_size, *value_size;
    uint32_t rows_left;
    uint64_t prefix; /* the key's first bytes, which settle most comparisons */
} merge_cursor;

typedef struct {
    uint64_t prefix, cursor;
} contender;

/* `tree` is a tournament: its first is the cursor with the smallest key, and the others are the
 * loser at each node. The lower cursor wins a tie. Start it as zeros but for its arrays' places. */
typedef struct {
    merge_cursor *cursors;
    contender *tree;
    uint32_t count, unfinished, has_begun;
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

/* The cursor with the smallest key, or NULL at the end. Call it after `merge_push`. */
const merge_cursor *merge_first(merger *m);

/* Appends to `out` until a cursor's block ends, and returns that cursor's number; or returns -1,
 * as `out` has no room or the merge has ended. */
int64_t merge_into(merger *m, batch_view *out, merge_room room);
