/* The records, in order: calls and, for a gVCF, the blocks between them. Only those at the task's
 * own places are written. */
#pragma once
#include "confidence.h"
#include "region.h"

typedef struct {
    const model *model;
    char *text;
    size_t text_size, text_room;
    LIST(line_row) lines;
    bool has_lines; /* ever */
    variant_counts counts;
    int64_t covered; /* a place: those before it need no block */
    reference_block first_block, later_block, *open_block;
} output;

/* blocks.c. Each covers the places from `covered` up to `end`. */
void cover_with_pile(output *out, const pile *pile, int64_t end);
void cover_without_reads(output *out, int64_t end);
void close_block(output *out);

/* lines.c */
void write_call(output *out, const call *call);
void write_block(output *out, const reference_block *block);

static inline char letter_of(uint8_t base) { return "NACNGNNNTNNNNNNN"[base]; }
