/* The kernels of kernels.h, written once over the byte vectors of NEON or AVX2. */
#include "kernels.h"

#if defined(__aarch64__)
#include "vector_neon.h"
#elif defined(__x86_64__)
#include "vector_avx2.h"
#endif

#ifdef VECTOR_NAME

VECTORIZED vector codes_of(vector letters) {
    /* A, C, G and T differ in their low four bits. No other entry has its own index there. */
    static const uint8_t LETTERS[16] = {1, 'A', 0, 'C', 'T', 0, 0, 'G'};
    static const uint8_t CODES[16] = {0, 0, 0, 1, 3, 0, 0, 2};
    vector upper = both(letters, splat(~0x20)), low = both(upper, splat(15));
    return choose(equal(look_up(LETTERS, low), upper), look_up(CODES, low), splat(UNKNOWN_BASE));
}

VECTORIZED bool encode(const uint8_t *letters, int length, strand own, strand other) {
    static const uint8_t COMPLEMENTS[16] = {3, 2, 1, 0, UNKNOWN_BASE};
    if (length < LANES) return plain_kernels.encode(letters, length, own, other);
    vector greatest = splat(0);
    for (int i = 0; i < length; i += LANES) {
        int at = min_int(i, length - LANES); /* The last overlaps the one before. */
        vector here = codes_of(load(letters + at));
        store(own.codes + at, here), greatest = maximum(greatest, here);
        store(other.codes + length - LANES - at, reversed(look_up(COMPLEMENTS, here)));
    }
    for (int i = 0; i < length; i += LANES) {
        store_packed((uint8_t *)own.packed + i / 4, both(load(own.codes + i), splat(3)));
        store_packed((uint8_t *)other.packed + i / 4, both(load(other.codes + i), splat(3)));
    }
    return bits_of(equal(greatest, splat(UNKNOWN_BASE)));
}

VECTORIZED void unpack(const uint64_t *packed, int words, uint8_t *codes) {
    static const uint8_t CODES[16] = {0, 1, 2, 3, 1, [8] = 2, [12] = 3};
    for (int i = 0; i < words * BASES_PER_WORD; i += LANES) {
        uint64_t word = packed[i / BASES_PER_WORD] >> i % BASES_PER_WORD * 2;
        vector bits = both(fourfold(word), splat_four(0xc0300c03));
        store(codes + i, look_up(CODES, add(both(bits, splat(15)), high_nibbles(bits))));
    }
}

VECTORIZED void to_nibbles(const uint8_t *codes, int length, uint8_t *nibbles) {
    for (int i = 0; i < length; i += LANES)
        store_nibbles(nibbles + i / 2, look_up(BAM_NIBBLES, load(codes + i)));
}

VECTORIZED void to_phred(const uint8_t *text, int length, bool reverse, uint8_t *qualities) {
    if (length < LANES) return plain_kernels.to_phred(text, length, reverse, qualities);
    for (int i = 0; i < length; i += LANES) {
        int at = min_int(i, length - LANES), flip = -reverse; /* No branch could guess it. */
        vector here = add(load(text + at), splat(-'!'));
        store(qualities + at + (flip & (length - LANES - 2 * at)),
              choose(splat(flip), reversed(here), here));
    }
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

VECTORIZED void sieve(const uint8_t *bytes, int count, const uint8_t (*tables)[16], uint8_t *bits,
                      uint64_t *any) {
    for (int i = 0; i < count; i += LANES) {
        vector left = splat(UINT8_MAX);
        for (int n = 0; n < SIEVE_NIBBLES; n += 2) {
            vector here = load(bytes + i + n / 2);
            left = both(left, both(look_up(tables[n], both(here, splat(15))),
                                   look_up(tables[n + 1], high_nibbles(here))));
        }
        lane_bits some = ~bits_of(equal(left, splat(0)));
        store(bits + i, left), memcpy((uint8_t *)any + i / 8, &some, sizeof some);
    }
}

/* A band's rows are worked out as merits: UNREACHABLE, plus the lane's number in its vector, less
 * the cost. A deletion then loses the same merit however long it is, so the best one into each
 * lane is a running maximum. This turns costs into merits, and merits into costs. */
VECTORIZED vector converted(vector v) {
    _Static_assert(DELETED_BASE_COST == 1 && UNREACHABLE + LANES - 1 <= UINT8_MAX, "see above");
    return subtract_saturating(add(lane_numbers(), splat(UNREACHABLE)), v);
}

/* One vector of a row: the merits of ending in a deletion, otherwise, and in an insertion. */
typedef struct {
    vector deleted, undeleted, inserted;
} merits;

VECTORIZED vector open_to_insertion(merits m) {
    return maximum(subtract_saturating(m.undeleted, splat(GAP_OPEN_COST)), m.inserted);
}

/* `last` is the last row, and becomes this one. Two deletions with one base between them cost
 * more than one with a mismatch. So this row's deletions need not wait for the last row's, and
 * the CPU works on two rows at once. */
VECTORIZED int fill_row(const band *band, int row, int count, merits *last) {
    static const uint8_t SUBSTITUTIONS[] = {MISMATCH_COST, MISMATCH_COST, MISMATCH_COST,
                                            MISMATCH_COST, UNKNOWN_COST};
    const uint8_t *target = band->target + row - 1 - band->origin;
    int code = band->query[row - 1];
    vector base = splat(code), substitution = splat(SUBSTITUTIONS[code]), none = splat(0);
    vector gapped = open_to_insertion(last[0]), least = none, carried = none;
    for (int i = 0; i < count; i++) {
        vector next = i + 1 < count ? open_to_insertion(last[i + 1]) : none;
        vector shifted = shift_down(gapped, i + 1 < count ? add(next, splat(LANES)) : none);
        vector inserted = subtract_saturating(shifted, splat(INSERTED_BASE_COST + 1));
        vector step = unless(equal(base, load(target + i * LANES)), substitution);
        vector early = maximum(subtract_saturating(last[i].undeleted, step), inserted);
        vector undeleted = maximum(early, subtract_saturating(last[i].deleted, step));
        vector before = i ? maximum(running_maximum(early), carried) : running_maximum(early);
        carried = subtract_saturating(splat_last(before), splat(LANES));
        last[i] = (merits){subtract_saturating(before, splat(GAP_OPEN_COST)), undeleted, inserted};
        store(band->costs[row] + i * LANES, converted(maximum(undeleted, last[i].deleted)));
        least = i ? minimum(least, converted(undeleted)) : converted(undeleted), gapped = next;
    }
    return least_lane(least);
}

VECTORIZED vector first_row(vector lanes, vector origin) {
    vector deleted = subtract_saturating(lanes, origin);
    vector costs = choose(equal(deleted, splat(0)), splat(UNREACHABLE),
                          add(deleted, splat(GAP_OPEN_COST)));
    return unless(equal(lanes, origin), costs);
}

/* Where `count` is a constant, the rows stay in registers. */
VECTORIZED __attribute__((always_inline)) void fill_vectors(band *shared, int count) {
    band band = *shared; /* a copy that the byte stores cannot alias */
    merits last[MAX_BAND / LANES];
    for (int i = 0; i < count; i++) {
        vector costs = first_row(add(lane_numbers(), splat(i * LANES)), splat(band.origin));
        store(band.costs[0] + i * LANES, costs);
        last[i] = (merits){splat(0), converted(costs), splat(0)};
    }
    for (int row = 1; row <= band.rows; row++)
        if (!note_row(&band, row, fill_row(&band, row, count, last))) break;
    *shared = band;
}

VECTORIZED void fill_band(band *band) {
    int count = (band->width + LANES - 1) / LANES;
    if (count <= 1) fill_vectors(band, 1);
    else if (count == 2) fill_vectors(band, 2);
    else fill_vectors(band, count);
}

VECTORIZED vector scored(vector score, vector matches) {
    return subtract_saturating(add_saturating(score, both(matches, splat(1))),
                               unless(matches, splat(MISMATCH_COST - 1)));
}

/* Two vectors at a time, as each row of one waits for the last. */
VECTORIZED void score_lanes(const band *band, uint8_t *scores) {
    for (int lane = 0; lane < band->width; lane += 2 * LANES) {
        const uint8_t *target = band->target + lane - band->origin;
        vector score[2] = {splat(0), splat(0)}, best[2] = {splat(0), splat(0)};
        for (int row = 0; row < band->rows; row++)
            for (int i = 0; i < 2; i++) {
                vector matches = equal(splat(band->query[row]), load(target + row + i * LANES));
                best[i] = maximum(best[i], score[i] = scored(score[i], matches));
            }
        for (int i = 0; i < 2; i++)
            store(scores + lane + i * LANES,
                  maximum(best[i], add_saturating(score[i], splat(CLIP_COST))));
    }
}

const kernel_set *fastest_kernels(void) {
    static const kernel_set vector_kernels = {
        VECTOR_NAME, encode, unpack, to_nibbles, to_phred,
        mark_syncmers, sieve, fill_band, score_lanes,
    };
    return cpu_has_vectors() ? &vector_kernels : &plain_kernels;
}

#else

const kernel_set *fastest_kernels(void) { return &plain_kernels; }

#endif
