/* Finding and checking FASTQ records. Safe on any bytes. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "formats/fastq/names.h"

/* Where a scan is within a record. Blank lines count for nothing, so an empty read is a name and
 * then a `+` line, which ends it. */
enum {
    BEFORE_NAME, IN_NAME, BEFORE_BASES, IN_BASES, BEFORE_SEPARATOR, IN_SEPARATOR, BEFORE_QUALITIES,
    IN_LAST_LINE, SCAN_STATES,
};

/* Scans from `*at` in `*state` until the text ends or `limit` records have. Updates both, and
 * returns the number of records that ended. `ends`, unless NULL, gets the offset after each. */
int64_t scan_records(const uint8_t *text, int64_t size, int64_t *at, int *state, int64_t limit,
                     int64_t *ends);

/* What `scan_records` would find in all of `text` from each state: the records, and the state. */
void scan_from_each_state(const uint8_t *text, int64_t size, int64_t outcomes[SCAN_STATES][2]);

typedef enum read_fault {
    READ_OK, NO_AT_SIGN, CUT_SHORT, BAD_NAME, NAME_TOO_LONG, READ_TOO_LONG, NO_PLUS_SIGN,
    UNEQUAL_LENGTHS, BAD_BASE, BAD_QUALITY, OTHER_ENCODING,
} read_fault;

typedef struct {
    int max_length;
    uint8_t offset;        /* 33, or 64: qualities are then rewritten as Phred+33 */
    uint8_t highest_usual; /* a read above this with nothing below '@' is Phred+64 */
} read_rules;

read_fault parse_read(uint8_t *text, int64_t start, int64_t end, read_rules rules,
                      read_fields *read);
