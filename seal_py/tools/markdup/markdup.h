/* Duplicate marking, in three steps, or four for reads with UMIs:
 *
 *   records --describe--> reads --sign--> signatures --judge--> the duplicates' positions
 *                           \                ^
 *                            `--sign--> votes --group--> each record's molecule
 *
 * A signature's key sorts it next to its rivals. Its value is a `merit`, then the input positions
 * of the records that are marked if it loses. Nothing here allocates: callers give the room. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "formats/bam_record.h"

#define PACKED __attribute__((packed, may_alias))

typedef struct {
    uint8_t *data;
    int64_t *offsets;
    int64_t count;
} column;

typedef struct {
    column keys, values;
} batch;

/* Lengthens the column's last item. */
static inline void extend(column *c, const void *data, size_t size) {
    memcpy(c->data + c->offsets[c->count], data, size);
    c->offsets[c->count] += size;
}

static inline void append(column *c, const void *data, size_t size) {
    c->count++;
    c->offsets[c->count] = c->offsets[c->count - 1];
    extend(c, data, size);
}

typedef struct {
    column read_group_ids;    /* sorted; one more read group stands for all the unlisted */
    const uint16_t *libraries; /* of each read group */
    const uint32_t *optical_distances;
    char umi_tag[2];
    int umi_mismatches;
    bool duplex_umi, whole_templates, ties_as_sorted;
} marking_rules;

/* Columns of the counts, which have a row for each library. First come Picard's metrics, in its
 * order, of which all but the last count reads, not pairs. The rest count reads, for notes. */
enum {
    UNPAIRED_READS, PAIRED_READS, SECONDARY_READS, UNMAPPED_READS,
    UNPAIRED_DUPLICATES, PAIRED_DUPLICATES, OPTICAL_DUPLICATES,
    PAIRED_WITHOUT_PLACE, PAIRED_IN_FIELDS, UMIS_UNUSED, UMIS_NOT_BASES, COUNT_KINDS,
};

/* Picard finds a place only at a name's end, which matters to its ties. MGI's names give a field
 * of view and a number in it, which stand for the tile and x. */
enum { NO_PLACE, PLACE_IN_FIELD, PLACE_BEFORE_UMI, PLACE_AT_END };

/* Three bits a letter, the first highest, and then zeros; so 0 is no UMI. Other text than bases
 * and dashes, or more of them than fit, is a hash with the top bit set. */
typedef unsigned __int128 umi_code;
enum { UMI_DASH = 1, UMI_N = 3, UMI_A, UMI_C, UMI_G, UMI_T, UMI_LETTERS = 42 };
#define UMI_HASHED ((umi_code)1 << 127)

static inline int umi_shift(int letter) { return 3 * (UMI_LETTERS - 1 - letter); }

typedef struct PACKED {
    uint64_t halves[2];
} template_id;

/* All that marking needs of one record. */
typedef struct PACKED {
    uint64_t position;
    umi_code umi; /* a duplex UMI starts with the part at this read's own end */
    int32_t contig, start, five_prime, mate_contig, mate_start;
    int32_t tile /* with the lane in its top byte */, x, y;
    int16_t score;
    uint16_t read_group, flag;
    uint8_t place;
    bool mate_is_placed; /* the flag says so, and the record names the mate's contig */
} read_facts;

static inline bool is_primary(const read_facts *r) {
    return !(r->flag & (BAM_SECONDARY | BAM_SUPPLEMENTARY));
}

static inline bool is_second_read(uint16_t flag) { return flag & BAM_PAIRED && flag & BAM_SECOND; }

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
    uint64_t molecule; /* 0 without a UMI */
    uint8_t kind;
    read_end other_end;
    /* Copies can be optical only if they agree in the rest. */
    uint8_t on_flowcell, first_read_reverse;
    uint16_t read_group;
    uint32_t tile;
} signature_key;

static inline size_t key_size(const signature_key *key) {
    return key->kind == PAIR ? sizeof *key : offsetof(signature_key, other_end);
}

typedef struct PACKED {
    int32_t x, y;
    int16_t score, tie_tile;
    uint8_t place;
    int32_t tie_start;
    uint8_t tie_reverse;
    uint8_t paired_reads; /* as the metrics count them: by their flags alone */
    uint64_t positions[]; /* the first breaks the last tie */
} merit;

/* A signature with a UMI must first learn its molecule. So it goes among the votes twice: as a
 * vote for its UMI, and as a claim, which sorts after all the votes of its group. */
typedef struct PACKED {
    read_end end;
    uint16_t library;
    uint8_t kind; /* PAIR or FRAGMENT. Both reads of a pair vote among the fragments too. */
    read_end other_end;
    bool is_claim;
    uint64_t umi[2];
} vote_key;

/* A claim's value is this, and then the signature's. A vote's is whether a paired read cast it. */
typedef struct PACKED {
    signature_key key;
    uint8_t strand; /* 1 if the lower end is read 2's */
} claim;

typedef struct {
    batch signatures, votes;
    int64_t repeated_names; /* that more than one template has */
} signed_reads;

/* A UMI of the group that is being read. Its family's facts are in the family's first member. */
typedef struct PACKED {
    umi_code code;
    uint32_t votes, head, next_to_search;
    uint32_t skip; /* once it has a head: so many rows from it on have one too */
    uint32_t molecule, strand_sizes[2];
    bool is_paired;
} umi_tally;

typedef struct {
    vote_key key;
    umi_tally *umis; /* ascending */
    uint64_t *ranks; /* as much room again, for sorting them by their votes */
    int64_t umi_count, claimed;
    uint64_t first_molecule;
    uint32_t molecule_count;
} open_group;

typedef struct {
    batch signatures;
    uint64_t *positions; /* big-endian */
    uint32_t *labels;    /* for each of them: twice its molecule in the range, plus its strand */
    int64_t label_count;
    uint32_t *families; /* the templates on each strand, of each molecule that has ended */
    int64_t family_count;
} grouping;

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

/* Returns how many reads it wrote; or -1 - row for a row whose UMI should be duplex and isn't.
 * `first_rows` gets the first row of each read group. */
int64_t describe_reads(const marking_rules *rules, column records, uint64_t first_position,
                       template_id *ids, read_facts *reads, int64_t *counts, int64_t *first_rows);

void find_place(const char *name, size_t size, read_facts *read);

void sign_template(const marking_rules *rules, const read_facts *reads, int64_t count,
                   signed_reads *out);

/* Records with one name that can be sorted into templates. The time grows with their square. */
enum { MOST_NAMESAKES = 2000 };

void sign_in_order(const marking_rules *rules, const template_id *ids, const read_facts *reads,
                   int64_t count, signed_reads *out);
int64_t sign_by_name(const marking_rules *rules, const template_id *ids, const read_facts *reads,
                     int64_t count, bool last, signed_reads *out);
int64_t sign_neighbours(const marking_rules *rules, template_id *ids, read_facts *reads,
                        int64_t count, uint32_t *room, int64_t slots, signed_reads *out);

void group_votes(const marking_rules *rules, open_group *group, batch votes, grouping *out);
void close_group(open_group *group, grouping *out);

void judge_signatures(const marking_rules *rules, open_set *set, column keys, column values,
                      verdicts *out);
void close_set(const marking_rules *rules, open_set *set, verdicts *out);

int64_t count_clusters(spot *spots, int64_t count, uint32_t distance);

/* Split `i` has `bytes[starts[i]:starts[i + 1]]`, with the same number of bits for each record. */
typedef struct {
    const int64_t *starts;
    int64_t splits;
    const uint8_t *bytes;
} position_table;

enum { MI_TAG_BYTES = sizeof "MIZ4294967295/A" };

void set_flags(position_table duplicates, batch records, bool *marked);
void tag_molecules(position_table molecules, batch records, bool duplex, column *out);
