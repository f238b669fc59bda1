/* One active region, from its reads to its calls. Each stage adds to the same structure. */
#pragma once
#include "graph.h"

/* Bases on each side of a region that are assembled with it. */
enum { REGION_PADDING = 100 };

/* A haplotype's difference from the reference, as VCF has it: an indel has the base before it. */
typedef struct {
    int64_t position;
    int replaced; /* bases of the reference */
    sequence allele;
} event;

typedef struct {
    alignment path;
    const event *events;
    int event_count;
    bool is_reference;
} haplotype;

/* A read, and how well each haplotype explains it. */
typedef struct {
    short_read read;
    double *likelihoods; /* as shares of the best one */
    int best; /* haplotype */
    int diagonal, mismatches; /* where it lies on that one */
    bool starts_inserted;
} evidence;

enum { MAX_ALTERNATES = 6, MAX_ALLELES = MAX_ALTERNATES + 2 };

typedef enum { REFERENCE_ALLELE, EVENT_ALLELE, SPANNING_DELETION, ANY_OTHER_ALLELE } allele_kind;

typedef struct {
    allele_kind kind;
    const event *event;
} allele;

typedef struct {
    int depth, allele_depths[MAX_ALLELES], informative;
    int strands[2][2]; /* reads of the reference and of other alleles, forward and reverse */
    int squared_mapqs;
    double base_quality_rank, mapq_rank, position_rank; /* NAN without reads on both sides */
} annotations;

typedef struct {
    int64_t position;
    int replaced, ploidy;
    int allele_count;
    allele alleles[MAX_ALLELES];
    int expected_counts[MAX_ALLELES];
    int genotype[2]; /* both NONE if the reads can't tell; the same twice if haploid */
    int likelihoods[MAX_ALLELES * (MAX_ALLELES + 1) / 2], genotype_quality;
    double quality;
    annotations notes;
} call;

typedef struct {
    const model *model;
    arena arena; /* lasts for a region */
    arena graph_arena, scratch;
    int64_t deleted_until; /* a place: the end of the deletions that were called so far */

    span active, padded; /* both shrink to the variants, once those are known */
    int ploidy;
    LIST(short_read) reads;
    LIST(haplotype) haplotypes;
    LIST(evidence) evidence;
    LIST(call) calls;
} region;

/* region.c: fills `calls`, and if there are any, `evidence`. */
void call_region(region *r, const read_store *store, span active, int ploidy);
void region_free(region *r);

/* assembly.c: fills `haplotypes`. */
void assemble(region *r);

/* haplotypes.c */
haplotype lay_on_reference(region *r, sequence bases);
/* Shrinks the region to its variants and what is needed to judge them. False if it has none. */
bool trim_to_variants(region *r);

/* likelihoods.c: fills `evidence` from `reads`, and leaves there only those with distant mates. */
void weigh_reads(region *r);

/* slippage.c: the chance of a gap after each base of a read. */
void fill_gap_rates(const model *m, const uint8_t *bases, int length, float *rates);

/* realignment.c: lays a read on the reference by way of its best haplotype. */
void realign(region *r, evidence *e);

/* genotypes.c: fills `calls`. */
void genotype_events(region *r);

/* The reads at a site, and how well each of the site's alleles explains them. */
typedef struct {
    span reach; /* a read that overlaps this is at the site */
    int read_count, allele_count;
    const evidence **reads;
    double *likelihoods; /* a row for each read */
} site_reads;

/* annotations.c. `chosen` gives the site's number for each of the call's alleles. */
void annotate(region *r, const site_reads *site, const int *chosen, call *call);

/* A read tells two alleles or haplotypes apart if one is this much likelier: 0.2 in log10. */
#define INFORMATIVE_RATIO 1.5848931924611136
