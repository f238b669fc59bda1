/* Making templates of FASTQ reads (neighbours.c) and of BAM records (unalign.c), the tags that go
 * with them (tags.c), and their sums (sums.c). Functions that write return the end of what they
 * wrote. */
#pragma once
#include "formats/alignments/records.h"
#include "formats/fastq/names.h"

typedef struct {
    const uint8_t *at, *end;
} bytes;

static inline int64_t count_of(bytes b) { return b.end - b.at; }

static inline uint8_t *put_all(uint8_t *to, bytes from) {
    return (uint8_t *)memcpy(to, from.at, count_of(from)) + count_of(from);
}

/* --- tags.c --- */

/* The UMI that a read's name ends with. Empty if there is none. */
bytes umi_in_name(bytes name);

/* An RX tag, unless `umi` is empty. */
uint8_t *put_umi(uint8_t *to, bytes umi);

/* The text of the RX tag that `tags` start with. Empty, and at their start, if there is none. */
bytes leading_umi(bytes tags);

bytes name_of(const uint8_t *text, const read_fields *read);

/* With the blank before it. */
bytes comment_of(const uint8_t *text, const read_fields *read);

/* Whether a BAM tag is made anew, or means nothing, once its read is aligned again. */
int is_of_old_alignment(const uint8_t *tag);

typedef struct {
    const uint8_t *text;
    const read_fields *fields;
    uint8_t *tags;
    int64_t *tag_offsets;
} tagged_reads;

/* Fills in the tags of `count` templates, each in `mate_count` reads. A read's tags take at most
 * TAG_BYTES_PER_BYTE times the name lines of its template, and TAG_SPARE_BYTES. */
enum { TAG_BYTES_PER_BYTE = 2, TAG_SPARE_BYTES = 16 };
void tag_templates(const tagged_reads *mates, int mate_count, int64_t count, int copy_comments);

/* --- neighbours.c --- */

/* Whether two reads of one text could be each other's mates. */
int are_mates(const uint8_t *text, read_fields a, read_fields b);

/* Puts each template's reads into `first` and `second`, and returns how many there are. Where three
 * reads in a row have one name, it returns -1 less the row of the first. */
int64_t pair_neighbours(const uint8_t *text, const read_fields *reads, int64_t count,
                        read_fields *first, read_fields *second);

/* --- unalign.c --- */

/* A key is the lane, a hash of the name, whether the read is of a pair, and the name. So mates
 * meet, and a lane's first keys are a random sample of it. */
enum { LANE_BYTES = 2, HASH_BYTES = 4, KEY_PREFIX_BYTES = LANE_BYTES + HASH_BYTES + 1 };

typedef enum oddity { HARD_CLIPPED, WITHOUT_QUALITIES, UNLISTED_GROUP, ODDITIES } oddity;

/* As `other_lane`, it leaves out the reads of every group that is not listed. */
enum { NO_LANE = -1 };

typedef struct {
    int64_t all, without_originals; /* The second have qualities, but none in OQ. */
} lane_counts;

typedef struct {
    name_table groups; /* each read group's lane, by its ID */
    int32_t other_lane;
    int is_aligned, max_length;
    lane_counts *lane_reads;
    int64_t *oddities;
} stripping;

typedef struct {
    uint8_t *keys, *values;
    int64_t *key_offsets, *value_offsets;
    int64_t count;
} keyed_reads;

/* Adds a primary record's read to `out`; neither its key nor its value is larger than the record.
 * Returns NULL, or why it can't be aligned. */
const char *strip_record(const bam_record *record, const stripping *rules, keyed_reads *out);

typedef struct {
    uint8_t *text, *tags[2];
    read_fields *fields[2];
    int64_t *tag_offsets[2];
    int64_t count, text_size, pairs;
} joined_reads;

/* Joins the mates among sorted rows that hold whole templates. Text and tags take at most twice
 * the rows' bytes. Returns -1, or a row whose name is not one pair's. */
int64_t join_mates(const keyed_reads *rows, joined_reads *out);

/* Adds each row's read, as `join_mates` would give it, to its lane's SUM_KINDS sums. `room` is for
 * twice the longest read. */
void sum_rows(const keyed_reads *rows, uint8_t *room, uint64_t *sums);

/* --- sums.c --- */

enum { SUM_READS, SUM_NAMES, SUM_BASES, SUM_UMIS, SUM_QUALITIES, SUM_FAILED, SUM_KINDS };

/* A read as it was sequenced: upper-case letters, and Phred+33. */
typedef struct {
    bytes name, bases, qualities, umi;
    int mate; /* 1 or 2, or 0 for a single read */
    int failed_filter;
} summed_read;

void add_read(const summed_read *read, uint64_t sums[SUM_KINDS]);

/* `reads` may have no tags. `room` is for the longest read. */
void sum_fastq_reads(const tagged_reads *reads, int64_t count, int mate, uint8_t *room,
                     uint64_t sums[SUM_KINDS]);
