/* Checking, indexing, parsing and printing BAM records. A `problem` is NULL or says what's wrong. */
#pragma once
#include "formats/bam_record.h"

/* Bytes. A nanopore read of four million bases, with every tag, takes a tenth of this. */
enum { MAX_RECORD_BYTES = 1 << 28 };

/* Check the record at `data`, as far as `size` bytes reach. */
const char *record_problem(const uint8_t *data, int64_t size, int32_t contigs);

/* Find and check the whole records at the start of `data`, and put their bins right. */
int64_t scan_records(uint8_t *data, int64_t size, int32_t contigs, int64_t *offsets,
                     const char **problem);

/* The first offset from which `data` reads as records. `proven` is 0 if more data could refute
 * it, as fewer than `proof_bytes` of whole records follow and the file goes on. */
int64_t guess_record(const uint8_t *data, int64_t size, int32_t contigs, int64_t proof_bytes,
                     int is_last, int *proven);

/* Names, back to back, each with a number. `find_name` needs them sorted. */
typedef struct {
    const uint8_t *text;
    const int64_t *offsets;
    const int32_t *numbers;
    int64_t count;
} name_table;

/* The name's number, or -1. */
int32_t find_name(const name_table *table, const uint8_t *name, size_t size);

/* Copy a record with new contig numbers. A text tag whose name, type and value are in `old_tags`
 * becomes that row of `new_tags`. Returns the size; with no `out`, only that. */
int64_t translate_record(const bam_record *record, const int32_t *contigs,
                         const name_table *old_tags, const name_table *new_tags, uint8_t *out);

/* One line, without its line break. `out` has room for 64 bytes and twice the line. */
const char *parse_sam_line(const uint8_t *line, const uint8_t *end, const name_table *contigs,
                           bam_record *out);

/* One tag, such as NM:i:1. Returns the end of at most twice as many bytes, or NULL. */
uint8_t *parse_sam_tag(const uint8_t *start, const uint8_t *end, uint8_t *out);

/* Returns the end of the line. `out` has room for five times the record and two contig names. */
uint8_t *print_sam_line(const bam_record *record, const name_table *contigs, uint8_t *out);

/* Where a record ends for an index: one that covers no reference counts as one base. */
static inline int64_t indexed_end(const bam_record *r) {
    int64_t span = r->flag & BAM_UNMAPPED ? 0 : bam_reference_span(r);
    return r->position + (span ? span : 1);
}

static inline int64_t cigar_read_length(const bam_cigar_op *cigar, int64_t count) {
    int64_t length = 0;
    for (int64_t i = 0; i < count; i++)
        if (cigar_uses_read(cigar[i])) length += cigar_length(cigar[i]);
    return length;
}
