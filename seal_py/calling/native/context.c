#include "context.h"

#include "genome/reference.h"

enum {
    PCR_FREE_GAP_QUALITY = 45,
    TRUSTED_QUALITY = 18, DOUBTED_QUALITY = 6, /* a lower quality counts as the second */
};

/* HaplotypeCaller's conservative model of PCR. */
static int gap_quality(int repeats) { return rounded(41 - exponential(repeats / (3 * M_PI))); }

void context_init(context *cx, const call_settings *settings, const model *model) {
    cx->settings = *settings, cx->model = model;
    cx->kernels = settings->plain_kernels ? &plain_kernels : fastest_kernels();
    cx->contig = -1;
    for (int quality = 1; quality < 256; quality++) cx->errors[quality] = probability_of(quality);
    for (int quality = 0; quality < 256; quality++)
        cx->doubted_errors[quality] =
            cx->errors[quality < TRUSTED_QUALITY ? DOUBTED_QUALITY : quality];
    cx->slippage[0] = cx->errors[PCR_FREE_GAP_QUALITY];
    for (int repeats = 1; repeats <= MAX_REPEATS; repeats++)
        cx->slippage[repeats] =
            settings->pcr_free ? cx->slippage[0] : cx->errors[gap_quality(repeats)];
}

const target_row *target_after(const context *cx, int64_t locus) {
    int64_t low = 0, high = cx->settings.target_count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (cx->settings.targets[middle].end > locus) high = middle;
        else low = middle + 1;
    }
    return low < cx->settings.target_count ? &cx->settings.targets[low] : NULL;
}

void decode_reference(const context *cx, int contig, span positions, uint8_t *bases) {
    const contig_row *row = &cx->settings.contigs[contig];
    reference_decode(cx->settings.reference, row->offset, row->length, positions.start,
                     positions.end, bases);
}
