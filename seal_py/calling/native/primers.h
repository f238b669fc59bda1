/* A primer has the bases that it was made with, whatever the sample has, so it is no evidence. It
 * stays on its read all the same, as an anchor for the variants next to it. Primers are known
 *
 *   from a file,
 *   from soft clips that fit the reference, which no aligner would have made, or
 *   in an amplicon library without a file, as the ends of amplicons that others span. */
#pragma once
#include "activity.h"

/* The first two ways. Narrows `evidence` and `insert`, and changes what is restored. */
void find_primers(const context *cx, const bam_record *record, mapped_read *read);

/* An end yields in two zones: where every primer lies, and where the longest ones do. */
enum { ZONES = 2, MOST_YIELDED = 30 };

/* Whether the reads that span a place are enough for the rest of `all` to yield to them. */
static inline bool can_stand_alone(int64_t spanning, int64_t all) {
    enum { SPANNING_READS = 20, SPANNING_SHARE = 10 };
    return spanning >= SPANNING_READS || (spanning && spanning * SPANNING_SHARE >= all);
}

/* All reads, and then those that lie inside their amplicon by more than each zone. They are changes
 * from the position before, until settled. */
typedef struct {
    int32_t depths[1 + ZONES];
} spanning_site;

typedef struct {
    spanning_site *sites; /* by position */
    int64_t settled;
} amplicons;

static inline bool ends_yield(const context *cx) {
    return cx->settings.is_amplicon && !cx->settings.primer_count;
}

/* The read then awaits all that may overlap it. */
void amplicons_add(amplicons *amplicons, short_read *read, const bam_record *record,
                   const mapped_read *mapped);
/* All reads that start before `frontier` are in. */
void amplicons_settle(amplicons *amplicons, int64_t frontier);
/* Gives up the read's ends as far as other reads span them. It must lie in settled positions. */
void yield_ends(const amplicons *amplicons, activity *activity, short_read *read);
/* An end that was soft-clipped beyond a long indel is in its true place only once it has been
 * realigned. It must yield as the other allele's does there. */
void yield_moved_ends(const amplicons *amplicons, short_read *read, span before);
