/* Duplicate marking, in three steps:
 *
 *   records --describe--> reads --sign--> signatures --judge--> the duplicates' positions
 *
 * A signature's key sorts it next to its rivals. Its value is a `merit`, then the input positions
 * of the records that are marked if it loses. Nothing here allocates: callers give the room. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PACKED __attribute__((packed, may_alias))

typedef struct {
    uint8_t *data;
    int64_t *offsets;
    int64_t count;
} column;

typedef struct {
    column read_group_ids;    /* sorted; one more read group stands for all the unlisted */
    const uint16_t *libraries; /* of each read group */
    const uint32_t *optical_distances;
    char umi_tag[2];
    bool whole_templates, ties_as_sorted;
} marking_rules;

/* Columns of the counts, which have a row for each library, in the order of Picard's metrics.
 * All but the last count reads, not pairs. */
enum {
    UNPAIRED_READS, PAIRED_READS, SECONDARY_READS, UNMAPPED_READS,
    UNPAIRED_DUPLICATES, PAIRED_DUPLICATES, OPTICAL_DUPLICATES, COUNT_KINDS,
};

/* Picard finds no place in a name that ends in a UMI field, which matters to its ties. */
enum { NO_PLACE, PLACE_BEFORE_UMI, PLACE_AT_END };

typedef struct PACKED {
    uint64_t halves[2];
} template_id;

/* All that marking needs of one record. */
typedef struct PACKED {
    uint64_t position, umi;
    int32_t contig, start, five_prime;
    int32_t tile /* with the lane in its top byte */, x, y;
    int16_t score;
    uint16_t read_group, flag;
    uint8_t place;
    bool mate_is_placed; /* the flag says so, and the record names the mate's contig */
} read_facts;

/* Numbers in keys are big-endian. */
typedef struct PACKED {
    uint32_t contig, five_prime;
    uint8_t reverse;
} read_end;

/* In this order, so that a fragment meets the pairs that share its end before it is judged. */
enum { PAIRED_END, PAIR, FRAGMENT };

/* The key of a PAIRED_END or a FRAGMENT stops after `kind`. */
typedef struct PACKED {
    read_end end;
    uint16_t library;
    uint64_t umi;
    uint8_t kind;
    read_end other_end;
    /* Copies can be optical only if they agree in the rest. */
    uint8_t on_flowcell, first_read_reverse;
    uint16_t read_group;
    uint32_t tile;
} signature_key;

typedef struct PACKED {
    int32_t x, y;
    int16_t score, tie_tile;
    uint8_t place;
    int32_t tie_start;
    uint8_t tie_reverse;
    uint8_t paired_reads; /* as the metrics count them: by their flags alone */
    uint64_t positions[]; /* the first breaks the last tie */
} merit;

typedef struct {
    int32_t x, y;
    uint32_t cell_x, cell_y;
    uint32_t cell_size, parent; /* only in a cell's first spot */
} spot;

/* What is known of the set of rivals that is being read, which may go on in the next batch. */
typedef struct {
    signature_key key;
    const merit *best;
    int64_t best_bytes, size, optical;
    bool end_is_paired;
    spot *spots; /* of one tile */
    int64_t spot_count;
} open_set;

typedef struct {
    uint64_t *duplicates; /* big-endian */
    int64_t duplicate_count;
    int64_t *sets; /* the size and the optical copies of each set of two or more pairs */
    int64_t set_count, lone_pairs;
    int64_t *counts;
} verdicts;

/* Returns how many reads it wrote. `first_rows` gets the first row of each read group. */
int64_t describe_reads(const marking_rules *rules, column records, uint64_t first_position,
                       template_id *ids, read_facts *reads, int64_t *counts, int64_t *first_rows);

/* Returns how many reads it used: unless `last`, not those of a template that may go on. */
int64_t sign_templates(const marking_rules *rules, const template_id *ids, const read_facts *reads,
                       int64_t count, bool last, column *keys, column *values);

/* Signs the templates that it finds whole among primary mapped reads in any order. Moves the other
 * reads to the front, and returns how many they are. */
int64_t sign_neighbours(const marking_rules *rules, template_id *ids, read_facts *reads,
                        int64_t count, column *keys, column *values);

void judge_signatures(const marking_rules *rules, open_set *set, column keys, column values,
                      verdicts *out);
void close_set(const marking_rules *rules, open_set *set, verdicts *out);

int64_t count_clusters(spot *spots, int64_t count, uint32_t distance);
