#include "activity.h"

enum {
    IGNORED_QUALITY = 10, /* or less */
    DELETION_QUALITY = 30,
    GOOD_CLIP_QUALITY = 29,
    /* Good bases in the mean soft clip that make a position count as many, and the most that do. */
    LEAST_CLIP = 6, MOST_CLIP = 100,
    MIN_REGION = 50,
    /* A long active stretch is cut from its start onwards. So that no cut depends on reads beyond
     * the margin, it starts anew at each multiple of GRID once it is LONG_STRETCH long. */
    GRID = 1024, LONG_STRETCH = 512,
};

#define SMOOTHING_DEVIATION 17.0
#define ACTIVE_CHANCE 0.002f

void activity_init(activity *a) {
    double heights[2 * SMOOTHING_REACH + 1], sum = 0;
    for (int i = 0; i <= 2 * SMOOTHING_REACH; i++) {
        double z = (i - SMOOTHING_REACH) / SMOOTHING_DEVIATION;
        sum += heights[i] = exponential(-z * z / 2);
    }
    for (int i = 0; i <= 2 * SMOOTHING_REACH; i++) a->bell[i] = heights[i] / sum;
}

void activity_restart(activity *a, int64_t position) {
    a->scored = a->divided = a->active_since = a->last_end = position;
    memset(a->depths, 0, sizeof a->depths);
}

static void add_depth(activity_site *sites, span covered, int depth) {
    sites[covered.start].depth_change += depth;
    sites[covered.end].depth_change -= depth;
}

void activity_forget(activity *a, const short_read *read, span positions) {
    if (positions.start < positions.end)
        add_depth(a->sites[read->sample], positions, -read->copies);
}

/* Whether the aligner could not align one of its ends. */
static bool is_clipped(const mapped_read *read, int side) {
    return read->clipped[side] && !read->has_clipped_primer[side];
}

static int good_clipped_bases(const mapped_read *read) {
    int count = 0;
    for (int i = -read->clipped[0]; i < 0; i++) count += read->qualities[i] >= GOOD_CLIP_QUALITY;
    for (int i = 0; i < read->clipped[1]; i++)
        count += read->qualities[read->path.length + i] >= GOOD_CLIP_QUALITY;
    return count;
}

/* A base beside a gap or a soft clip counts as a variant's, whatever it is. */
static void add_block(activity *a, activity_site *sites, const context *cx,
                      const mapped_read *read, block b) {
    span part = common_span(block_span(b), read->insert);
    int length = (int)(part.end - part.start), first = b.index + (int)(part.start - b.position);
    if (length <= 0) return;
    const uint8_t *bases = read->path.bases + first, *qualities = read->qualities + first;
    const uint8_t *reference = cx->reference + part.start;
    uint64_t marks[MARK_WORDS];
    cx->kernels->mark_doubtful(bases, reference, qualities, PLAIN_QUALITY, length, marks);
    bool is_first = b.number == 0, is_last = b.number == read->path.gap_count;
    int left = part.start == b.position && (!is_first || is_clipped(read, 0)) ? 0 : -1;
    int right =
        part.end == block_span(b).end && (!is_last || is_clipped(read, 1)) ? length - 1 : -1;
    if (left >= 0) marks[0] |= 1;
    if (right >= 0) marks[right / 64] |= 1ull << right % 64;
    add_depth(sites, part, read->copies);
    a->compared += length;
    float copies = read->copies;
    FOR_MARKS(i, marks, length) {
        activity_site *site = &sites[part.start + i];
        bool differs = bases[i] != reference[i], is_edge = i == left || i == right;
        if (qualities[i] <= IGNORED_QUALITY) {
            site->evidence -= copies * cx->model->plain_weight;
            continue;
        }
        site->evidence += copies * cx->model->doubtful_weights[differs | is_edge][qualities[i]];
        a->mismatches += differs & (reference[i] != UNKNOWN_BASE);
        if (is_edge && ((i == left && is_first) || (i == right && is_last)))
            site->clipped_reads++, site->clipped_bases += good_clipped_bases(read);
    }
}

void activity_add(activity *a, const context *cx, const mapped_read *read, int sample) {
    activity_site *sites = a->sites[sample];
    float deletion = cx->model->doubtful_weights[1][DELETION_QUALITY] + cx->model->plain_weight;
    FOR_BLOCKS(b, &read->path) add_block(a, sites, cx, read, b);
    for (const gap *g = read->path.gaps; g < read->path.gaps + read->path.gap_count; g++) {
        span deleted = common_span((span){g->position, g->position + g->deleted}, read->insert);
        for (int64_t at = deleted.start; at < deleted.end; at++)
            sites[at].evidence += read->copies * deletion;
    }
}

static bool is_targeted(const context *cx, int64_t position) {
    const target_row *target = target_after(cx, locus_of(cx->contig, position));
    return target && target->start <= locus_of(cx->contig, position);
}

static void smooth(activity *a, int64_t position, float chance) {
    float *restrict chances = a->chances + position - SMOOTHING_REACH;
    for (int i = 0; i <= 2 * SMOOTHING_REACH; i++) chances[i] += chance * a->bell[i];
}

void activity_mark(activity *a, const context *cx, int64_t position) {
    if (!is_targeted(cx, position)) return;
    a->sites[0][position].evidence = cx->model->active_evidence;
    smooth(a, position, 1);
}

static void spread(activity *a, const model *model, int64_t position) {
    const activity_site *site = &a->sites[0][position];
    float evidence[MAX_SAMPLES];
    for (int s = 0; s < model->sample_count; s++) evidence[s] = a->sites[s][position].evidence;
    float chance = model->chance_of_variant(evidence);
    if (site->clipped_bases > LEAST_CLIP * site->clipped_reads)
        chance *= 2 * lesser(site->clipped_bases / site->clipped_reads, MOST_CLIP) + 1;
    smooth(a, position, chance);
}

/* The first sample comes last, so that the others' evidence is whole when the model is asked. */
void activity_score(activity *a, const context *cx, int64_t frontier) {
    const float plain = cx->model->plain_weight;
    for (int s = cx->model->sample_count - 1; s >= 0; s--) {
        const float active = s ? -INFINITY : cx->model->active_evidence;
        activity_site *sites = a->sites[s];
        int depth = a->depths[s];
        for (int64_t at = a->scored; at < frontier; at++) {
            depth += sites[at].depth_change;
            if ((sites[at].evidence += depth * plain) <= active && is_targeted(cx, at))
                spread(a, cx->model, at);
        }
        a->depths[s] = depth;
    }
    a->scored = frontier;
}

/* The lowest local minimum, or else the end. */
static int64_t best_cut(const float *chances, span longest) {
    int64_t last = longest.end - 1;
    float lowest = INFINITY;
    for (int64_t at = last; at >= longest.start + MIN_REGION - 1; at--)
        if (chances[at] < lowest && chances[at] <= chances[at + 1] && chances[at] < chances[at - 1])
            lowest = chances[last = at];
    return last + 1;
}

static int64_t region_end(const activity *a, int64_t start, int64_t target_end) {
    int64_t restart = greater(start + 1, a->active_since + LONG_STRETCH);
    int64_t limit = lesser(target_end, (restart + GRID - 1) / GRID * GRID), end = start;
    while (end < lesser(limit, start + MAX_REGION) && a->chances[end] > ACTIVE_CHANCE) end++;
    return end == start + MAX_REGION && end < limit ? best_cut(a->chances, (span){start, end})
                                                    : end;
}

const target_row *next_region(activity *a, const context *cx, int64_t limit, span *region) {
    int64_t start = greater(a->divided, 0), origin = locus_of(cx->contig, 0);
    const target_row *target = NULL;
    while (start < limit && !target) {
        while (start < limit && a->chances[start] <= ACTIVE_CHANCE) start++;
        target = start < limit ? target_after(cx, origin + start) : NULL;
        if (target && target->start <= origin + start) break;
        start = target ? lesser(target->start - origin, limit) : limit;
        target = NULL;
    }
    if (start > a->divided) a->active_since = a->divided = start;
    if (!target) return NULL;
    a->unclaimed = a->last_end;
    *region = (span){start, a->divided = a->last_end = region_end(a, start, target->end - origin)};
    return target;
}
