/* Where a read starts, which its copies and the other reads of its amplicon share. */
#pragma once
#include <stdbool.h>

#include "formats/bam_record.h"

static inline bool is_clip(uint32_t op) {
    return cigar_kind(op) == CIGAR_SOFT_CLIP || cigar_kind(op) == CIGAR_HARD_CLIP;
}

/* Where the first base sequenced would lie if nothing were clipped. `long_cigar` is the value
 * of the CG tag, or NULL. */
static inline int32_t unclipped_five_prime(const bam_record *r, const uint8_t *long_cigar) {
    const bam_cigar_op *cigar = bam_cigar(r);
    int64_t count = r->cigar_count, place = r->position;
    if (long_cigar && count == 2 && cigar_kind(cigar[1]) == CIGAR_SKIP) {
        count = *(const bam_cigar_op *)long_cigar;
        cigar = (const bam_cigar_op *)long_cigar + 1;
    }
    if (!(r->flag & BAM_REVERSE)) {
        for (int64_t i = 0; i < count && is_clip(cigar[i]); i++) place -= cigar_length(cigar[i]);
        return (int32_t)place;
    }
    for (; count && is_clip(cigar[count - 1]); count--) place += cigar_length(cigar[count - 1]);
    for (int64_t i = 0; i < count; i++)
        if (cigar_uses_reference(cigar[i])) place += cigar_length(cigar[i]);
    return (int32_t)(place - 1);
}
