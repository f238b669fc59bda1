#include "smith_waterman.h"

enum { UNREACHABLE = -(1 << 29) };

/* A cell's step: how its best path arrives, and whether each kind of gap in it is a longer one's. */
enum { ALIGNED, INSERTED, DELETED, ARRIVAL = 3, INSERTION_GOES_ON = 4, DELETION_GOES_ON = 8 };

typedef struct {
    int width;
    int *best; /* of the last row, by diagonal from the lowest */
    uint8_t *steps; /* a row for each base of the query */
} table;

static table fill(arena *scratch, const alignment_task *t) {
    int width = t->highest - t->lowest + 1;
    int *best = TAKE(scratch, int, width + 1), *inserted = TAKE(scratch, int, width + 1);
    uint8_t *steps = TAKE(scratch, uint8_t, (size_t)width * t->query_length);
    scoring s = t->scoring;
    for (int d = 0; d <= width; d++) {
        int start = t->lowest + d;
        bool may_start = t->free_start ? start >= 0 && start <= t->target_length : start == 0;
        best[d] = may_start && d < width ? 0 : UNREACHABLE, inserted[d] = UNREACHABLE;
    }
    for (int row = 0; row < t->query_length; row++) {
        int shift = row + t->lowest, left = UNREACHABLE, deleted = UNREACHABLE;
        int first = greater(-shift, 0), end = lesser(t->target_length - shift, width);
        uint8_t base = t->query[row], *step = steps + (size_t)row * width;
        for (int d = first; d < end; d++) {
            int aligned = best[d] + (t->target[shift + d] == base ? s.match : s.mismatch);
            int opened = best[d + 1] + s.open, longer = inserted[d + 1] + s.extend;
            int insertion = inserted[d] = opened > longer ? opened : longer;
            int notes = opened > longer ? 0 : INSERTION_GOES_ON;
            opened = left + s.open, longer = deleted + s.extend;
            deleted = opened > longer ? opened : longer;
            notes |= opened > longer ? 0 : DELETION_GOES_ON;
            int gapped = insertion >= deleted ? insertion : deleted;
            step[d] = notes | (aligned < gapped) << (insertion < deleted);
            left = best[d] = aligned < gapped ? gapped : aligned;
        }
    }
    return (table){width, best, steps};
}

static alignment trace_back(arena *scratch, const alignment_task *t, table filled, int d) {
    uint8_t *moves = TAKE(scratch, uint8_t, t->query_length + t->target_length);
    int count = 0, move = ALIGNED;
    bool goes_on = false;
    for (int row = t->query_length - 1; row >= 0;) {
        uint8_t step = filled.steps[(size_t)row * filled.width + d];
        moves[count++] = move = goes_on ? move : step & ARRIVAL;
        goes_on = step & (move == INSERTED ? INSERTION_GOES_ON : move == DELETED ? DELETION_GOES_ON : 0);
        row -= move != DELETED, d += (move == INSERTED) - (move == DELETED);
    }
    builder b = start_building(t->query, t->lowest + d, TAKE(scratch, gap, count / 2));
    while (count--) {
        if (moves[count] == ALIGNED) add_aligned(&b, 1);
        b.inserted += moves[count] == INSERTED, b.deleted += moves[count] == DELETED;
    }
    return b.made;
}

int smith_waterman(arena *scratch, const alignment_task *t, alignment *found) {
    arena_reset(scratch);
    table filled = fill(scratch, t);
    int last = t->target_length - t->query_length - t->lowest; /* the diagonal of both ends */
    int first = t->free_end ? 1 - t->query_length - t->lowest : last;
    int score = UNREACHABLE / 2, end = -1;
    for (int d = greater(first, 0); d <= lesser(last, filled.width - 1); d++)
        if (filled.best[d] >= score) score = filled.best[end = d];
    *found = end < 0 ? (alignment){t->query} : trace_back(scratch, t, filled, end);
    return score;
}
