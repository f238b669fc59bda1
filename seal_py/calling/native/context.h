/* What every stage is given: the settings, the model, the kernels and the reference. */
#pragma once
#include "genome/loci.h"
#include "kernels.h"

/* A base of this quality or more that equals the reference's is plain: all such bases tell the
 * same against a variant, to within 0.015 phred. So a pile counts them by its depth, and looks
 * only at the doubtful ones. */
enum { PLAIN_QUALITY = 20 };

enum { MAX_REPEATS = 20 };

struct context {
    call_settings settings;
    const model *model;
    const kernel_set *kernels;
    int contig;
    int64_t contig_length;
    const uint8_t *reference; /* by position; readable only inside stream.c's window */
    float errors[256];
    float doubted_errors[256]; /* as the pair-HMM takes them */
    float slippage[MAX_REPEATS + 1]; /* the chance of a gap after so many repeats of a unit */
};

void context_init(context *cx, const call_settings *settings, const model *model);

/* Whether this task writes the records that start there. */
static inline bool is_own(const context *cx, int64_t locus) {
    return cx->settings.own_start <= locus && locus < cx->settings.own_end;
}

/* The first target that ends after `locus`, or NULL. */
const target_row *target_after(const context *cx, int64_t locus);

/* The reference's bases at some positions of a contig, with N beyond its ends. */
void decode_reference(const context *cx, int contig, span positions, uint8_t *bases);
