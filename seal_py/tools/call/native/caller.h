/* The germline caller: HaplotypeCaller's model, on the engine of calling/native/engine.h.
 *
 *   model.c                  configures the engine
 *   caller.c                 takes its regions and reads
 *   genotypes.c              calls each site
 *   phasing.c                joins neighbouring calls into haplotypes
 *   confidence.c, blocks.c   give a gVCF the bases between the calls
 *   coverage.c               finds the bases that can't be called
 *   records.c, consensus.c   write the calls */
#pragma once
#include "calling/native/lines.h"
#include "coverage.h"
#include "genome/known_ids.h"

enum { HIGHEST_GQ = 99 };

typedef struct {
    known_ids ids;
    bool gvcf, filters, consensus;
    uint8_t bands[HIGHEST_GQ + 1]; /* the lowest GQ of each one's band */
} germline_options;

enum { BLOCK_BYTES = 256 }; /* of a block's line, after CHROM and POS */
/* A block's depths are read and cleared this many at a time, which is nearly always all. */
enum { DEPTH_STEP = 8 };

/* Neighbouring bases of a gVCF whose confidence lies in one band. */
typedef struct {
    int64_t start, end; /* loci */
    int ploidy, band, least_depth, most_depth;
    int likelihoods[3]; /* the least of each PL */
    char base;
    uint32_t *depths; /* how many bases have each; DEPTH_STEP zeros follow the highest */
    int depth_room;
} reference_block;

/* A site is a SNP or an indel, and the second if it has both. Insertions and deletions are alleles.
 */
typedef struct {
    int64_t records, snps, indels, insertions, deletions, multiallelic;
    int64_t heterozygous, homozygous, haploid, transitions, transversions, known;
    int64_t passing, filtered;
    int64_t mixed_sites, mixed_calls; /* haploid SNPs with two alleles; those of them in `snps` */
} variant_counts;

typedef struct caller caller;

/* NULL if there is no memory. What the arguments point to must outlive the caller. */
caller *caller_new(const call_settings *settings, const germline_options *options);
void caller_free(caller *caller);
/* To add records, to finish, and to ask what failed. */
stream *caller_stream(caller *caller);
/* The user may empty these whenever it has taken them. */
vcf_lines *caller_lines(caller *caller);
vcf_lines *caller_edits(caller *caller);
/* Returns how many intervals there are. */
int caller_coverage(const caller *caller, coverage_kind kind, const interval **found);
/* The blocks before the first line (0) and after the last (1), which a neighbour's may continue,
 * or NULL. */
const reference_block *caller_edge_block(const caller *caller, int side);
variant_counts caller_counts(const caller *caller);

/* A block's line from its ID on. */
char *put_block(char *at, const reference_block *block);
