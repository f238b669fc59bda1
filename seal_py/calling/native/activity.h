/* Where the reads hint at a variant: each position's chance of one, smoothed, and cut into the
 * regions that are assembled. */
#pragma once
#include "reads.h"

enum { SMOOTHING_REACH = 50, MAX_REGION = 300 };

typedef struct {
    int32_t depth_change;
    float evidence; /* until the position is scored, only that of its doubtful bases */
    int32_t clipped_reads, clipped_bases; /* with a soft clip here, and their good bases */
} activity_site;

struct activity {
    activity_site *sites[MAX_SAMPLES]; /* by position, like `chances` */
    float *chances;
    float bell[2 * SMOOTHING_REACH + 1];
    int64_t scored; /* positions before it have been added to `chances` */
    int depths[MAX_SAMPLES]; /* at the position before `scored` */
    int64_t divided; /* positions before it are in a region, or in none */
    int64_t unclaimed; /* from here to the last region's start, positions are in none */
    int64_t last_end; /* of the last region */
    int64_t active_since; /* where the row of regions that ends at `divided` began */
    int64_t compared, mismatches; /* bases, and good ones that differ from a known reference base */
};

void activity_init(activity *activity);
void activity_restart(activity *activity, int64_t position);
void activity_add(activity *activity, const context *cx, const mapped_read *read, int sample);
/* Takes back what a read's plain bases told against a variant at some positions. */
void activity_forget(activity *activity, const short_read *read, span positions);
/* Makes a position active, if it is in a target. */
void activity_mark(activity *activity, const context *cx, int64_t position);
/* All reads that start before `frontier` must have been added. */
void activity_score(activity *activity, const context *cx, int64_t frontier);
/* The next region that starts before `limit`, and its target; or NULL. Positions must have been
 * scored up to MAX_REGION + SMOOTHING_REACH + 1 past the limit. */
const target_row *next_region(activity *activity, const context *cx, int64_t limit, span *region);
