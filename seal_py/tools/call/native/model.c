#include "model.h"

#include "genome/known_sites/mask.h"

enum { PCR_FREE_GAP_QUALITY = 45 };

static base_weight weight_of(double agrees, double differs, int quality) {
    return (base_weight){phred_of((agrees + differs) / 2 / agrees) - PLAIN_HET,
                         phred_of(differs / agrees) - PLAIN_HOM - quality};
}

/* HaplotypeCaller's conservative model of PCR. */
static int gap_quality(int repeats) { return rounded(41 - exponential(repeats / (3 * M_PI))); }

void model_init(model *m, const call_settings *settings) {
    m->settings = *settings;
    m->kernels = settings->plain_kernels ? &plain_kernels : fastest_kernels();
    m->contig = -1;
    for (int quality = 1; quality < 256; quality++) {
        double error = m->errors[quality] = probability_of(quality);
        m->weights[0][quality] = weight_of(1 - error, error / 3, quality);
        m->weights[1][quality] = weight_of(error / 3, 1 - error, quality);
    }
    m->slippage[0] = m->errors[PCR_FREE_GAP_QUALITY];
    for (int repeats = 1; repeats <= MAX_REPEATS; repeats++)
        m->slippage[repeats] =
            settings->pcr_free ? m->slippage[0] : m->errors[gap_quality(repeats)];
}

const target_row *target_after(const model *m, int64_t place) {
    int64_t low = 0, high = m->settings.target_count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (m->settings.targets[middle].end > place) high = middle;
        else low = middle + 1;
    }
    return low < m->settings.target_count ? &m->settings.targets[low] : NULL;
}

void decode_reference(const model *m, int contig, span positions, uint8_t *bases) {
    static const uint8_t CODES[16] = {15, 1, 2, 4, 8, 15, 1, 2, 4, 8, 15, 1, 2, 4, 8, 15};
    const contig_row *row = &m->settings.contigs[contig];
    const uint8_t *mask = m->settings.mask;
    span real = common_span(positions, (span){0, row->length});
    memset(bases, UNKNOWN_BASE, positions.end - positions.start);
    if (real.start >= real.end) return;
    uint8_t *to = bases + (real.start - positions.start);
    int64_t at = row->offset + real.start, end = row->offset + real.end;
    if (at & 1) *to++ = CODES[mask_code(mask, at++)];
    for (; at + 1 < end; at += 2) {
        uint8_t two = mask[at >> 1];
        *to++ = CODES[two >> 4], *to++ = CODES[two & 15];
    }
    if (at < end) *to = CODES[mask_code(mask, at)];
}
