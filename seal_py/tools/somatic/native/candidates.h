/* A region's candidates: the sites with an allele that the tumour has, and its normal has not. */
#pragma once
#include "odds.h"
#include "somatic.h"

/* One sample's fragments at a site. The arrays are by the candidate's alleles. */
typedef struct {
    double shares[MAX_CANDIDATES];
    int counts[MAX_CANDIDATES], oriented[2][MAX_CANDIDATES]; /* in F1R2 and in F2R1 */
} fragment_counts;

typedef struct candidate {
    site site;
    choice alleles; /* which the arrays are by */
    double odds[MAX_CANDIDATES], normal_odds[MAX_CANDIDATES], artifact_odds[MAX_CANDIDATES];
    bool is_somatic[MAX_CANDIDATES];
    fragment_counts fragments[MAX_SAMPLES];
    int region_events, haplotype_events[MAX_CANDIDATES];
    const struct candidate *phase_set; /* its first, or NULL */
    bool is_flipped; /* whether its allele is on the other haplotype than that one's */
} candidate;

typedef LIST(candidate *) candidate_list;

void find_candidates(region *r, const somatic_options *options, findings *found);
/* phasing.c */
void phase_candidates(region *r, candidate_list candidates);
/* records.c */
void write_candidate(region *r, const candidate *c, const somatic_options *options,
                     findings *found);

static inline const event *event_of(const candidate *c, int allele) {
    return c->site.alleles[c->alleles.numbers[allele]].event;
}

static inline bool carries(const candidate *c, int allele, int haplotype) {
    return c->site.of_haplotype[haplotype] == c->alleles.numbers[allele];
}

/* The quality of a read's base at a position, or NONE. */
static inline int quality_at(const short_read *read, int64_t position) {
    if (!overlap(read->path.span, (span){position, position + 1})) return NONE;
    bool is_deleted;
    int index = index_at(&read->path, position, &is_deleted);
    return is_deleted ? NONE : read->qualities[index];
}
