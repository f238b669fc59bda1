#include "smith_waterman.h"

static band start_band(arena *scratch, const alignment_task *t) {
    int width = (t->highest - t->lowest + BAND_STEP) / BAND_STEP * BAND_STEP;
    int32_t *target = TAKE(scratch, int32_t, t->query_length + width);
    for (int i = 0, at = t->lowest; i < t->query_length + width; i++, at++)
        target[i] = at < 0 ? -1 : at < t->target_length ? t->target[at] : 0;
    band b = {
        t->query, target, t->query_length, width, t->scoring,
        TAKE(scratch, int32_t, width + BAND_STEP), TAKE(scratch, int32_t, width + BAND_STEP),
        TAKE(scratch, uint8_t, width * t->query_length),
    };
    for (int d = 0; d < width + BAND_STEP; d++) {
        int start = t->lowest + d;
        bool may_start = d < width && (t->free_start ? start >= 0 : start == 0);
        b.best[d] = may_start ? 0 : UNREACHABLE, b.inserted[d] = UNREACHABLE;
    }
    return b;
}

static alignment trace_back(arena *scratch, const alignment_task *t, const band *filled, int d) {
    uint8_t *moves = TAKE(scratch, uint8_t, t->query_length + t->target_length);
    int count = 0;
    for (int row = t->query_length - 1; row >= 0;) {
        const uint8_t *step = filled->steps + row * filled->width + d;
        if ((*step & ARRIVAL) == DELETED)
            do moves[count++] = DELETED, d--;
            while (!(*--step & DELETION_OPENS));
        if ((*step & ARRIVAL) == ALIGNED) moves[count++] = ALIGNED, row--;
        else
            for (bool goes_on = true; goes_on; step -= filled->width - 1)
                moves[count++] = INSERTED, row--, d++, goes_on = *step & INSERTION_GOES_ON;
    }
    builder b = start_building(t->query, t->lowest + d, TAKE(scratch, gap, count / 2));
    while (count--) {
        if (moves[count] == ALIGNED) add_aligned(&b, 1);
        b.inserted += moves[count] == INSERTED, b.deleted += moves[count] == DELETED;
    }
    return b.made;
}

int smith_waterman(const context *cx, arena *scratch, const alignment_task *t, alignment *found) {
    arena_reset(scratch);
    band b = start_band(scratch, t);
    cx->kernels->fill_band(&b);
    int last = t->target_length - t->query_length - t->lowest; /* the diagonal of both ends */
    int first = t->free_end ? 1 - t->query_length - t->lowest : last;
    int score = UNREACHABLE / 2, end = -1;
    for (int d = greater(first, 0); d <= lesser(last, b.width - 1); d++)
        if (b.best[d] >= score) score = b.best[end = d];
    *found = end < 0 ? (alignment){t->query} : trace_back(scratch, t, &b, end);
    return score;
}
