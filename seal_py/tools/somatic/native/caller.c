#include <stdlib.h>

#include "candidates.h"
#include "chains.h"
#include "pile.h"

enum {
    LEAST_MAPQ = 20, LEAST_LENGTH = 30,
    UNMERGED_READS = 64,
    ASSEMBLED_DEPTH = 20000, /* of both samples; an allele at 0.1% still has ten reads in it */
    COUNTED_DEPTH = 1000,
    MERGED_RECORDS = 128, /* of a sample at a time, which the L1 cache holds */
};

/* In log10: the least odds of a branch of the graph. */
#define BRANCH_ODDS 1.0
#define MITOCHONDRIAL_BRANCH_ODDS -4.0
/* Those let every error through, and at 5,000x they would crowd out the haplotypes that matter. */
#define MITOCHONDRIAL_BRANCH_SHARE 0.004f

struct somatic {
    model model;
    stream *stream;
    somatic_options options;
    pile pile;
    chain_judge chains;
    findings found;
};

static void start_stretch(void *state, int64_t position) {
    pile_restart(&((somatic *)state)->pile);
}

static void pile_read(void *state, activity *a, mapped_read *read, const sampled_record *sampled) {
    pile_add(&((somatic *)state)->pile, a, read, sampled);
}

static void score_pile(void *state, activity *a, int64_t frontier) {
    pile_score(&((somatic *)state)->pile, a, frontier);
}

static void weaken_errors(void *state, graph *g) {
    weaken_error_chains(g, &((somatic *)state)->chains);
}

static void call_region(void *state, region *r) {
    somatic *c = state;
    find_candidates(r, &c->options, &c->found);
}

static void finish(void *state) { pile_finish(&((somatic *)state)->pile); }

somatic *somatic_new(const call_settings *settings, const somatic_options *options) {
    somatic *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    c->options = *options;
    c->chains.least_odds =
        LN_10 * (options->is_mitochondrion ? MITOCHONDRIAL_BRANCH_ODDS : BRANCH_ODDS);
    c->model = (model){
        .sample_count = 1 + options->has_normal, .least_mapq = LEAST_MAPQ,
        .least_length = LEAST_LENGTH, .weighs_fragments = true, .joins_snps = true,
        .unmerged_reads = UNMERGED_READS, .active_evidence = -1, .pile_read = pile_read,
        .score_pile = score_pile, .assembled_depth = ASSEMBLED_DEPTH, .least_branch_reads = 1,
        .least_branch_share = options->is_mitochondrion ? MITOCHONDRIAL_BRANCH_SHARE : 0,
        .joins_forked_ends = options->is_mitochondrion,
        .counted_depth = COUNTED_DEPTH, .weaken_errors = weaken_errors, .state = c,
        .call_region = call_region, .start_stretch = start_stretch, .finish = finish,
    };
    c->stream = stream_new(settings, &c->model);
    if (c->stream && pile_init(&c->pile, c->stream, &c->options, &c->found)) return c;
    somatic_free(c);
    return NULL;
}

void somatic_free(somatic *c) {
    if (!c) return;
    stream_free(c->stream);
    pile_free(&c->pile);
    lines_free(&c->found.lines);
    free(c->found.alleles.items), free(c->found.snps.items), free(c->found.orientations.items);
    free(c);
}

/* Where the batch's next records sort, and how many it took. Those without a contig come last. */
static int fill_orders(const sample_batch *batch, uint64_t orders[MERGED_RECORDS]) {
    int count = lesser(batch->count - batch->used, MERGED_RECORDS);
    for (int i = 0; i < count; i++) {
        const bam_record *r = (const void *)(batch->records + batch->offsets[batch->used + i]);
        orders[i] = (uint64_t)(uint32_t)r->contig << 32 | greater(r->position, 0);
    }
    return count;
}

/* The orders are read first, so that no comparison waits for a record to reach the cache. */
static call_status add_merged(somatic *c, sample_batch *batches, int *failed) {
    sample_batch *tumour = &batches[TUMOUR], *normal = &batches[NORMAL];
    uint64_t ours[MERGED_RECORDS], theirs[MERGED_RECORDS];
    int64_t offsets[2 * MERGED_RECORDS];
    int64_t apart = (intptr_t)normal->records - (intptr_t)tumour->records;
    uint8_t samples[2 * MERGED_RECORDS];
    int of_tumour = fill_orders(tumour, ours), of_normal = fill_orders(normal, theirs);
    int count = 0, t = 0, n = 0;
    while (t < of_tumour && n < of_normal) {
        bool is_normal = theirs[n] < ours[t];
        int64_t either[] = {tumour->offsets[tumour->used + t],
                            normal->offsets[normal->used + n] + apart};
        offsets[count] = either[is_normal], samples[count++] = is_normal;
        t += !is_normal, n += is_normal;
    }
    tumour->used += t, normal->used += n;
    call_status status = stream_add(c->stream, tumour->records, offsets, samples, count);
    while (status && count > stream_failed_row(c->stream))
        batches[*failed = samples[--count]].used--;
    return status;
}

static call_status add_alone(somatic *c, sample_batch *batch, int sample) {
    uint8_t samples[MERGED_RECORDS];
    int count = lesser(batch->count - batch->used, MERGED_RECORDS);
    memset(samples, sample, count);
    call_status status =
        stream_add(c->stream, batch->records, batch->offsets + batch->used, samples, count);
    batch->used += status ? stream_failed_row(c->stream) : count;
    return status;
}

static bool has_records(const sample_batch *batch) { return batch->used < batch->count; }

call_status somatic_add(somatic *c, sample_batch batches[MAX_SAMPLES], int *failed) {
    call_status status = CALL_DONE;
    if (has_records(&batches[TUMOUR]) && has_records(&batches[NORMAL])) {
        while (!status && has_records(&batches[TUMOUR]) && has_records(&batches[NORMAL]))
            status = add_merged(c, batches, failed);
        return status;
    }
    int sample = *failed = has_records(&batches[NORMAL]);
    while (!status && has_records(&batches[sample]))
        status = add_alone(c, &batches[sample], sample);
    return status;
}

stream *somatic_stream(somatic *c) { return c->stream; }
findings *somatic_findings(somatic *c) { return &c->found; }
