/* In the middle of an amplicon, no read may hold enough of a long insertion to assemble it. Each
 * mate then ends in a soft clip, and the insertion's length is the shift that makes one clip's end
 * agree with the reference, or with the other clip:
 *
 *   reference ------------------------|---------------------------
 *   first mate        ----------------|abcdefghij
 *   second mate                            efghijklm|-------------
 */
#pragma once
#include "region.h"

/* Some bases in place of some positions. */
typedef struct {
    span replaced;
    sequence bases;
    int reads;
} edit;

typedef LIST(edit) edit_list;

enum { LEAST_SHARE = 4 }; /* one read in so many */

static inline bool is_common(const region *r, int64_t position, int reads) {
    return reads > 1 && reads >= r->depths[position] / LEAST_SHARE;
}

/* Adds the insertions that the soft clips at the region's active positions show. */
void find_clipped_insertions(region *r, const activity *activity, edit_list *found);
