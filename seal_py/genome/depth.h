/* Depth along the genome, as a histogram and as a sum for each interval of a territory.
 *
 * The territory's intervals are sorted, and the last lies after every locus. Covering a run adds
 * +1 and -1 to a ring of steps. Depth before the latest read's start is final, and is counted a run
 * of equal depth at a time; a bitmap finds the next step.
 *
 * Reads of other ranges can add depth only within DEPTH_REACH of this range's first start, or from
 * its last start on. A range does not count these two edges, but keeps them locus by locus. One
 * more track then adds up all ranges' edges, and counts them. */
#pragma once
#include "genome/loci.h"

enum {
    /* Bases, a power of two. Depth further from a read's start is left out. A read of 600 bases
     * spans far less, even with deletions. */
    DEPTH_REACH = 2048,
    /* Counting lags by under one reach, and an edge ends at most two ahead. */
    DEPTH_RING = 4 * DEPTH_REACH,
    /* Deeper loci are counted as this deep. The sums are exact all the same. */
    MAX_COUNTED_DEPTH = 20000,
};

typedef struct {
    int64_t locus;
    int32_t depths[DEPTH_REACH];
} depth_edge;

/* An interval's least depth is `least` if all of its loci are covered, and else 0. */
typedef struct {
    int64_t covered, least; /* of the loci that have any depth */
} depth_floor;

typedef struct {
    const interval *interval; /* the first that ends after `locus` */
    int64_t *bases;         /* its sum, with those of the next intervals behind it */
    depth_floor *floor; /* likewise, or NULL if none are wanted */
    int64_t histogram[MAX_COUNTED_DEPTH + 1];
    int64_t locus; /* depth before it has been counted */
    int64_t last_step;
    int32_t depth, owes_head;
    depth_edge head, tail;
    int32_t steps[DEPTH_RING];
    uint64_t has_step[DEPTH_RING / 64];
} depth_track;

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

/* The builtin would be a call on x86-64, whose base instruction set can't count bits. */
static inline int count_bits(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static inline void depth_step(depth_track *t, int64_t locus, int32_t change) {
    int slot = locus & (DEPTH_RING - 1);
    t->has_step[slot >> 6] |= 1ull << (slot & 63);
    t->steps[slot] += change;
}

static inline void depth_cover(depth_track *t, int64_t start, int64_t end) {
    if (start >= end) return;
    depth_step(t, start, 1);
    depth_step(t, end, -1);
    t->last_step = most(t->last_step, end);
}

/* Add `change` at each locus from `start` on whose bit is set. */
void depth_cover_bits(depth_track *t, int64_t start, const uint64_t *bits, int words, int change);
void depth_add_edge(depth_track *t, const depth_edge *edge);
/* Count the depth before `end`. */
void depth_settle(depth_track *t, int64_t end);

/* Nothing more will be added before `locus`. */
static inline void depth_advance(depth_track *t, int64_t locus) {
    if (locus - t->locus >= DEPTH_REACH) depth_settle(t, locus);
}

/* A range's track starts and ends with these, given its first and last reads' starts. */
void depth_open_range(depth_track *t, int64_t first);
void depth_close_range(depth_track *t, int64_t last);
