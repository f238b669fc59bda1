/* The reduce side: from all samples' tracks, a window at a time, to the cohort's lines of VCF. */
#pragma once
#include "core/buffer.h"
#include "genome/known_ids.h"
#include "genome/loci.h"
#include "track.h"

/* Columns of the counts: for the cohort, for each sample and for each trio. */
enum { SITES, PASSING, SNPS, INDELS, SITE_COUNTS };
enum { CALLED, MISSING, HETEROZYGOUS, HOMOZYGOUS, HAPLOID, SINGLETONS, TRANSITIONS, TRANSVERSIONS,
       SAMPLE_COUNTS };
enum { TRIO_SITES, MENDELIAN_ERRORS, DE_NOVO_HIGH, DE_NOVO_LOW, TRIO_COUNTS };

typedef struct {
    int64_t child, father, mother; /* samples; a parent who is none of them is UNKNOWN */
    int64_t is_boy;
} trio;

/* Texts back to back: number `i` runs from `offsets[i]` to `offsets[i + 1]`. */
typedef struct {
    const char *text;
    const int64_t *offsets;
} names;

typedef struct {
    const interval *rows;
    int64_t count;
} intervals;

typedef struct {
    int64_t sample_count, trio_count, width;
    interval own; /* sites before it are genotyped only to learn their deletions */
    intervals targets;
    /* Where one copy comes from the mother alone, or from the father: X, mitochondria and Y. */
    intervals maternal, paternal;
    intervals outside_pars; /* where a boy has only one copy, whatever his gVCF says */
    names contigs, children;
    const trio *trios;
    const uint8_t *is_founder;
    const long_block *long_blocks; /* in order of their starts */
    int64_t long_block_count;
    known_ids ids;
    bool filters, is_amplicon;
    int64_t *site_counts, *sample_counts, *trio_counts;
    int64_t *spectrum; /* alleles, by their count in the cohort */
} cohort;

typedef struct {
    int64_t contig, start, end;
    int64_t text_end;
} line_span;

typedef struct {
    cohort cohort;
    int64_t deleted_until; /* a locus: a deletion that was called upstream covers those before it */
    buffer text, spans;

    /* The window's tracks, as they were given. */
    int64_t window;
    buffer tracks;
    uint64_t starts[MOST_WINDOW / 64]; /* a bit for each base where a variant is yet to be called */
    int64_t long_blocks_seen;
    struct site *site;
} genotyper;

/* The functions return false when memory runs out. */
bool genotyper_init(genotyper *g);
/* Once `window` and `tracks` are filled. */
void open_window(genotyper *g);
/* Calls the window's sites in order, but pauses once the text has so many bytes. */
bool call_sites(genotyper *g, size_t text_bytes);
void genotyper_free(genotyper *g);
