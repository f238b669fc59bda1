/* How well each haplotype explains each read: HaplotypeCaller's pair-HMM, but only on the band
 * around the diagonal that fits best, and only once for haplotypes that are the same there. */
#include "region.h"

enum {
    LEAST_READ_LENGTH = 10,
    /* With more mismatches where it was mapped, a read is looked for all along the haplotype. */
    FITTING_MISMATCHES = 3,
    SEED_LENGTH = 8,
    NEAR_BLOCK = 16, /* bases from a read within which it may lie on a haplotype's block */
    RECENT_READS = 4, /* that a read is compared with, as most around a SNP are equal */
    BATCH_READS = 64, /* that are weighed at a time */
    /* A region with more reads times haplotypes is sampled, to about this depth. */
    MAX_LIKELIHOODS = 1 << 23, SAMPLED_DEPTH = 2000,
    /* A read up to this long may have one error of Q40, and others two. That leaves out a few
     * percent of good reads, so it is not done where depths are meant to be counted by. */
    ONE_ERROR_LENGTH = 50,
};

/* A read may be misplaced, so no haplotype is less likely for it than this share of the best. */
#define MISPLACED 3.1622776601683795e-5
#define SHARED_GAP_RATE 0.01f

typedef struct {
    int diagonal, mismatches;
    int pair; /* whose likelihood is this one's too */
} placement;

/* A read that has been placed on every haplotype. */
typedef struct {
    const alignment *path;
    const placement *placements;
    int first_pair, end_pair;
    const float *gap_rates;
} placed_read;

typedef struct {
    region *region;
    const uint8_t **padded; /* each haplotype's bases, between zeros */
    LIST(hmm_pair) pairs;
    placed_read recent[RECENT_READS];
    int placed;
} weigher;

static void pad_haplotypes(weigher *w, int padding) {
    region *r = w->region;
    w->padded = TAKE(&r->arena, const uint8_t *, r->haplotypes.count);
    for (int h = 0; h < r->haplotypes.count; h++) {
        const alignment *path = &r->haplotypes.items[h].path;
        uint8_t *zeros = TAKE_ZEROS(&r->arena, uint8_t, path->length + 2 * padding);
        w->padded[h] = memcpy(zeros + padding, path->bases, path->length);
    }
}

static void try_diagonal(const weigher *w, const alignment *read, int h, int64_t diagonal,
                         placement *best) {
    int length = w->region->haplotypes.items[h].path.length;
    diagonal = greater(-read->length, lesser(diagonal, length));
    if (diagonal == best->diagonal) return;
    int mismatches = w->region->context->kernels->count_mismatches(
        read->bases, w->padded[h] + diagonal, read->length);
    if (mismatches < best->mismatches) best->diagonal = diagonal, best->mismatches = mismatches;
}

static void try_seed(const weigher *w, const alignment *read, int h, int offset, placement *best) {
    const uint8_t *bases = w->padded[h], *seed = read->bases + offset;
    const kernel_set *kernels = w->region->context->kernels;
    int starts = w->region->haplotypes.items[h].path.length - SEED_LENGTH + 1;
    for (int at = 0; (at = kernels->find_seed(bases, at, starts, seed)) < starts; at++)
        try_diagonal(w, read, h, at - offset, best);
}

static placement place(const weigher *w, const alignment *read, int h) {
    const alignment *path = &w->region->haplotypes.items[h].path;
    placement best = {INT32_MIN, INT32_MAX};
    span near = widened(read->span, NEAR_BLOCK);
    FOR_BLOCKS(theirs, path) {
        if (block_span(theirs).end <= near.start && theirs.number < path->gap_count) continue;
        if (theirs.position >= near.end && best.diagonal != INT32_MIN) break;
        FOR_BLOCKS(ours, read)
            try_diagonal(w, read, h, theirs.index - theirs.position + ours.position - ours.index,
                         &best);
    }
    if (best.mismatches > FITTING_MISMATCHES) try_seed(w, read, h, 0, &best);
    if (best.mismatches > FITTING_MISMATCHES)
        try_seed(w, read, h, read->length - SEED_LENGTH, &best);
    return best;
}

static const float *errors_of(region *r, const short_read *read) {
    float *errors = TAKE(&r->scratch, float, read->path.length);
    const float *by_quality = r->context->doubted_errors;
    const uint8_t *qualities = read->qualities, mapq = read->mapq;
    for (int i = 0, length = read->path.length; i < length; i++)
        errors[i] = by_quality[qualities[i] < mapq ? qualities[i] : mapq];
    return errors;
}

/* A slip in PCR is in both mates, so each gets half the say against one, as with a wrong base. */
static const float *shared_gap_rates(region *r, const short_read *read, const float *alone) {
    if (!r->context->model->weighs_fragments || !read->shared[1]) return alone;
    float *rates = TAKE(&r->scratch, float, read->path.length);
    memcpy(rates, alone, read->path.length * sizeof *rates);
    alignment shared = read->path;
    clip(&shared, (span){read->shared[0], read->shared[1]});
    for (int i = shared.bases - read->path.bases, end = i + shared.length; i < end; i++)
        rates[i] = rates[i] > SHARED_GAP_RATE ? rates[i] : SHARED_GAP_RATE;
    return rates;
}

static bool is_equal(const alignment *a, const alignment *b) {
    return a->span.start == b->span.start && a->length == b->length && !a->gap_count &&
           !b->gap_count && common_prefix(a->bases, b->bases, a->length) == a->length;
}

static void repeat_pairs(weigher *w, const placed_read *equal, const short_read *read,
                         placement *placements) {
    region *r = w->region;
    for (int h = 0; h < r->haplotypes.count; h++) {
        placements[h] = equal->placements[h];
        placements[h].pair += w->pairs.count - equal->first_pair;
    }
    const float *errors = errors_of(r, read);
    const float *gap_rates = shared_gap_rates(r, read, equal->gap_rates);
    for (int i = equal->first_pair; i < equal->end_pair; i++) {
        hmm_pair pair = w->pairs.items[i];
        pair.errors = errors, pair.gap_rates = gap_rates;
        *PUSH(&r->scratch, w->pairs) = pair;
    }
}

static void add_pairs(weigher *w, const short_read *read, placement *placements) {
    for (int i = 0; i < lesser(w->placed, RECENT_READS); i++)
        if (is_equal(w->recent[i].path, &read->path))
            return repeat_pairs(w, &w->recent[i], read, placements);
    region *r = w->region;
    float *gap_rates = TAKE(&r->scratch, float, read->path.length);
    fill_gap_rates(r->context, read->path.bases, read->path.length, gap_rates);
    hmm_pair pair = {read->path.bases, errors_of(r, read), shared_gap_rates(r, read, gap_rates),
                     .length = read->path.length};
    int first = w->pairs.count, width = pair.length + 2 * HMM_REACH;
    int mismatches[MAX_HAPLOTYPES]; /* of each of this read's pairs */
    for (int h = 0; h < r->haplotypes.count; h++) {
        placement *p = &placements[h];
        *p = place(w, &read->path, h);
        pair.haplotype = w->padded[h] + p->diagonal - HMM_REACH;
        for (p->pair = first; p->pair < w->pairs.count; p->pair++)
            if (mismatches[p->pair - first] == p->mismatches &&
                common_prefix(w->pairs.items[p->pair].haplotype, pair.haplotype, width) == width)
                break;
        if (p->pair < w->pairs.count) continue;
        mismatches[p->pair - first] = p->mismatches;
        *PUSH(&r->scratch, w->pairs) = pair;
    }
    w->recent[w->placed++ % RECENT_READS] =
        (placed_read){&read->path, placements, first, w->pairs.count, gap_rates};
}

/* Among haplotypes that a read can't tell apart, it goes to the reference, or the simplest. */
static int simplicity(const haplotype *h) { return h->is_reference - 2 * h->path.gap_count; }

static int best_haplotype(const region *r, const double *shares) {
    int best = 0;
    while (shares[best] < 1) best++;
    for (int h = 0; h < r->haplotypes.count; h++)
        if (shares[h] * INFORMATIVE_RATIO > 1 &&
            simplicity(&r->haplotypes.items[h]) > simplicity(&r->haplotypes.items[best]))
            best = h;
    return best;
}

/* False if no haplotype explains the read. */
static bool conclude(const weigher *w, const placement *placements, evidence *e) {
    region *r = w->region;
    double *shares = e->likelihoods = TAKE(&r->arena, double, r->haplotypes.count), most = 0;
    for (int h = 0; h < r->haplotypes.count; h++) {
        double sum = w->pairs.items[placements[h].pair].likelihood;
        shares[h] = sum / r->haplotypes.items[h].path.length;
        if (shares[h] > most) most = shares[h];
    }
    bool is_short = e->read.path.length <= ONE_ERROR_LENGTH && !r->is_deep;
    if (most < HMM_SCALE * (is_short ? 1e-4 : 1e-8)) return false;
    for (int h = 0; h < r->haplotypes.count; h++)
        shares[h] = shares[h] < most * MISPLACED ? MISPLACED : shares[h] / most;
    e->best = best_haplotype(r, shares);
    e->diagonal = placements[e->best].diagonal, e->mismatches = placements[e->best].mismatches;
    return true;
}

static void thin_reads(region *r) {
    FOR_EACH(read, r->reads) clip_read(read, r->padded);
    const int *depths = depths_of(r);
    int count = 0;
    double carried = 0;
    for (int i = 0; i < r->reads.count; i++) {
        sampled_copies sampled = sample_read(r, depths, i, SAMPLED_DEPTH);
        if (!sampled.copies) continue;
        short_read *kept = &r->reads.items[count++];
        *kept = r->reads.items[i];
        kept->copies = carried += sampled.copies * sampled.weight;
        carried -= kept->copies;
    }
    r->reads.count = count;
}

/* Returns the length of the longest. */
static int choose_evidence(region *r) {
    int distant = 0, longest = 0;
    r->evidence.items = TAKE(&r->arena, evidence, r->reads.count);
    FOR_EACH(read, r->reads) {
        clip_read(read, r->padded);
        if (read->path.length < LEAST_READ_LENGTH) continue;
        longest = greater(longest, read->path.length);
        if (read->has_distant_mate) r->reads.items[distant++] = *read;
        else r->evidence.items[r->evidence.count++].read = *read;
    }
    r->reads.count = distant;
    return longest;
}

/* Those that a haplotype explains become the next of `evidence`. */
static void weigh_batch(weigher w, evidence *batch, int count) {
    region *r = w.region;
    int haplotypes = r->haplotypes.count;
    arena_reset(&r->scratch);
    placement *placements = TAKE(&r->scratch, placement, count * haplotypes);
    for (int i = 0; i < count; i++) add_pairs(&w, &batch[i].read, placements + i * haplotypes);
    r->context->kernels->pair_hmm(w.pairs.items, w.pairs.count);
    for (int i = 0; i < count; i++)
        if (conclude(&w, placements + i * haplotypes, &batch[i]))
            r->evidence.items[r->evidence.count++] = batch[i];
}

static void weigh_evidence(region *r, int longest) {
    weigher w = {r};
    pad_haplotypes(&w, longest + HMM_BAND);
    int count = r->evidence.count;
    r->evidence.count = 0;
    for (int first = 0; first < count; first += BATCH_READS)
        weigh_batch(w, r->evidence.items + first, lesser(count - first, BATCH_READS));
}

void weigh_reads(region *r) {
    if ((int64_t)r->reads.count * r->haplotypes.count > MAX_LIKELIHOODS) thin_reads(r);
    int longest = choose_evidence(r);
    weigh_evidence(r, longest);
    if (r->context->settings.is_amplicon && drop_rivals_of_duplications(r))
        weigh_evidence(r, longest);
}
