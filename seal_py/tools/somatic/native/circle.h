/* A circular contig, unrolled: its last `lead` bases are put before it, and its first ones after.
 *
 *        L-lead      0                                    L        lead
 *          |---------|====================================|---------|
 *               ----->    a read over the origin is at both  ----->
 *
 * An aligner clips such a read at the origin, and may give the rest as a supplementary record. Here
 * the read is whole again, and lies beside its mate. */
#pragma once
#include <stdint.h>

typedef struct {
    const uint8_t *bases; /* of the unrolled contig, with BAM's codes */
    int64_t contig, length, lead;
} circle;

/* Copies the records that lie on the circle to where they are on the unrolled contig, which is no
 * longer in order. There must be room for each twice. Returns how many it wrote. */
int64_t unroll_records(const circle *c, const uint8_t *records, const int64_t *offsets,
                       int64_t count, uint8_t *unrolled, int64_t *unrolled_offsets);
