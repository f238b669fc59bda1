/* Taking each position off the pile, once all its reads are in. */
#include "odds.h"
#include "pile.h"
#include "special.h"

enum {
    CALLABLE_DEPTH = 10, /* of both samples */
    /* An allele in more than this share of the normal's reads, with this sum of qualities, is
     * taken to be inherited. */
    GERMLINE_PERCENT = 30, GERMLINE_QUALITY = 100,
    SNP_DEPTH = 11, /* of a sample, for a SNP to tell of contamination */
    GAP_PERCENT = 1, /* of the reads; with more, a position says nothing of orientation */
    KEPT_BITS = 6, /* of a large count, so that deep piles have few distinct rows */
};

#define ACTIVE_ODDS (2 * LN_10)
#define MITOCHONDRIAL_ACTIVE_ODDS 0.0
/* SNPs between these frequencies tell of contamination, and an indel above the first is common. */
#define LEAST_COMMON 0.01f
#define MOST_COMMON 0.2f

typedef struct {
    int allele, count;
    int64_t quality;
} leader;

/* The allele with the highest sum of qualities. */
static leader leader_at(const pile *p, int64_t at, int sample) {
    int counts[PILE_ALLELES] = {0}, best = 0;
    int64_t sums[PILE_ALLELES] = {0};
    FOR_DIFFERENCES(d, p, at)
        if (d->sample == sample && d->quality)
            counts[d->allele] += d->copies, sums[d->allele] += (int64_t)d->copies * d->quality;
    for (int a = 1; a < PILE_ALLELES; a++) best = sums[a] > sums[best] ? a : best;
    return (leader){best, counts[best], sums[best]};
}

/* No base adds more than its quality, and each costs at least its share of the pile. */
static bool may_reach(leader best, int depth, double least) {
    int cost = 31 - __builtin_clz(depth / best.count);
    double of_counts = LN_2 * ((double)cost * best.count + 31 - __builtin_clz(depth));
    return best.quality * (LN_10 / 10) - of_counts >= least;
}

static bool beats_errors(const pile *p, int64_t at, leader best) {
    double least = p->options->is_mitochondrion ? MITOCHONDRIAL_ACTIVE_ODDS : ACTIVE_ODDS;
    int depth = greater(p->depths[TUMOUR], best.count);
    if (!best.count || !may_reach(best, depth, least)) return false;
    pile_odds odds = odds_of_counts(depth - best.count, best.count);
    double sum = odds.of_counts, of_quality[256] = {0};
    FOR_DIFFERENCES(d, p, at) {
        if (d->sample != TUMOUR || d->allele != best.allele || !d->quality) continue;
        double *each = &of_quality[d->quality];
        if (!*each) *each = odds_of_base(odds, probability_of(d->quality));
        sum += d->copies * *each;
    }
    return sum >= least;
}

static bool is_inherited(const pile *p, int64_t at, int allele) {
    if (p->options->has_normal) {
        leader best = leader_at(p, at, NORMAL);
        return best.allele == allele && best.quality > GERMLINE_QUALITY &&
               100ll * best.count > (int64_t)GERMLINE_PERCENT * p->depths[NORMAL];
    }
    return allele == INDEL_ALLELE &&
           covers(&p->options->population, p->context->contig, at, LEAST_COMMON);
}

static bool is_active(const pile *p, int64_t at) {
    leader best = leader_at(p, at, TUMOUR);
    return beats_errors(p, at, best) && !is_inherited(p, at, best.allele) &&
           !covers(&p->options->panel, p->context->contig, at, -1);
}

static int spare_bits(int count) { return greater(32 - __builtin_clz(count) - KEPT_BITS, 0); }

static void add_orientation(pile *p, int64_t change, int depth, int changed, int f1r2, int count) {
    *PUSH(NULL, p->found->orientations) = (orientation_row){
        change << 48 | (int64_t)depth << 32 | (int64_t)changed << 16 | f1r2, count,
    };
}

static void count_orientation(pile *p, int64_t at) {
    int depth = p->depths[TUMOUR] - p->sites[at].poor_bases, gaps = 0;
    if (depth <= 0 || 2 * p->placed[TUMOUR] < p->depths[TUMOUR]) return;
    int counts[4][2] = {0}, best = 0;
    FOR_DIFFERENCES(d, p, at) {
        if (d->sample != TUMOUR) continue;
        gaps += d->is_gap * d->copies;
        if (d->is_good && is_known(d->base)) counts[rank_of(d->base)][d->is_f2r1] += d->copies;
    }
    if (gaps > depth / (100 / GAP_PERCENT)) return;
    for (int b = 1; b < 4; b++)
        if (counts[b][0] + counts[b][1] > counts[best][0] + counts[best][1]) best = b;
    const uint8_t *reference = p->context->reference + at;
    int changed = counts[best][0] + counts[best][1];
    int change = change_at(reference, changed ? 1 << best : *reference);
    if (change == NO_CHANGE) return;
    int f1r2 = counts[best][change & 1];
    if (changed < 2) {
        p->plain_counts[lesser(depth, DEEPEST_PLAIN)][change / 2][f1r2]++;
        return;
    }
    int excess = greater(spare_bits(changed), spare_bits(depth) + KEPT_BITS - 15);
    depth >>= excess, changed >>= excess, f1r2 >>= excess;
    if (depth > DEEPEST_PLAIN) depth &= -(1 << spare_bits(depth));
    add_orientation(p, change / 2, depth, changed, f1r2, 1);
}

static void count_snp(pile *p, const resource_entry *snp) {
    int64_t at = snp->position;
    if (!is_known(snp->kind) || snp->frequency <= LEAST_COMMON || snp->frequency >= MOST_COMMON)
        return;
    if (greater(p->placed[TUMOUR], p->placed[NORMAL]) < SNP_DEPTH) return;
    snp_row *row = PUSH(NULL, p->found->snps);
    *row = (snp_row){locus_of(p->context->contig, at), snp->frequency, snp->kind,
                     {{p->placed[TUMOUR]}, {p->placed[NORMAL]}}};
    FOR_DIFFERENCES(d, p, at) {
        if (!d->is_placed || !d->base) continue;
        row->counts[d->sample][0] -= d->copies;
        if (is_known(d->base)) row->counts[d->sample][d->base == snp->kind ? 1 : 2] += d->copies;
    }
}

static void step_to(pile *p, int64_t at) {
    for (int s = 0; s < MAX_SAMPLES; s++) {
        p->depths[s] += p->sites[at].depth_changes[s];
        p->placed[s] += p->sites[at].placed_changes[s];
    }
}

static void score_target(pile *p, activity *activity, span positions) {
    const context *cx = p->context;
    entry_range known = entries_from(&p->options->population, cx->contig, positions.start);
    for (int64_t at = positions.start; at < positions.end; at++) {
        step_to(p, at);
        int depth = p->depths[TUMOUR] + p->depths[NORMAL];
        if (!depth) continue;
        bool active = p->sites[at].last_difference && is_active(p, at);
        if (active) activity_mark(activity, cx, at);
        if (!is_own(cx, locus_of(cx->contig, at))) continue;
        p->found->callable_bases += active || depth >= CALLABLE_DEPTH;
        if (p->counts_orientations) count_orientation(p, at);
        while (known.next != known.end && known.next->position < at) known.next++;
        if (is_at(known, at)) count_snp(p, known.next);
    }
}

/* Keeps the differences that have yet to be scored. */
static void drop_differences(pile *p, int64_t frontier) {
    int kept = 0;
    FOR_EACH(d, p->differences)
        if (d->position >= frontier) p->sites[d->position].last_difference = 0;
    FOR_EACH(d, p->differences) {
        if (d->position < frontier) continue;
        d->earlier = p->sites[d->position].last_difference;
        p->differences.items[kept++] = *d;
        p->sites[d->position].last_difference = kept;
    }
    p->differences.count = kept;
}

void pile_score(pile *p, activity *activity, int64_t frontier) {
    int64_t origin = locus_of(p->context->contig, 0), at = activity->scored;
    while (at < frontier) {
        const target_row *target = target_after(p->context, origin + greater(at, 0));
        int64_t start = target ? lesser(target->start - origin, frontier) : frontier;
        for (; at < start; at++) step_to(p, at);
        if (at == frontier) break;
        int64_t end = lesser(target->end - origin, frontier);
        score_target(p, activity, (span){at, end});
        at = end;
    }
    drop_differences(p, activity->scored = at);
}

void pile_finish(pile *p) {
    for (int change = 0; change < CHANGES; change++) {
        bool is_changed = change >> 6 != (change & 3);
        for (int f1r2 = 0; f1r2 < 2; f1r2++)
            for (int depth = 1; depth <= DEEPEST_PLAIN; depth++) {
                int count = p->plain_counts[depth][change][f1r2];
                if (count) add_orientation(p, change, depth, is_changed, f1r2, count);
            }
    }
}
