/* Consensus reads, in three steps, with a shuffle by molecule after the first:
 *
 *   aligned records --prepare--> templates --pile up--> strands --filter, tag--> unaligned reads
 *
 * A template is a `template_head`, its UMI, and for each read its calls and its CIGAR. Both run in
 * the order of sequencing, so the reads of a family are in phase if their CIGARs agree. */
#pragma once
#include <stdbool.h>

#include "core/buffer.h"
#include "formats/bam_record.h"
#include "formats/reads.h"

#define PACKED __attribute__((packed, may_alias))

enum { LONGEST_READ = 1000, LONGEST_UMI = UINT8_MAX, LONGEST_PREFIX = 200 };
enum { NO_BASE = 4, LEAST_QUALITY = 2 };

/* A call is one byte: 0 for none, or the quality less CALL_OFFSET, times four, plus the base.
 * Lower qualities than the first are masked, and the model treats all from the second on alike. */
enum { LEAST_CALL_QUALITY = 10, MOST_CALL_QUALITY = 67, CALL_OFFSET = 4 };

/* Read pairs of one strand that are used. A thousand settle any base, and bound a family's cost. */
enum { MOST_TEMPLATES = 1000 };

typedef struct PACKED {
    uint16_t lengths[2], op_counts[2];
    uint8_t umi_length;
    bool is_pair;
} template_head;

/* Numbers in keys are big-endian. By the hash, a family's first reads are a fair sample of it. */
typedef struct PACKED {
    uint64_t position;
    uint16_t library;
    uint32_t name_hash;
} template_key;

typedef struct PACKED {
    uint16_t library;
    uint32_t molecule;
    uint8_t strand; /* 1 if read 2 is at the molecule's lower end */
    uint32_t name_hash;
} family_key;

/* --- templates.c --- */

typedef enum template_fate {
    USED, WITHOUT_UMI, UMI_WITH_N, FAILED_QC, UNPLACED, ALREADY_CONSENSUS, TEMPLATE_FATES
} template_fate;

typedef struct {
    template_key *keys;
    uint8_t *values; /* with as much room as the records take */
    int64_t *offsets, count;
    int64_t *fates;
} prepared;

/* `records` hold whole templates, as the aligner writes them. */
void prepare_templates(const uint8_t *records, const int64_t *offsets, int64_t count,
                       uint64_t first_position, uint16_t library, prepared *out);

/* --- model.c --- */

typedef struct {
    const bam_cigar_op *ops;
    const uint8_t *calls;
    int op_count, length;
    uint8_t strand;
} source_read;

/* The consensus of one strand at one end of a molecule. */
typedef struct {
    int length;
    uint64_t votes[LONGEST_READ][4]; /* a base's evidence, above 16 bits that count its reads */
    uint8_t bases[LONGEST_READ], qualities[LONGEST_READ];
    int16_t depths[LONGEST_READ], errors[LONGEST_READ];
} strand_call;

static inline int reads_with(const strand_call *call, int at, int base) {
    return (uint16_t)call->votes[at][base];
}

/* Keeps the reads that have the commonest alignment, in their order. Returns their number. */
int keep_in_phase(source_read *reads, int count);

/* Calls as far as `least` of the reads reach. The length is 0 if there are fewer. */
void call_strand(const source_read *reads, int count, int least, strand_call *out);

/* --- families.c --- */

typedef enum family_fate {
    CALLED, ONE_STRAND, TOO_FEW_READS, TOO_MANY_ERRORS, TOO_MANY_NO_CALLS, FAMILY_FATES
} family_fate;

/* Reads as formats/reads.py has them. */
typedef struct {
    buffer text, fields[2], tags[2], tag_ends[2];
} called_reads;

typedef struct {
    bool is_duplex, names_strands;
    int least_reads;
    const char *prefix; /* of the reads' names */
    /* The open family, which may go on in the next batch. Strand A's templates come first. */
    family_key key;
    buffer templates;
    size_t starts[2 * MOST_TEMPLATES];
    int sizes[2];
    source_read reads[2 * MOST_TEMPLATES];
    strand_call strands[2];
    called_reads out;
    int64_t fates[FAMILY_FATES];
} family_caller;

/* The templates are in the order of their keys, and of one library. */
void add_templates(family_caller *caller, const family_key *keys, const uint8_t *values,
                   const int64_t *offsets, int64_t count);
void close_family(family_caller *caller);
