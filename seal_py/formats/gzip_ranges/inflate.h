/* Inflating gzip (RFC 1951 and 1952) from any block, a row of whole blocks at a time. Safe on any
 * bytes. Libraries can't do this: they start at no bit, and need the text that came before. */
#pragma once
#include <stdint.h>

enum { WINDOW_SYMBOLS = 32768, SPARE_SYMBOLS = 320, MOST_TRAILERS = 256 };

/* Some of a file. Positions in it count bits, and a member's last block takes in all up to the
 * next member's first. */
typedef struct {
    const uint8_t *bytes;
    int64_t size;
    int ends_file;
} gzip_data;

typedef struct {
    int64_t text_before, crc32, length;
} gzip_trailer;

/* A symbol is a byte, or two where the window holds stand-ins for text that isn't known. */
typedef struct {
    void *symbols; /* WINDOW_SYMBOLS of the past come first; SPARE_SYMBOLS at the end are scratch */
    int symbol_bytes;
    int64_t capacity, length; /* with the window, and without */
    gzip_trailer *trailers;   /* NULL, or room for MOST_TRAILERS */
    int trailer_count;
} inflated;

/* Where the first block of the member at byte `at` starts, or -1. */
int64_t skip_member_header(gzip_data data, int64_t at);

/* The first bit from `at` and before `stop` at which a dynamic block could start, or -1. */
int64_t find_dynamic_block(gzip_data data, int64_t at, int64_t stop);

/* Moves `*at` past whole blocks until there are `wanted` symbols, or one block is damaged or does
 * not fit `data` or `out`. Returns 1 if it stops at the file's end, or before a dynamic block that
 * starts at or after `stop`. */
int inflate_whole_blocks(gzip_data data, int64_t *at, int64_t stop, int64_t wanted, inflated *out);
