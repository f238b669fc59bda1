/* The records, in order: calls and, for a gVCF, the blocks between them. Only those at the task's
 * own loci are written. */
#pragma once
#include "caller.h"
#include "confidence.h"
#include "genotypes.h"

typedef struct {
    const context *context;
    germline_options options;
    vcf_lines lines, edits;
    bool has_lines; /* ever */
    variant_counts counts;
    int64_t covered; /* a locus: those before it need no block */
    reference_block first_block, later_block, *open_block;
} output;

/* blocks.c. Each covers the loci from `covered` up to `end`. */
void cover_with_pile(output *out, const pile *pile, int64_t end);
void cover_without_reads(output *out, int64_t end);
void close_block(output *out);

/* records.c */
void write_call(output *out, const call *call);

/* consensus.c: a line of `edits` ends in what replaces the bases that its row spans. */
void write_edit(output *out, const call *call, bool passes);
