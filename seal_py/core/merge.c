/* A stable merge of sorted inputs that arrive a block at a time, over a tree of losers. */
#include <string.h>

#include "core/rows.h"

static inline void load_prefix(merge_cursor *c) {
    uint64_t word = 0;
    if (*c->key_size >= 8) memcpy(&word, c->key, 8);
    else for (uint32_t i = 0; i < *c->key_size; i++) word |= (uint64_t)c->key[i] << 8 * i;
    c->prefix = __builtin_bswap64(word);
}

static inline int compare_keys(const merge_cursor *a, const merge_cursor *b) {
    if (a->prefix != b->prefix) return a->prefix < b->prefix ? -1 : 1;
    uint32_t a_size = *a->key_size, b_size = *b->key_size;
    int order = memcmp(a->key, b->key, a_size < b_size ? a_size : b_size);
    return order ? order : (a_size > b_size) - (a_size < b_size);
}

/* A cursor with no rows left loses to any other. */
static int wins_tie(const merge_cursor *cursors, uint32_t a, uint32_t b) {
    if (!cursors[a].rows_left || !cursors[b].rows_left) return cursors[a].rows_left != 0;
    int order = compare_keys(cursors + a, cursors + b);
    return order ? order < 0 : a < b;
}

static inline contender contender_of(const merger *m, uint32_t cursor) {
    return (contender){m->cursors[cursor].rows_left ? m->cursors[cursor].prefix : UINT64_MAX, cursor};
}

/* Leaves the loser at `node`. By masks, as a branch would be mispredicted every other time. */
static inline contender play(const merger *m, contender *node, contender rising) {
    contender held = *node;
    uint64_t swaps = -(uint64_t)(held.prefix < rising.prefix);
    if (__builtin_expect(held.prefix == rising.prefix, 0))
        swaps = -(uint64_t)wins_tie(m->cursors, held.cursor, rising.cursor);
    uint64_t prefixes = (held.prefix ^ rising.prefix) & swaps;
    uint64_t cursors = (held.cursor ^ rising.cursor) & swaps;
    *node = (contender){held.prefix ^ prefixes, held.cursor ^ cursors};
    return (contender){rising.prefix ^ prefixes, rising.cursor ^ cursors};
}

static contender play_below(merger *m, uint32_t node) {
    if (node >= m->count) return contender_of(m, node - m->count);
    m->tree[node] = play_below(m, 2 * node);
    return play(m, m->tree + node, play_below(m, 2 * node + 1));
}

/* The winner's cursor has moved on. */
static inline void replay(merger *m) {
    contender rising = contender_of(m, m->tree->cursor);
    for (uint32_t node = (m->count + rising.cursor) / 2; node; node /= 2)
        rising = play(m, m->tree + node, rising);
    *m->tree = rising;
}

const merge_cursor *merge_first(merger *m) {
    if (!m->unfinished) return NULL;
    if (m->has_begun) replay(m);
    else *m->tree = play_below(m, 1);
    m->has_begun = 1;
    return m->cursors + m->tree->cursor;
}

/* Moves to the next row. Returns 0 at the block's end. */
static inline int advance(merge_cursor *c) {
    c->key += *c->key_size++;
    c->value += *c->value_size++;
    if (--c->rows_left == 0) return 0;
    load_prefix(c);
    return 1;
}

void merge_bound(merge_cursor *bound, const uint8_t *key, const uint32_t *size) {
    *bound = (merge_cursor){.key = key, .key_size = size};
    load_prefix(bound);
}

static int open_block(merge_cursor *c, const uint8_t *block, int64_t size, uint32_t key_skip,
                      const uint8_t *values, int64_t bytes_apart) {
    const uint32_t *numbers = (const uint32_t *)block;
    if (size < 4 || numbers[0] == 0 || numbers[0] > (size - 4) / 8) return 0;
    int64_t count = numbers[0], head = 4 + 8 * count;
    uint64_t key_bytes = 0, value_bytes = 0;
    uint32_t shortest_key = UINT32_MAX;
    for (int64_t i = 1; i <= count; i++) {
        key_bytes += numbers[i];
        value_bytes += numbers[count + i];
        shortest_key = numbers[i] < shortest_key ? numbers[i] : shortest_key;
    }
    if (values && value_bytes != (uint64_t)bytes_apart) return 0;
    if (head + key_bytes + (values ? 0 : value_bytes) != (uint64_t)size || shortest_key < key_skip)
        return 0;
    *c = (merge_cursor){block + head, values ? values : block + head + key_bytes, numbers + 1,
                        numbers + 1 + count, count, 0};
    load_prefix(c);
    return 1;
}

int merge_push(merger *m, uint32_t cursor, const uint8_t *block, int64_t size,
               const uint8_t *values, int64_t value_bytes) {
    merge_cursor *c = m->cursors + cursor;
    if (!open_block(c, block, size, m->key_skip, values, value_bytes)) return 0;
    /* The last row stays, so that the block ends in merge_into as any other does. */
    while (m->low.key && c->rows_left > 1 && compare_keys(c, &m->low) < 0) advance(c);
    m->unfinished++;
    return 1;
}

static inline int append_next(const merge_cursor *c, uint32_t key_skip, batch_view *out,
                              merge_room room) {
    int64_t key_size = *c->key_size - key_skip, value_size = *c->value_size;
    int64_t key_at = out->key_offsets[out->count], value_at = out->value_offsets[out->count];
    if (out->count == room.rows || key_at + key_size > room.key_bytes ||
        value_at + value_size > room.value_bytes)
        return 0;
    memcpy(out->keys + key_at, c->key + key_skip, key_size);
    memcpy(out->values + value_at, c->value, value_size);
    out->count++;
    out->key_offsets[out->count] = key_at + key_size;
    out->value_offsets[out->count] = value_at + value_size;
    return 1;
}

/* All but the last row of a block, or as many as fit, in two copies. */
static void append_block(merge_cursor *c, batch_view *out, merge_room room) {
    int64_t *key_ends = out->key_offsets + out->count, *value_ends = out->value_offsets + out->count;
    int64_t rows = 0, most = room.rows - out->count;
    for (; rows + 1 < c->rows_left && rows < most; rows++) {
        key_ends[rows + 1] = key_ends[rows] + c->key_size[rows];
        value_ends[rows + 1] = value_ends[rows] + c->value_size[rows];
        if (key_ends[rows + 1] > room.key_bytes || value_ends[rows + 1] > room.value_bytes) break;
    }
    int64_t key_bytes = key_ends[rows] - *key_ends, value_bytes = value_ends[rows] - *value_ends;
    memcpy(out->keys + *key_ends, c->key, key_bytes);
    memcpy(out->values + *value_ends, c->value, value_bytes);
    out->count += rows;
    *c = (merge_cursor){c->key + key_bytes, c->value + value_bytes, c->key_size + rows,
                        c->value_size + rows, c->rows_left - rows, 0};
    load_prefix(c);
}

int64_t merge_into(merger *m, batch_view *out, merge_room room) {
    if (!merge_first(m)) return -1;
    if (m->unfinished == 1 && !m->low.key && !m->high.key && !m->key_skip)
        append_block(m->cursors + m->tree->cursor, out, room);
    for (;; replay(m)) {
        merge_cursor *c = m->cursors + m->tree->cursor;
        if (m->high.key && compare_keys(c, &m->high) >= 0) return m->unfinished = 0, -1;
        int wanted = !m->low.key || compare_keys(c, &m->low) >= 0;
        if (wanted && !append_next(c, m->key_skip, out, room)) return -1;
        if (!advance(c)) return m->unfinished--, m->tree->cursor;
        /* With many inputs, a cursor's next record has left the cache by the time it is wanted. */
        prefetch_bytes(c->value, *c->value_size);
        __builtin_prefetch(c->key + 64);
        __builtin_prefetch(c->key_size + 4);
        __builtin_prefetch(c->value_size + 4);
    }
}
