/* Polymerase slips in tandem repeats, so a gap is likelier the more copies of a unit it lies in. */
#include "region.h"

enum {
    MAX_UNIT = 8,
    PLAIN_REPEATS = 3, /* or fewer give the same rate as none */
};

static int copies_from(const uint8_t *bases, int length, int start, int unit) {
    return 1 + common_prefix(bases + start, bases + start + unit, length - start - unit) / unit;
}

/* Copies, on both sides of `start`, of the shortest unit that is repeated from there on. */
static int repeats_at(const uint8_t *bases, int length, int start) {
    int unit = 1, ahead = 1;
    for (int tried = 1; tried <= MAX_UNIT && start + 2 * tried <= length && ahead == 1; tried++)
        if ((ahead = copies_from(bases, length, start, tried)) > 1) unit = tried;
    int behind = common_suffix(bases + start, bases + start + unit, start) / unit;
    return lesser(ahead + behind, MAX_REPEATS);
}

/* Of each word's bits, those that start `least` set bits in a row. `next` is the word after. */
static uint64_t run_starts(uint64_t word, uint64_t next, int least) {
    unsigned __int128 bits = (unsigned __int128)next << 64 | word;
    int covered = 1;
    for (; 2 * covered <= least; covered *= 2) bits &= bits >> covered;
    return bits & bits >> (least - covered);
}

void fill_gap_rates(const context *cx, const uint8_t *bases, int length, float *rates) {
    for (int i = 0; i < length; i++) rates[i] = cx->slippage[1];
    rates[length - 1] = cx->slippage[0];
    if (cx->settings.pcr_free) return;
    for (int unit = 1; unit <= MAX_UNIT && (PLAIN_REPEATS + 1) * unit <= length; unit++) {
        /* Bit i says that base i differs from the one a unit on. */
        uint64_t breaks[MARK_WORDS + 1], starts[MARK_WORDS];
        int compared = length - unit, done = 0;
        breaks[compared / 64] = 0;
        cx->kernels->mark_doubtful(bases, bases + unit, bases, 0, compared, breaks);
        breaks[compared / 64] |= ~0ull << compared % 64, breaks[compared / 64 + 1] = ~0ull;
        for (int word = 0; word * 64 < compared; word++)
            starts[word] = run_starts(~breaks[word], ~breaks[word + 1], PLAIN_REPEATS * unit);
        FOR_MARKS(start, starts, compared) {
            int end = start + (PLAIN_REPEATS + 1) * unit - 1;
            for (done = greater(done, greater(start, 1)); done <= end; done++)
                rates[done - 1] = cx->slippage[repeats_at(bases, length, done)];
        }
    }
}
