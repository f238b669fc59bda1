/* The kernels one element at a time: the reference for the vector forms, and their fallback. */
#include "kernels.h"

/* Random bytes, picked so that syncmers are evenly spaced, at one base in five. */
const uint8_t RANK_WEIGHTS[4][16] = {
    {178, 55, 1, 159, 171, 149, 83, 178, 84, 75, 51, 202, 179, 86, 220, 197},
    {235, 254, 116, 93, 159, 128, 31, 167, 59, 183, 95, 200, 251, 193, 147, 63},
    {63, 200, 167, 93, 147, 95, 31, 116, 193, 183, 128, 254, 251, 59, 159, 235},
    {197, 202, 178, 159, 220, 51, 83, 1, 86, 75, 149, 55, 179, 84, 171, 178},
};

const uint8_t BAM_NIBBLES[16] = {1, 2, 4, 8, 15};

static void pack(strand to, int length) {
    memset(to.packed, 0, (length + BASES_PER_WORD - 1) / BASES_PER_WORD * sizeof *to.packed);
    for (int i = 0; i < length; i++)
        to.packed[i / BASES_PER_WORD] |= (uint64_t)(to.codes[i] & 3) << i % BASES_PER_WORD * 2;
}

static bool encode(const uint8_t *letters, int length, strand own, strand other) {
    static const char LETTERS[] = "ACGT";
    bool any_unknown = false;
    for (int i = 0; i < length; i++) {
        const char *letter = memchr(LETTERS, letters[i] & ~0x20, 4);
        own.codes[i] = letter ? letter - LETTERS : UNKNOWN_BASE;
        other.codes[length - 1 - i] = letter ? own.codes[i] ^ 3 : UNKNOWN_BASE;
        any_unknown |= !letter;
    }
    pack(own, length), pack(other, length);
    return any_unknown;
}

static void unpack(const uint64_t *packed, int words, uint8_t *codes) {
    for (int i = 0; i < words * BASES_PER_WORD; i++) codes[i] = base_at(packed, i);
}

static void to_nibbles(const uint8_t *codes, int length, uint8_t *nibbles) {
    for (int i = 0; i < length; i += 2)
        nibbles[i / 2] = BAM_NIBBLES[codes[i] & 15] << 4 | BAM_NIBBLES[codes[i + 1] & 15];
}

static void to_phred(const uint8_t *text, int length, bool reverse, uint8_t *qualities) {
    for (int i = 0; i < length; i++) qualities[i] = text[reverse ? length - 1 - i : i] - '!';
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

static void sieve(const uint8_t *bytes, int count, const uint8_t (*tables)[16], uint8_t *bits,
                  uint64_t *any) {
    memset(any, 0, (count + 63) / 64 * sizeof *any);
    for (int i = 0; i < count; i++) {
        bits[i] = UINT8_MAX;
        for (int n = 0; n < SIEVE_NIBBLES; n++)
            bits[i] &= tables[n][bytes[i + n / 2] >> n % 2 * 4 & 15];
        any[i / 64] |= (uint64_t)(bits[i] != 0) << i % 64;
    }
}

/* `openings` are the last row's costs of ending in an insertion or of starting one. */
static int fill_row(const band *band, int row, int *openings) {
    const uint8_t *above = band->costs[row - 1], *target = band->target + row - 1 - band->origin;
    int base = band->query[row - 1], deletion = UNREACHABLE, least = UNREACHABLE;
    for (int lane = 0; lane < band->width; lane++) {
        int insertion = openings[lane + 1] + INSERTED_BASE_COST;
        int step = above[lane] + (base == target[lane] ? 0 : substitution_cost(base));
        int cost = min_int(min_int(step, insertion), UNREACHABLE);
        openings[lane] = min_int(insertion, cost + GAP_OPEN_COST);
        band->costs[row][lane] = min_int(cost, deletion);
        deletion = min_int(deletion, cost + GAP_OPEN_COST) + DELETED_BASE_COST;
        least = min_int(least, cost);
    }
    return least;
}

static void fill_band(band *band) {
    int openings[MAX_BAND + 1];
    for (int lane = 0; lane < band->width; lane++) {
        int deleted = lane - band->origin, deletion = GAP_OPEN_COST + deleted * DELETED_BASE_COST;
        band->costs[0][lane] = deleted < 0 ? UNREACHABLE : deleted ? deletion : 0;
        openings[lane] = band->costs[0][lane] + GAP_OPEN_COST;
    }
    openings[band->width] = UNREACHABLE;
    for (int row = 1; row <= band->rows; row++)
        if (!note_row(band, row, fill_row(band, row, openings))) break;
}

static void score_lanes(const band *band, uint8_t *scores) {
    for (int lane = 0; lane < band->width; lane++) {
        int score = 0, best = 0;
        for (int row = 0; row < band->rows; row++) {
            bool matches = band->query[row] == band->target[row + lane - band->origin];
            score = matches ? min_int(score + 1, UINT8_MAX) : max_int(score + 1 - MISMATCH_COST, 0);
            best = max_int(best, score);
        }
        scores[lane] = min_int(max_int(best, score + CLIP_COST), UINT8_MAX);
    }
}

const kernel_set plain_kernels = {
    "plain", encode, unpack, to_nibbles, to_phred, mark_syncmers, sieve, fill_band, score_lanes,
};
