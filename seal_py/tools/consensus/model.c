/* fgbio's model of one strand's reads.
 *
 * A read's base is wrong by its quality, or by an error in PCR. The likeliest base is called, and
 * its chance of being wrong is joined with that of damage before the UMI was attached.
 *
 * Evidence is the log of how much likelier a read makes its own base than any other. It is summed
 * in whole numbers, so ties are exact, and neither the reads' order nor the CPU has any effect. */
#include <math.h>

#include "tools/consensus/consensus.h"

/* fgbio's defaults, as qualities. */
enum { BEFORE_UMI_QUALITY = 45, AFTER_UMI_QUALITY = 40 };
/* fgbio ignores the lesser of two chances of error if their logs are this far apart. */
enum { NEGLIGIBLE_LOG_RATIO = 6 };
/* Units of evidence in a natural log's one. */
enum { UNIT = 1 << 16, COUNT_BITS = 16 };
/* With this lead over every other base, only damage is left to doubt. */
enum { SURE_LEAD = UNIT * 35 / 2 };
/* A base that is further behind adds nothing to the doubt. */
enum { MOST_LEAD = 32 * UNIT, FINE_STEPS = 1024 };

static uint64_t VOTES[64];
static uint8_t LONE_QUALITIES[64];
/* Floats, so that the last bits of the platform's `exp` and `pow` are rounded away. */
static float COARSE_ODDS[MOST_LEAD / FINE_STEPS], FINE_ODDS[FINE_STEPS];
static float MOST_ERROR[BEFORE_UMI_QUALITY + 1], NEGLIGIBLE_RATIO, DAMAGE;

static double chance_of(double quality) { return pow(10, quality / -10); }

/* A second error puts a third of the first ones right. */
static inline double either_error(double a, double b) {
    if (a <= b * NEGLIGIBLE_RATIO || b <= a * NEGLIGIBLE_RATIO) return a > b ? a : b;
    return a + b - a * b * 4 / 3;
}

static inline int quality_of(double error) {
    int quality = BEFORE_UMI_QUALITY;
    while (quality > LEAST_QUALITY && error > MOST_ERROR[quality]) quality--;
    return quality;
}

__attribute__((constructor)) static void fill_tables(void) {
    NEGLIGIBLE_RATIO = exp(-NEGLIGIBLE_LOG_RATIO), DAMAGE = chance_of(BEFORE_UMI_QUALITY);
    for (int quality = 0; quality <= BEFORE_UMI_QUALITY; quality++)
        MOST_ERROR[quality] = chance_of(quality - 0.001); /* fgbio rounds down, but for this. */
    for (int i = 0; i < MOST_LEAD / FINE_STEPS; i++)
        COARSE_ODDS[i] = exp(-1.0 * i * FINE_STEPS / UNIT);
    for (int i = 0; i < FINE_STEPS; i++) FINE_ODDS[i] = exp(-1.0 * i / UNIT);
    LONE_QUALITIES[0] = LEAST_QUALITY;
    for (int quality = LEAST_CALL_QUALITY; quality <= MOST_CALL_QUALITY; quality++) {
        double error = either_error(chance_of(quality), chance_of(AFTER_UMI_QUALITY));
        uint64_t evidence = llround(UNIT * log(3 * (1 - error) / error));
        VOTES[quality - CALL_OFFSET] = evidence << COUNT_BITS | 1;
        LONE_QUALITIES[quality - CALL_OFFSET] = quality_of(error);
    }
}

static bool is_prefix(const source_read *read, const source_read *of) {
    int last = read->op_count - 1;
    if (last < 0) return true;
    if (last >= of->op_count || cigar_kind(read->ops[last]) != cigar_kind(of->ops[last]))
        return false;
    return read->ops[last] <= of->ops[last] && !memcmp(read->ops, of->ops, last * sizeof *of->ops);
}

static bool sorts_before(const source_read *a, const source_read *b) {
    for (int i = 0; i < a->op_count && i < b->op_count; i++)
        if (a->ops[i] != b->ops[i]) return a->ops[i] < b->ops[i];
    return a->op_count < b->op_count;
}

/* A read supports every CIGAR that starts with its own. */
int keep_in_phase(source_read *reads, int count) {
    source_read best = {0};
    int most = 0, kept = 0;
    for (int i = 0; i < count && most < count; i++) {
        if (most && is_prefix(reads + i, &best)) continue;
        int support = 0;
        for (int other = 0; other < count; other++) support += is_prefix(reads + other, reads + i);
        if (support > most || (support == most && sorts_before(reads + i, &best)))
            best = reads[i], most = support;
    }
    if (most == count) return count;
    for (int i = 0; i < count; i++)
        if (is_prefix(reads + i, &best)) reads[kept++] = reads[i];
    return kept;
}

/* The length that `least` of the reads have. */
static int common_length(const source_read *reads, int count, int least) {
    int length = LONGEST_READ + 1;
    for (int reaching = 0; reaching < least;) {
        int next = 0;
        for (int i = 0; i < count; i++)
            if (reads[i].length < length && reads[i].length > next) next = reads[i].length;
        length = next;
        for (int i = 0; i < count; i++) reaching += reads[i].length == length;
    }
    return length;
}

static int doubtful_quality(const uint64_t votes[4], int best) {
    double odds = 0;
    for (int base = 0; base < 4; base++) {
        uint64_t lead = (votes[best] >> COUNT_BITS) - (votes[base] >> COUNT_BITS);
        if (base != best && lead < MOST_LEAD)
            odds += (double)COARSE_ODDS[lead / FINE_STEPS] * FINE_ODDS[lead % FINE_STEPS];
    }
    return quality_of(either_error(odds / (1 + odds), DAMAGE));
}

static inline uint64_t higher(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t lower(uint64_t a, uint64_t b) { return a < b ? a : b; }

static void call_base(strand_call *out, int at, int least) {
    const uint64_t *v = out->votes[at];
    uint64_t left = higher(v[0], v[1]), right = higher(v[2], v[3]), top = higher(left, right);
    uint64_t second = higher(lower(left, right), higher(lower(v[0], v[1]), lower(v[2], v[3])));
    uint64_t lead = (top >> COUNT_BITS) - (second >> COUNT_BITS);
    int best = (v[1] == top) | 2 * (v[2] == top) | 3 * (v[3] == top);
    int depth = (uint16_t)(v[0] + v[1] + v[2] + v[3]);
    out->depths[at] = depth, out->errors[at] = depth - (lead ? (uint16_t)top : 0);
    out->bases[at] = lead && depth >= least ? best : NO_BASE;
    out->qualities[at] = depth < least       ? 0
                         : lead >= SURE_LEAD ? BEFORE_UMI_QUALITY
                         : lead              ? doubtful_quality(v, best)
                                             : LEAST_QUALITY;
}

/* As in fgbio, a lone read is doubted only for the likelier of PCR and damage. */
static void call_lone_read(const source_read *read, strand_call *out) {
    for (int at = 0; at < read->length; at++) {
        uint8_t call = read->calls[at];
        out->bases[at] = call ? call % 4 : NO_BASE, out->qualities[at] = LONE_QUALITIES[call / 4];
        out->depths[at] = call != 0, out->errors[at] = 0;
    }
}

void call_strand(const source_read *reads, int count, int least, strand_call *out) {
    int length = out->length = count < least ? 0 : common_length(reads, count, least);
    if (!length) return;
    memset(out->votes, 0, length * sizeof *out->votes);
    for (const source_read *read = reads; read < reads + count; read++) {
        const uint8_t *calls = read->calls;
        for (int at = 0, end = read->length < length ? read->length : length; at < end; at++)
            out->votes[at][calls[at] % 4] += VOTES[calls[at] / 4];
    }
    if (count == 1) call_lone_read(reads, out);
    else for (int at = 0; at < length; at++) call_base(out, at, least);
}
