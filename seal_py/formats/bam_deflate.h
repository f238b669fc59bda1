/* Deflate for whole, checked BAM records. See bam_deflate.c. */
#pragma once
#include "formats/huffman.h"

enum { MAX_CONTENT_BYTES = 1 << 16, RECENT_BITS = 13, CONTENT_SLACK = 32 };

/* Start it as zeros, and use it for neighbouring blocks. */
typedef struct {
    block_codes codes;
    uint32_t blocks;
    uint16_t recent[1 << RECENT_BITS]; /* by hash, where four bytes were last seen */
    /* A copy, so that vectors can be read past its ends. */
    uint8_t content[MAX_CONTENT_BYTES + 2 * CONTENT_SLACK];
} bam_deflater;

/* Returns the size of the stream. `out` has room for twice MAX_CONTENT_BYTES. */
size_t deflate_records(bam_deflater *deflater, const uint8_t *records, size_t size, uint8_t *out);
