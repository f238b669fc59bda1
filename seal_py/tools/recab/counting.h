/* What the steps of counting pass to each other. */
#pragma once
#include "genome/reference.h"
#include "tools/recab/covariates.h"

typedef struct { int32_t kind, length; } operation;

/* A read without its soft clips and adapter. Its operations are matches, insertions and deletions;
 * a deletion comes before an insertion beside it, and never at an end. */
typedef struct {
    int first, length;  /* the bases that are left, in the record */
    int64_t start, end; /* on the contig */
    bool clipped_left, clipped_right;
    operation *operations;
    int count;
} clipped_read;

/* One read's arrays. */
typedef struct {
    uint8_t bases[ROOM], qualities[ROOM], reference[ROOM], rows[ROOM], spare[ROOM];
    uint8_t errors[EVENTS][ROOM], uncertain[ROOM];
    uint16_t contexts[ROOM];
    int64_t shares[ROOM];
    operation operations[UINT16_MAX];
} workspace;

/* False if the CIGAR is malformed or spliced. `operations` needs room for all of the record's. */
bool clip_read(clipped_read *, const bam_record *, operation *operations);

/* Sets uncertain[i] where BAQ would change the quality. `contig` is an offset and a length. */
verdict find_uncertain(uint8_t *uncertain, const clipped_read *, const uint8_t *bases,
                       const uint8_t *qualities, const counter *, const int64_t contig[2]);

verdict count_joint(counter *, workspace *, const bam_record *, int group, int64_t contig_offset);
