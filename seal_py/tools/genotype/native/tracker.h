/* The map side: from the records of one gVCF, in order, to its tracks for one interval.
 *
 * Records may overlap, as a SNP under a deletion does. A base belongs to the last record that
 * started at or before it or, if that has ended, to the one that reaches farthest. */
#pragma once
#include "genome/loci.h"
#include "parse.h"

typedef struct {
    int64_t start, end; /* loci */
    track_entry entry;
    buffer record;
    int64_t copied_to; /* the window whose track has the record, at `entry.offset` */
} holder;

typedef struct {
    /* Given. */
    interval own;
    int64_t width;
    const uint8_t *reference;
    uint32_t sample;
    int64_t contig, contig_offset, contig_length; /* of the records that are being added */

    /* Made. Each track has its window's first locus, and where it ends in `tracks`. */
    buffer tracks, windows, ends, long_blocks;
    int64_t longest; /* bases in any variant's REF */

    int64_t covered; /* a locus: the entries before it are written */
    /* The open track, if `window` is not -1. */
    int64_t window;
    buffer records;
    track_head head;
    track_entry entries[MOST_WINDOW];

    int64_t last_start;
    holder latest, farthest;
    buffer parsed;
    format_keys format;
} tracker;

/* Returns what is wrong with the record, or NULL. */
const char *tracker_add(tracker *t, const vcf_record *line);
/* Takes the usual blocks that follow on from the last record off `lines`, and returns how many. */
int64_t tracker_add_usual(tracker *t, vcf_text contig, vcf_text *lines);
/* After a contig's last record. */
void tracker_end_contig(tracker *t);
bool tracker_has_failed(const tracker *t);
void tracker_free(tracker *t);
