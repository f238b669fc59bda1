/* For a gVCF: how sure each position is to be the reference's.
 *
 * That is the lesser of two confidences. Against a SNP, every base there counts by its quality.
 * Against an indel, only reads count that go on far enough for one to have shown. */
#pragma once
#include "calling/native/reads.h"

/* What a plain base tells against one and against two copies of another allele, in phred. */
#define PLAIN_HET 3.0095f
#define PLAIN_HOM 4.7712f /* plus the base's quality */

/* By how much, in phred, one base makes a heterozygous and a homozygous variant less likely than
 * the reference, less what a plain base would. */
typedef struct {
    float het, hom;
} base_weight;

/* By quality, for a base that is the reference's (0), and for another (1). */
void fill_base_weights(base_weight weights[2][256]);

typedef struct {
    int32_t depth, informative; /* changes from the position before, until settled */
    base_weight weight;
} confidence_site;

typedef struct {
    confidence_site *sites; /* by position, like `quality_sums` */
    uint32_t *quality_sums;
    int64_t settled; /* positions before it are final, and no read may be added there */
    base_weight (*weights)[256];
} pile;

/* An empty pile for some positions. */
pile pile_over(arena *arena, span positions, base_weight weights[2][256]);
void pile_add(pile *pile, const context *cx, const short_read *read);
void pile_settle(pile *pile, int64_t position);

enum { CONFIDENCE_STEP = 256 };

/* The PLs of one and of two copies of another allele. If haploid, both are that of the one copy. */
typedef struct {
    int32_t het[CONFIDENCE_STEP], hom[CONFIDENCE_STEP];
} confidences;

/* At `count` settled positions, which are at most CONFIDENCE_STEP. */
void find_confidences(const pile *pile, int64_t start, int count, int ploidy, confidences *found);
