/* One active region, from its reads to their likelihoods. Each stage adds to the same structure. */
#pragma once
#include "graph.h"
#include "primers.h"

/* Bases on each side of a region that are assembled with it. */
enum { REGION_PADDING = 100 };
/* Bases by which a deletion that is called for a target may reach beyond it. */
enum { MAX_OVERHANG = 200 };
enum { MAX_HAPLOTYPES = 2 * MAX_PATHS + 1 };
/* Bases. A shorter one is told by chance, and reads span it anyway. */
enum { SHORTEST_DUPLICATION = 8 };

/* A haplotype's difference from the reference, as VCF has it: an indel has the base before it. */
typedef struct {
    int64_t position;
    int replaced; /* bases of the reference */
    sequence allele;
} event;

static inline span event_span(const event *e) {
    return (span){e->position, e->position + e->replaced};
}

static inline bool is_same_event(const event *a, const event *b) {
    return a->position == b->position && a->replaced == b->replaced &&
           a->allele.length == b->allele.length &&
           !memcmp(a->allele.bases, b->allele.bases, a->allele.length);
}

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

struct region {
    const context *context;
    const amplicons *amplicons;
    arena arena; /* lasts for a region */
    arena graph_arena, scratch;

    span active, padded; /* both shrink to the variants, once those are known */
    const target_row *target;
    int64_t first_site; /* that no earlier region or target has */
    const int *depths; /* of `reads` as they were assembled */
    bool is_repeat; /* whether its reference holds a long k-mer twice */
    bool is_deep; /* whether it reaches the model's `counted_depth` */
    LIST(short_read) reads;
    LIST(haplotype) haplotypes;
    LIST(evidence) evidence;
};

/* region.c: false if it has no variant, or no read to judge one by. */
bool weigh_region(region *r, const read_store *store, const activity *activity, span active,
                  const target_row *target);
void region_free(region *r);

/* thinning.c */
/* The depth of the reads' evidence at each of `padded`, indexed by position. */
const int *depths_of(region *r);
/* How many of the copies of one of `reads` are in a sample of at most `depth`, and what each then
 * stands for. A read is judged where it is shallowest, so a deep pile costs its neighbours nothing.
 */
typedef struct {
    int copies;
    double weight;
} sampled_copies;
sampled_copies sample_read(const region *r, const int *depths, int number, int depth);

/* assembly.c: fills `haplotypes`. */
void assemble(region *r);
/* Unless it is there already, or there is no room. */
void add_haplotype(region *r, sequence bases);

/* pileup.c: adds those that assembly has missed. */
void add_piled_haplotypes(region *r, const activity *activity);

/* haplotypes.c */
haplotype lay_on_reference(region *r, sequence bases);
/* How many bases to the right an indel could be moved, with the same result. */
int slack_of(const region *r, const event *e);
/* Whether it starts before `active`, but is this region's: a deletion that reaches into the target,
 * or a duplication, which reads show only at its far end. */
bool reaches_in(const region *r, const event *e);
/* Shrinks the region to its variants and what is needed to judge them. False if it has none. */
bool trim_to_variants(region *r);

/* likelihoods.c: fills `evidence` from `reads`, and leaves there only those with distant mates. */
void weigh_reads(region *r);

/* rivals.c: whether it dropped any haplotype. The reads must then be weighed again. */
bool drop_rivals_of_duplications(region *r);

/* slippage.c: the chance of a gap after each base of a read. */
void fill_gap_rates(const context *cx, const uint8_t *bases, int length, float *rates);

/* realignment.c: lays a read on the reference by way of its best haplotype. */
void realign(region *r, evidence *e);

/* A read tells two alleles or haplotypes apart if one is this much likelier: 0.2 in log10. */
#define INFORMATIVE_RATIO 1.5848931924611136
