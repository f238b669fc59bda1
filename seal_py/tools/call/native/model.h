/* What every stage is given: the settings, the kernels, the reference, and tables by quality. */
#pragma once
#include "kernels.h"

/* A base of this quality or more that equals the reference's is plain: all such bases tell the
 * same against a heterozygous site, to within 0.015 phred. So a pile counts them by its depth, and
 * looks only at the doubtful ones. */
enum { PLAIN_QUALITY = 20 };
#define PLAIN_HET 3.0095f
#define PLAIN_HOM 4.7712f /* plus the base's quality */

/* By how much, in phred, one base makes a heterozygous and a homozygous variant less likely than
 * the reference, less what a plain base would. */
typedef struct {
    float het, hom;
} base_weight;

enum { MAX_REPEATS = 20 };

typedef struct {
    call_settings settings;
    const kernel_set *kernels;
    int contig;
    int64_t contig_length;
    const uint8_t *reference; /* by position; readable only inside caller.c's window */
    float errors[256];
    base_weight weights[2][256]; /* for a base that is the reference's, and for another */
    float slippage[MAX_REPEATS + 1]; /* the chance of a gap after so many repeats of a unit */
} model;

void model_init(model *model, const call_settings *settings);

static inline int64_t place_of(int64_t contig, int64_t position) {
    return contig * (1ll << 32) + position;
}

static inline int64_t position_in(int64_t place) { return place & UINT32_MAX; }

/* The first target that ends after `place`, or NULL. */
const target_row *target_after(const model *model, int64_t place);

/* The reference's bases at some positions of a contig, with N beyond its ends. */
void decode_reference(const model *model, int contig, span positions, uint8_t *bases);
