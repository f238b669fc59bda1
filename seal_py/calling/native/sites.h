/* A position where a haplotype has an event: its alleles, and how well each explains each read. */
#pragma once
#include "region.h"

enum { MAX_CANDIDATES = 44 }; /* alleles at a site, which make about a thousand genotypes */

typedef enum { REFERENCE_ALLELE, EVENT_ALLELE, SPANNING_DELETION, ANY_OTHER_ALLELE } allele_kind;

typedef struct {
    allele_kind kind;
    const event *event;
} allele;

typedef struct {
    int64_t position;
    int replaced, count; /* bases of the reference; alleles, with the reference first */
    allele alleles[MAX_CANDIDATES + 1]; /* with room for one of the model's own */
    int of_haplotype[MAX_HAPLOTYPES]; /* NONE for an allele beyond the limit */
} site;

/* One sample's reads at a site. */
typedef struct {
    span reach; /* a read that overlaps this is at the site */
    span core; /* unless a primer ends after this starts, or starts before this ends */
    int sample, read_count, allele_count;
    const evidence **reads;
    double *likelihoods; /* a row for each read; 0 for an allele that no haplotype has */
    int reclaimed; /* positions of each end that had yielded, and count here all the same */
} site_reads;

static inline bool is_at_site(const site_reads *reads, const short_read *read) {
    if (read->sample != reads->sample || !overlap(read->path.span, reads->reach)) return false;
    if (!has_primer(read)) return true;
    span evidence = between_primers(read);
    evidence.start -= lesser(read->yielded[0], reads->reclaimed);
    evidence.end += lesser(read->yielded[1], reads->reclaimed);
    return evidence.start <= reads->core.start && reads->core.end <= evidence.end;
}

static inline double *likelihoods_of(const site_reads *reads, int number) {
    return reads->likelihoods + (size_t)number * reads->allele_count;
}

/* Moves to the region's next site after `site->position`, which starts as -1. False at the end.
 * This empties the region's scratch. */
bool next_site(region *r, site *site);
/* They lie in the region's scratch. */
site_reads reads_at(region *r, const site *site, int sample);
/* Whether an amplicon's reads can't be trusted there, or there are none. */
bool is_at_frayed_end(const region *r, const site_reads *reads);
