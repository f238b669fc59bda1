/* The reference: all contigs packed into one row of positions, each from the start of a word.
 *
 * N and other ambiguous letters are packed as arbitrary bases and listed as runs. At least
 * GENOME_MARGIN positions lie before the first contig and after the last, so a read that hangs
 * off a contig can be compared without a check. */
#pragma once
#include "bases.h"

enum { GENOME_MARGIN = 2048, GENOME_BLOCK_BITS = 16 };

typedef struct {
    int64_t start, end;
    int64_t label; /* a contig's: whether it is an ALT; a run's: its letter */
} stretch;

/* Sorted stretches, and for each block of positions the first of them that ends past its start.
 * The last stretch is a sentinel that starts past every position. */
typedef struct {
    const stretch *items;
    const int64_t *first_in_block;
} stretches;

typedef struct {
    const uint64_t *packed;
    stretches contigs, ambiguous;
    const char *names; /* back to back, without NULs */
    const int64_t *name_offsets;
} genome;

static inline const int64_t *block_of(const stretches *all, int64_t position) {
    return all->first_in_block + (position >> GENOME_BLOCK_BITS);
}

/* The first stretch that ends after `position`. */
static inline const stretch *stretch_from(const stretches *all, int64_t position) {
    const int64_t *block = block_of(all, position);
    int64_t low = block[0], high = block[1];
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (all->items[middle].end > position) high = middle;
        else low = middle + 1;
    }
    return all->items + low;
}

static inline void prefetch(const void *address) { __builtin_prefetch(address); }

/* A look-up in a human index misses the caches and the TLB, and takes some 300 ns. Even a prefetch
 * holds the CPU up while the page tables are walked, but dozens of walks can go on at once. So
 * addresses are gathered, and then asked for in one tight loop. */
enum { CACHE_LINE = 64, BURST_LINES = 128 };

typedef struct {
    int count;
    const void *lines[BURST_LINES + 1];
} burst;

static inline void prefetch_burst(burst *b) {
    for (int i = 0; i < b->count; i++) prefetch(b->lines[i]);
    b->count = 0;
}

/* The one or two lines that hold the bytes at `first` and `last`. */
static inline void add_to_burst(burst *b, const void *first, const void *last) {
    if (b->count >= BURST_LINES) prefetch_burst(b);
    b->lines[b->count] = first, b->lines[b->count + 1] = last;
    b->count += 1 + (((uintptr_t)first ^ (uintptr_t)last) >= CACHE_LINE);
}

static inline void add_to_burst_if(burst *b, const void *address, bool wanted) {
    if (b->count >= BURST_LINES) prefetch_burst(b);
    b->lines[b->count] = address, b->count += wanted;
}

static inline const uint64_t *word_of(const genome *genome, uint64_t position) {
    return genome->packed + position / BASES_PER_WORD;
}

/* Packs upper-case letters into whole words. Returns how many ambiguous runs they have. */
int64_t pack_contig(const uint8_t *letters, int64_t length, uint64_t *packed);
void list_ambiguous_runs(const uint8_t *letters, int64_t length, int64_t start, stretch *runs);
