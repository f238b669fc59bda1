#include "genome/depth.h"

#include <stddef.h>

void depth_cover_bits(depth_track *t, int64_t start, const uint64_t *bits, int words, int change) {
    uint64_t carry = 0;
    for (int i = 0; i < words; i++, start += 64) {
        uint64_t word = bits[i];
        for (uint64_t turns = word ^ (word << 1 | carry); turns; turns &= turns - 1) {
            depth_step(t, start + __builtin_ctzll(turns), change);
            change = -change;
        }
        carry = word >> 63;
    }
    if (carry) depth_step(t, start, change);
    t->last_step = most(t->last_step, start);
}

void depth_add_edge(depth_track *t, const depth_edge *edge) {
    int32_t before = 0;
    for (int i = 0; i <= DEPTH_REACH; i++) {
        int32_t depth = i < DEPTH_REACH ? edge->depths[i] : 0;
        if (depth != before) depth_step(t, edge->locus + i, depth - before);
        before = depth;
    }
    t->last_step = most(t->last_step, edge->locus + DEPTH_REACH);
}

static void take_edge(depth_track *t, depth_edge *edge) {
    edge->locus = t->locus;
    for (int i = 0; i < DEPTH_REACH; i++, t->locus++) {
        int slot = t->locus & (DEPTH_RING - 1);
        edge->depths[i] = t->depth += t->steps[slot];
        t->steps[slot] = 0;
        t->has_step[slot >> 6] &= ~(1ull << (slot & 63));
    }
    t->owes_head = 0;
}

static inline void lower_floor(depth_floor *floor, int64_t depth, int64_t run) {
    if (!floor || !depth || !run) return;
    floor->least = floor->covered ? least(floor->least, depth) : depth;
    floor->covered += run;
}

/* Go on to `end`, all of the way inside the territory (`weight` 1) or outside it (0). */
static inline void walk(depth_track *t, int64_t end, int64_t weight, depth_floor *floor) {
    int64_t from = t->locus, bases = 0;
    uint32_t depth = t->depth;
    for (int64_t word = from & ~63; word < end; word += 64) {
        int first_slot = word & (DEPTH_RING - 1);
        uint64_t bits = t->has_step[first_slot >> 6];
        if (end - word < 64) bits &= (1ull << (end - word)) - 1;
        t->has_step[first_slot >> 6] ^= bits;
        for (; bits; bits &= bits - 1) {
            int bit = __builtin_ctzll(bits);
            int64_t run = word + bit - from;
            t->histogram[least(depth, MAX_COUNTED_DEPTH)] += weight * run;
            bases += depth * run;
            lower_floor(floor, depth, run);
            from += run;
            depth += t->steps[first_slot + bit];
            t->steps[first_slot + bit] = 0;
        }
    }
    t->histogram[least(depth, MAX_COUNTED_DEPTH)] += weight * (end - from);
    *t->bases += weight * (bases + depth * (end - from));
    lower_floor(floor, depth, end - from);
    t->depth = depth;
    t->locus = end;
}

void depth_settle(depth_track *t, int64_t end) {
    if (t->owes_head) take_edge(t, &t->head);
    int64_t busy_end = least(end, t->last_step + 1);
    while (t->locus < busy_end) {
        for (; t->interval->end <= t->locus; t->interval++, t->bases++)
            if (t->floor) t->floor++;
        if (t->interval->start > t->locus) walk(t, least(busy_end, t->interval->start), 0, NULL);
        else if (t->floor) walk(t, least(busy_end, t->interval->end), 1, t->floor);
        else walk(t, least(busy_end, t->interval->end), 1, NULL);
    }
    t->locus = most(t->locus, end);
}

void depth_open_range(depth_track *t, int64_t first) {
    t->locus = first;
    t->owes_head = 1;
}

void depth_close_range(depth_track *t, int64_t last) {
    depth_settle(t, last);
    take_edge(t, &t->tail);
}
