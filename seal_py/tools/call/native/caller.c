#include <stdlib.h>

#include "model.h"
#include "output.h"
#include "phasing.h"

struct caller {
    model model;
    stream *stream;
    genotyper genotyper;
    base_weight weights[2][256];
    pile pile;
    coverage coverage;
    output output;
};

static call_list phased_calls(caller *c, region *r) {
    call_list calls = genotype_region(&c->genotyper, r);
    phase_calls(r, calls);
    return calls;
}

static void write_calls(void *state, region *r) {
    caller *c = state;
    call_list calls = phased_calls(c, r);
    FOR_EACH(each, calls) write_call(&c->output, each);
}

static void cover(caller *c, const pile *p, int64_t end) {
    if (end > 0) cover_with_pile(&c->output, p, locus_of(c->output.context->contig, end));
}

/* Between a region's variants, confidence comes from its reads as they were realigned. */
static void write_calls_and_blocks(void *state, region *r) {
    caller *c = state;
    call_list calls = phased_calls(c, r);
    if (!calls.count) return;
    pile realigned = {0};
    int64_t start = lesser(r->active.start, calls.items->position);
    if (r->active.end - start > 1) {
        realigned = pile_over(&r->arena, r->padded, c->weights);
        FOR_EACH(e, r->evidence) pile_add(&realigned, r->context, &e->read);
        pile_settle(&realigned, r->active.end);
    }
    cover(c, &c->pile, start);
    FOR_EACH(each, calls) {
        cover(c, &realigned, each->position);
        write_call(&c->output, each);
    }
    cover(c, &realigned, r->active.end);
}

static void start_stretch(void *state, int64_t position) {
    caller *c = state;
    c->pile.settled = c->coverage.settled = position;
    if (!c->genotyper.gvcf) return;
    cover_without_reads(&c->output, locus_of(c->output.context->contig, greater(position, 0)));
}

static void add_reads(void *state, const short_read *reads, int count, int64_t position) {
    caller *c = state;
    for (const short_read *read = reads; read < reads + count; read++) {
        if (read->has_distant_mate) continue;
        coverage_add(&c->coverage, read);
        if (c->genotyper.gvcf) pile_add(&c->pile, c->output.context, read);
    }
    coverage_settle(&c->coverage, c->output.context, position);
    if (c->genotyper.gvcf) pile_settle(&c->pile, position);
}

static void note_poorly_mapped(void *state, const bam_record *r) {
    caller *c = state;
    int left_out = BAM_UNMAPPED | BAM_SECONDARY | BAM_QC_FAIL;
    if (!c->output.context->settings.is_amplicon) left_out |= BAM_DUPLICATE;
    if (r->mapq < c->model.least_mapq && !(r->flag & left_out) && r->contig >= 0)
        coverage_add_poor(&c->coverage, c->output.context, r);
}

static void write_blocks(void *state, int64_t position) {
    caller *c = state;
    cover(c, &c->pile, position);
}

static void write_last_blocks(void *state) {
    caller *c = state;
    cover_without_reads(&c->output, c->output.context->settings.own_end);
}

static void configure(caller *c, bool gvcf) {
    model *m = &c->model;
    fill_base_weights(c->weights);
    *m = germline_model(c->weights);
    m->state = c, m->call_region = write_calls;
    m->start_stretch = start_stretch, m->add_reads = add_reads, m->leave_out = note_poorly_mapped;
    if (!gvcf) return;
    m->call_region = write_calls_and_blocks, m->pass = write_blocks, m->finish = write_last_blocks;
}

static bool add_tracks(caller *c) {
    if (!stream_add_track(c->stream, &c->coverage.steps, sizeof *c->coverage.steps)) return false;
    if (!c->genotyper.gvcf) return true;
    c->pile.weights = c->weights;
    return stream_add_track(c->stream, &c->pile.sites, sizeof *c->pile.sites) &&
           stream_add_track(c->stream, &c->pile.quality_sums, sizeof *c->pile.quality_sums);
}

caller *caller_new(const call_settings *settings, const germline_options *options) {
    caller *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    configure(c, c->genotyper.gvcf = options->gvcf);
    c->stream = stream_new(settings, &c->model);
    if (!c->stream || !add_tracks(c)) {
        caller_free(c);
        return NULL;
    }
    c->output = (output){stream_context(c->stream), *options, .open_block = &c->output.first_block};
    return c;
}

void caller_free(caller *c) {
    if (!c) return;
    stream_free(c->stream);
    lines_free(&c->output.lines);
    lines_free(&c->output.edits);
    coverage_free(&c->coverage);
    free(c->output.first_block.depths);
    free(c->output.later_block.depths);
    free(c);
}

stream *caller_stream(caller *c) { return c->stream; }
vcf_lines *caller_lines(caller *c) { return &c->output.lines; }
vcf_lines *caller_edits(caller *c) { return &c->output.edits; }

int caller_coverage(const caller *c, coverage_kind kind, const interval **found) {
    *found = c->coverage.found[kind].items;
    return c->coverage.found[kind].count;
}

variant_counts caller_counts(const caller *c) {
    variant_counts counts = c->output.counts;
    counts.mixed_sites = c->genotyper.mixed_sites;
    return counts;
}

const reference_block *caller_edge_block(const caller *c, int side) {
    const output *out = &c->output;
    bool first_leads = out->open_block != &out->first_block || !out->has_lines;
    const reference_block *b = side ? out->open_block : &out->first_block;
    bool is_that_side = b != &out->first_block || first_leads == !side;
    return is_that_side && b->end > b->start ? b : NULL;
}
