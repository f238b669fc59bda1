/* Lines of VCF as a model writes them, each with its locus for the index. */
#pragma once
#include "sites.h"
#include "text.h"

typedef struct {
    int64_t contig, start, end;
    int64_t text_end; /* where the line ends in the text */
} line_row;

/* All zeros is no lines. */
typedef struct {
    char *text;
    size_t text_size, text_room;
    LIST(line_row) rows;
} vcf_lines;

/* Makes room for `bytes` after CHROM and POS, and writes those two with their tabs. */
char *start_line(vcf_lines *lines, const context *cx, int64_t locus, size_t bytes);
/* `length` is in bases of the reference. */
void end_line(vcf_lines *lines, char *at, int64_t locus, int64_t length);
void lines_free(vcf_lines *lines);

static inline char letter_of(uint8_t base) { return "NACNGNNNTNNNNNNN"[base]; }
/* An allele of the record that replaces these positions. */
char *put_allele(char *at, const context *cx, span replaced, allele a);
