/* Mates that overlap: where both have a good base, Picard's depth of a genome counts one.
 *
 * Each is covered in full. The first to come waits in a hash table, with a bit for each good base
 * from the later one's start; the second takes away what they share. Those whose mates may be in
 * another range are left over, and meet when the ranges are joined. */
#pragma once
#include "genome/depth.h"

/* 320 bases: more than the longest read of an Illumina instrument. */
enum { OVERLAP_WORDS = 5 };

typedef struct {
    uint64_t key; /* of the name and both starts; 0 in a free slot, and 1 in one that was freed */
    int64_t start, mate_locus;
    uint64_t good[OVERLAP_WORDS];
} waiting_mate;

typedef struct {
    waiting_mate *slots;
    int64_t size, used;
    /* Mates that start after `first` and before `latest` have come, or never will. */
    int64_t first, latest;
} mate_table;

/* Returns how many bases it took from `track`, or -1 if there is no memory to wait in. */
int64_t mates_meet(mate_table *table, const waiting_mate *read, int may_wait, depth_track *track);
/* Move those who still wait to the first slots, and give their number. */
int64_t mates_left_over(mate_table *table);
