/* The kernels of kernels.h, a base at a time. */
#include "kernels.h"

static bool unpack(const uint8_t *packed, int length, uint8_t *bases) {
    bool is_odd = false;
    for (int i = 0; i < length; i++)
        is_odd |= !is_known(bases[i] = packed[i / 2] >> (i % 2 ? 0 : 4) & 15);
    return is_odd;
}

static void mark_doubtful(const uint8_t *bases, const uint8_t *reference, const uint8_t *qualities,
                          int least, int length, uint64_t *marks) {
    memset(marks, 0, (length + 63) / 64 * sizeof *marks);
    for (int i = 0; i < length; i++)
        if (bases[i] != reference[i] || qualities[i] < least) marks[i / 64] |= 1ull << i % 64;
}

static int count_mismatches(const uint8_t *a, const uint8_t *b, int length) {
    int count = 0;
    for (int i = 0; i < length; i++) count += a[i] != b[i];
    return count;
}

static uint32_t find_base(const uint8_t *bases, uint8_t base) {
    uint32_t found = 0;
    for (int i = 0; i < 32; i++) found |= (uint32_t)(bases[i] == base) << i;
    return found;
}

static int find_seed(const uint8_t *bases, int from, int end, const uint8_t *seed) {
    while (from < end && word_at(bases + from) != word_at(seed)) from++;
    return lesser(from, end);
}

static void add_qualities(const uint8_t *qualities, int length, uint32_t *sums) {
    for (int i = 0; i < length; i++) sums[i] += qualities[i];
}

/* Cell `d` of a row pairs that row's base with `haplotype[row + d]`. `matched` holds the paths that
 * end so, `inserted` those that end with the base inserted after it, and `gapped` those too and
 * the ones that end with it deleted. */
static float likelihood_of(const hmm_pair *pair) {
    float matched[HMM_BAND + 1] = {0}, inserted[HMM_BAND + 1] = {0}, gapped[HMM_BAND];
    for (int d = 0; d < HMM_BAND; d++) gapped[d] = HMM_SCALE;
    for (int row = 0; row < pair->length; row++) {
        float right = 1 - pair->errors[row], wrong = pair->errors[row] * (1.0f / 3);
        float opens = pair->gap_rates[row], stays = 1 - (opens + opens), deleted = 0;
        for (int d = 0; d < HMM_BAND; d++) {
            uint8_t faced = pair->haplotype[row + d];
            float emitted = !faced ? 0 : faced & pair->bases[row] ? right : wrong;
            matched[d] = emitted * (matched[d] * stays + gapped[d] * GAP_CLOSES);
            if (d == HMM_REACH) matched[d] += HMM_FLOOR;
            inserted[d] = matched[d + 1] * opens + inserted[d + 1] * GAP_EXTENDS;
            gapped[d] = inserted[d] + deleted;
            deleted = matched[d] * opens + deleted * GAP_EXTENDS;
        }
    }
    float sum = 0;
    for (int d = 0; d < HMM_BAND; d++) sum += matched[d] + inserted[d];
    return sum;
}

static void pair_hmm(hmm_pair *pairs, int count) {
    for (int i = 0; i < count; i++) pairs[i].likelihood = likelihood_of(&pairs[i]);
}

static void fill_band(const band *b) {
    scoring s = b->scoring;
    for (int row = 0; row < b->rows; row++)
        for (int d = 0, deleted = UNREACHABLE; d < b->width; d++) {
            int faced = b->target[row + d];
            int aligned = b->best[d] + (faced == b->query[row] ? s.match : s.mismatch);
            int opened = b->best[d + 1] + s.open, longer = b->inserted[d + 1] + s.extend;
            int inserted = b->inserted[d] = faced < 0 ? UNREACHABLE : greater(opened, longer);
            int undeleted = greater(aligned, inserted);
            int arrival = deleted > undeleted ? DELETED : inserted > aligned ? INSERTED : ALIGNED;
            b->steps[row * b->width + d] =
                arrival | (opened > longer ? 0 : INSERTION_GOES_ON) |
                (undeleted + s.open > deleted + s.extend ? DELETION_OPENS : 0);
            b->best[d] = greater(undeleted, deleted);
            deleted = greater(undeleted + s.open, deleted + s.extend);
        }
}

const kernel_set plain_kernels = {
    "plain", unpack, mark_doubtful, count_mismatches, find_base, find_seed, add_qualities,
    pair_hmm, fill_band,
};
