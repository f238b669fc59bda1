/* The best alignment of a whole query to a target, on a band, with affine gaps. Among equals it
 * is the one whose gaps lie leftmost, as in GATK. */
#pragma once
#include "context.h"

typedef struct {
    const uint8_t *query, *target;
    int query_length, target_length;
    int lowest, highest; /* diagonals, as an index in the target less one in the query; at least */
    bool free_start, free_end; /* or else the two sequences start, or end, together */
    scoring scoring;
} alignment_task;

/* Returns the score. Positions are indexes in the target. The gaps lie in `scratch`, which is
 * reset first. If the band holds no alignment, `found` is empty. */
int smith_waterman(const context *cx, arena *scratch, const alignment_task *task,
                   alignment *found);
