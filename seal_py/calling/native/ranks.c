#include "ranks.h"

#include <stdbool.h>

enum {
    EXACT_SIZE = 9, /* samples no larger get the exact test, and others the normal approximation */
    MAX_RANK_SUM = 2 * EXACT_SIZE * 2 * EXACT_SIZE, /* doubled, as a tie's rank may be a half */
};

void samples_add(two_samples *s, int side, int value, int copies) {
    value = lesser(value, MAX_RANKED - 1);
    if (!s->sizes[0] && !s->sizes[1]) s->lowest = value, s->highest = value - 1;
    if (value < s->lowest) {
        memset(s->counts[value], 0, (s->lowest - value) * sizeof *s->counts);
        s->lowest = value;
    } else if (value > s->highest) {
        memset(s->counts[s->highest + 1], 0, (value - s->highest) * sizeof *s->counts);
        s->highest = value;
    }
    s->counts[value][side] += copies, s->sizes[side] += copies;
}

/* By Newton's method on the normal distribution's series, which converges from zero. */
static double normal_quantile(double p) {
    double z = 0;
    for (double step = 1; fabs(step) > 1e-7; z += step) {
        double sum = 0, term = z;
        for (int odd = 3; fabs(term) > 1e-12; odd += 2) sum += term, term *= z * z / odd;
        step = (p - 0.5) * sqrt(2 * M_PI) * exponential(z * z / 2) - sum;
    }
    return z;
}

/* Of all ways to choose so many of the ranks, the share with a lower sum, and half with the same.
 */
static double exact_share(const int *ranks, int count, int chosen, int sum) {
    uint16_t ways[EXACT_SIZE + 1][MAX_RANK_SUM + 1];
    for (int n = 0; n <= chosen; n++) memset(ways[n], 0, (sum + 1) * sizeof **ways);
    ways[0][0] = 1;
    for (int i = 0; i < count; i++)
        for (int n = lesser(i + 1, chosen); n > greater(chosen - (count - i), 0); n--) {
            uint16_t *restrict with = ways[n] + ranks[i], *restrict without = ways[n - 1];
            for (int total = 0; total <= sum - ranks[i]; total++) with[total] += without[total];
        }
    double lower = ways[chosen][sum] / 2.0, all = 1;
    for (int total = 0; total < sum; total++) lower += ways[chosen][total];
    for (int i = 0; i < chosen; i++) all = all * (count - i) / (i + 1);
    return lower / all;
}

double rank_sum_score(const two_samples *s) {
    double others = s->sizes[0], size = s->sizes[1], count = size + others, ties = 0;
    if (!size || !others) return NAN;
    if (s->lowest == s->highest) return 0;
    bool is_exact = size <= EXACT_SIZE && others <= EXACT_SIZE;
    int ranks[2 * EXACT_SIZE], below = 0;
    int64_t sum = 0; /* doubled, as the ranks are */
    for (int value = s->lowest; value <= s->highest; value++) {
        int tied = s->counts[value][0] + s->counts[value][1], rank = 2 * below + tied + 1;
        for (int i = 0; is_exact && i < tied; i++) ranks[below + i] = rank;
        sum += (int64_t)s->counts[value][1] * rank, below += tied;
        ties += (double)tied * tied * tied - tied;
    }
    if (is_exact) return normal_quantile(exact_share(ranks, below, size, sum));
    double excess = (sum - size * (count + 1)) / 2 + (ties ? 0.5 : 0);
    return excess / sqrt(size * others / 12 * (count + 1 - ties / (count * (count - 1))));
}
