/* A stable sort of byte-string keys.
 *
 * Keys are compared seven bytes at a time. Each word holds those bytes, then how many bytes were
 * left (8 for "more follow"), so a key sorts before its extensions. A span of rows is radix-sorted
 * by its words, and each run of equal, unfinished words becomes a span at the next depth. */
#include <stdlib.h>
#include <string.h>

#include "core/rows.h"

enum { WORD_BYTES = 7, MORE_FOLLOW = 8 };
/* Rows. Below this, clearing the radix counts costs more than an insertion sort. */
enum { SMALL_SPAN = 48 };
/* Rows from which wide digits, and so fewer passes, pay for their larger table. */
enum { LARGE_SPAN = 4096, WIDE_DIGIT_BITS = 10 };

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t word;
    uint32_t row;
} entry;

typedef struct {
    uint32_t start, count, depth;
} span;

static inline uint64_t word_at(const row *r, uint32_t depth) {
    uint32_t left = r->key_size - depth;
    uint64_t word = 0;
    if (left > WORD_BYTES) {
        memcpy(&word, r->key + depth, 8);
        return (__builtin_bswap64(word) & ~(uint64_t)0xff) | MORE_FOLLOW;
    }
    for (uint32_t i = 0; i < left; i++) word |= (uint64_t)r->key[depth + i] << (56 - 8 * i);
    return word | left;
}

static void insertion_sort(entry *entries, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        entry moving = entries[i];
        uint32_t j = i;
        for (; j > 0 && entries[j - 1].word > moving.word; j--) entries[j] = entries[j - 1];
        entries[j] = moving;
    }
}

/* Least significant digit first. Each starts at a bit that is set in `varying`. */
static void radix_sort(entry *entries, entry *spare, uint32_t count, uint64_t varying) {
    entry *from = entries, *to = spare;
    uint32_t starts[1 << WIDE_DIGIT_BITS];
    uint64_t mask = (1 << (count < LARGE_SPAN ? 8 : WIDE_DIGIT_BITS)) - 1;
    for (int shift; varying; varying &= ~(mask << shift)) {
        shift = __builtin_ctzll(varying);
        memset(starts, 0, (mask + 1) * sizeof *starts);
        for (uint32_t i = 0; i < count; i++) starts[from[i].word >> shift & mask]++;
        for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
            uint32_t size = starts[digit];
            starts[digit] = total;
            total += size;
        }
        for (uint32_t i = 0; i < count; i++) to[starts[from[i].word >> shift & mask]++] = from[i];
        entry *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != entries) memcpy(entries, from, count * sizeof(entry));
}

static void sort_by_word(const row *rows, entry *entries, entry *spare, span s) {
    entries += s.start;
    uint64_t varying = 0;
    for (uint32_t i = 0; i < s.count; i++) {
        entries[i].word = word_at(rows + entries[i].row, s.depth);
        varying |= entries[i].word ^ entries[0].word;
    }
    if (s.count < SMALL_SPAN) insertion_sort(entries, s.count);
    else radix_sort(entries, spare, s.count, varying);
}

/* Pushes the runs of `s` that its words left tied, and returns the stack's new top. */
static span *push_ties(const entry *entries, span s, span *top) {
    uint32_t end = s.start + s.count;
    for (uint32_t first = s.start, last; first < end; first = last) {
        uint64_t word = entries[first].word;
        for (last = first + 1; last < end && entries[last].word == word;) last++;
        if (last - first > 1 && (word & 0xff) == MORE_FOLLOW)
            *top++ = (span){first, last - first, s.depth + WORD_BYTES};
    }
    return top;
}

/* Leading bytes that all keys share, up to 8. Most of a contig's number is such. */
static uint32_t shared_bytes(const row *rows, uint32_t count) {
    uint64_t first = 0, varying = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t word;
        if (rows[i].key_size < sizeof word) return 0;
        memcpy(&word, rows[i].key, sizeof word);
        first = i ? first : word;
        varying |= word ^ first;
    }
    return varying ? __builtin_ctzll(varying) / 8 : 8;
}

int sort_rows(const row *rows, uint32_t count, uint32_t *order) {
    entry *entries = malloc((2 * (size_t)count + 1) * sizeof(entry));
    span *stack = malloc((count / 2 + 1) * sizeof(span)); /* spans are disjoint, of 2 or more */
    int allocated = entries && stack;
    if (allocated) {
        for (uint32_t i = 0; i < count; i++) entries[i].row = i;
        span *top = stack;
        *top++ = (span){0, count, shared_bytes(rows, count)};
        while (top > stack) {
            span s = *--top;
            sort_by_word(rows, entries, entries + count, s);
            top = push_ties(entries, s, top);
        }
        for (uint32_t i = 0; i < count; i++) order[i] = entries[i].row;
    }
    free(entries);
    free(stack);
    return allocated;
}
