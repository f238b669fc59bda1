/* The kernels of kernels.h, written once over the byte vectors of NEON or AVX2. */
#include "kernels.h"

#if defined(__aarch64__)
#include "vector_neon.h"
#elif defined(__x86_64__)
#include "vector_avx2.h"
#endif

#ifdef VECTOR_NAME

VECTORIZED bool encode(uint8_t *bases, int length) {
    /* A, C, G and T differ in their low four bits. No other entry has its own index there. */
    static const uint8_t LETTERS[16] = {1, 'A', 0, 'C', 'T', 0, 0, 'G'};
    static const uint8_t CODES[16] = {0, 0, 0, 1, 3, 0, 0, 2};
    vector all_known = splat(0xff);
    for (int i = 0; i < length; i += LANES) {
        vector upper = both(load(bases + i), splat(~0x20)), low = both(upper, splat(15));
        vector known = equal(look_up(LETTERS, low), upper);
        store(bases + i, choose(known, look_up(CODES, low), splat(UNKNOWN_BASE)));
        all_known = both(all_known, known);
    }
    return !least_lane(all_known);
}

VECTORIZED vector pair_weights(const uint8_t *codes, int pair) {
    vector pairs = add(times_four(load(codes + pair)), load(codes + pair + 1));
    return look_up(RANK_WEIGHTS[pair], both(pairs, splat(15)));
}

VECTORIZED void mark_syncmers(const uint8_t *codes, int length, uint8_t *ranks,
                              uint64_t *syncmers) {
    for (int i = 0; i + RANKED_LENGTH <= length; i += LANES)
        store(ranks + i, add(add(pair_weights(codes + i, 0), pair_weights(codes + i, 1)),
                             add(pair_weights(codes + i, 2), pair_weights(codes + i, 3))));
    for (int i = 0; i + SYNCMER_LENGTH <= length; i += LANES) {
        vector rim = minimum(minimum(load(ranks + i), load(ranks + i + 1)),
                             minimum(load(ranks + i + 3), load(ranks + i + 4)));
        lane_bits bits = ~bits_of(equal(minimum(load(ranks + i + 2), rim), rim));
        memcpy((uint8_t *)syncmers + i / 8, &bits, sizeof bits);
    }
}

/* Moves each cost `count` lanes up within its sixteen, and adds `added` to it. */
#define moved_up(costs, count, added) \
    add_saturating(shift_within_sixteen(costs, count), \
                   choose(equal(minimum(sixteen_lanes(), splat(count)), splat(count)), \
                          splat(added), splat(UNREACHABLE)))

/* Each lane's least cost of ending in a deletion that opens in an earlier lane of this vector.
 * The next row waits for it, so the shifts are grouped to depend on each other little. */
VECTORIZED vector deletions_within(vector costs) {
    _Static_assert(DELETED_BASE_COST == 1, "a deletion's length is added as it is");
#define DELETE(count) moved_up(costs, count, GAP_OPEN_COST + count)
    vector best = minimum(minimum(DELETE(1), DELETE(2)), minimum(DELETE(3), DELETE(4)));
#define LENGTHEN(count) moved_up(best, count, count)
    best = minimum(minimum(best, LENGTHEN(4)), minimum(LENGTHEN(8), LENGTHEN(12)));
#if defined(__x86_64__)
    vector open = minimum(best, add_saturating(costs, splat(GAP_OPEN_COST)));
    vector carried = sixteenth_in_upper_half(open, splat(UNREACHABLE));
    best = minimum(best, add_saturating(carried, add(sixteen_lanes(), splat(1))));
#endif
    return best;
}

/* `above` and `insertions` are the last row's, and become this one's. */
VECTORIZED int fill_row(const band *band, int row, int count, vector *above, vector *insertions) {
    static const uint8_t LENGTHS[32] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11,
                                        12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
                                        23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
    const uint8_t *target = band->target + row - 1 - band->origin;
    int code = band->query[row - 1];
    vector base = splat(code), substitution = splat(substitution_cost(code));
    vector open = splat(GAP_OPEN_COST), none = splat(UNREACHABLE), least = none, carried = none;
    vector gapped = minimum(add_saturating(above[0], open), insertions[0]);
    for (int i = 0; i < count; i++) {
        vector next =
            i + 1 < count ? minimum(add_saturating(above[i + 1], open), insertions[i + 1]) : none;
        insertions[i] = add_saturating(shift_down(gapped, next), splat(INSERTED_BASE_COST));
        vector step = unless(equal(base, load(target + i * LANES)), substitution);
        vector costs = minimum(add_saturating(above[i], step), insertions[i]);
        vector deletions = deletions_within(costs);
        if (i) deletions = minimum(deletions, add_saturating(carried, load(LENGTHS)));
        carried = splat_last(minimum(deletions, add_saturating(costs, open)));
        store(band->costs[row] + i * LANES, above[i] = minimum(costs, deletions));
        least = i ? minimum(least, costs) : costs, gapped = next;
    }
    return least_lane(least);
}

/* Where `count` is a constant, the rows stay in registers. */
VECTORIZED __attribute__((always_inline)) void fill_vectors(band *shared, int count) {
    band band = *shared; /* a copy that the byte stores cannot alias */
    vector above[MAX_BAND / LANES], insertions[MAX_BAND / LANES];
    for (int i = 0; i < count; i++)
        above[i] = load(band.costs[0] + i * LANES), insertions[i] = splat(UNREACHABLE);
    for (int row = 1; row <= band.rows; row++)
        if (!note_row(&band, row, fill_row(&band, row, count, above, insertions))) break;
    *shared = band;
}

VECTORIZED void fill_band(band *band) {
    int count = (band->width + LANES - 1) / LANES;
    if (count <= 1) fill_vectors(band, 1);
    else if (count == 2) fill_vectors(band, 2);
    else fill_vectors(band, count);
}

const kernel_set *fastest_kernels(void) {
    static const kernel_set vector_kernels = {VECTOR_NAME, encode, mark_syncmers, fill_band};
    return cpu_has_vectors() ? &vector_kernels : &plain_kernels;
}

#else

const kernel_set *fastest_kernels(void) { return &plain_kernels; }

#endif
