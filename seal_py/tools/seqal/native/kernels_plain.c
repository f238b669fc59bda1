/* The kernels one element at a time: the reference for the vector forms, and their fallback. */
#include "kernels.h"

/* Random bytes, picked so that syncmers are evenly spaced, at one base in five. */
const uint8_t RANK_WEIGHTS[4][16] = {
    {178, 55, 1, 159, 171, 149, 83, 178, 84, 75, 51, 202, 179, 86, 220, 197},
    {235, 254, 116, 93, 159, 128, 31, 167, 59, 183, 95, 200, 251, 193, 147, 63},
    {63, 200, 167, 93, 147, 95, 31, 116, 193, 183, 128, 254, 251, 59, 159, 235},
    {197, 202, 178, 159, 220, 51, 83, 1, 86, 75, 149, 55, 179, 84, 171, 178},
};

static bool encode(uint8_t *bases, int length) {
    static const char LETTERS[] = "ACGT";
    bool any_unknown = false;
    for (int i = 0; i < length; i++) {
        const char *letter = memchr(LETTERS, bases[i] & ~0x20, 4);
        bases[i] = letter ? letter - LETTERS : UNKNOWN_BASE;
        any_unknown |= bases[i] == UNKNOWN_BASE;
    }
    return any_unknown;
}

static void mark_syncmers(const uint8_t *codes, int length, uint8_t *ranks, uint64_t *syncmers) {
    for (int i = 0; i + RANKED_LENGTH <= length; i++) {
        ranks[i] = 0;
        for (int pair = 0; pair < 4; pair++)
            ranks[i] += RANK_WEIGHTS[pair][(codes[i + pair] * 4 + codes[i + pair + 1]) & 15];
    }
    memset(syncmers, 0, (length + 63) / 64 * sizeof *syncmers);
    for (int i = 0; i + SYNCMER_LENGTH <= length; i++) {
        int rim = min_int(min_int(ranks[i], ranks[i + 1]), min_int(ranks[i + 3], ranks[i + 4]));
        syncmers[i / 64] |= (uint64_t)(ranks[i + 2] < rim) << i % 64;
    }
}

static int fill_row(const band *band, int row, uint8_t *insertions) {
    const uint8_t *above = band->costs[row - 1], *target = band->target + row - 1 - band->origin;
    uint8_t *costs = band->costs[row];
    int base = band->query[row - 1], deletion = UNREACHABLE, least = UNREACHABLE;
    for (int lane = 0; lane < band->width; lane++) {
        int insertion = min_int(above[lane + 1] + GAP_OPEN_COST, insertions[lane + 1]);
        insertions[lane] = min_int(insertion + INSERTED_BASE_COST, UNREACHABLE);
        int step = above[lane] + (base == target[lane] ? 0 : substitution_cost(base));
        costs[lane] = min_int(min_int(step, insertions[lane]), deletion);
        deletion = min_int(deletion, costs[lane] + GAP_OPEN_COST) + DELETED_BASE_COST;
        least = min_int(least, costs[lane]);
    }
    costs[band->width] = UNREACHABLE;
    return least;
}

static void fill_band(band *band) {
    uint8_t insertions[BAND_STRIDE];
    memset(insertions, UNREACHABLE, sizeof insertions);
    for (int row = 1; row <= band->rows; row++)
        if (!note_row(band, row, fill_row(band, row, insertions))) break;
}

const kernel_set plain_kernels = {"plain", encode, mark_syncmers, fill_band};
