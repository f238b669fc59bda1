#include <stdlib.h>

#include "model.h"
#include "output.h"

struct caller {
    model model;
    stream *stream;
    genotyper genotyper;
    base_weight weights[2][256];
    pile pile;
    output output;
};

static void write_calls(void *state, region *r) {
    caller *c = state;
    call_list calls = genotype_region(&c->genotyper, r);
    FOR_EACH(each, calls) write_call(&c->output, each);
}

static void cover(caller *c, const pile *p, int64_t end) {
    if (end > 0) cover_with_pile(&c->output, p, locus_of(c->output.context->contig, end));
}

/* Between a region's variants, confidence comes from its reads as they were realigned. */
static void write_calls_and_blocks(void *state, region *r) {
    caller *c = state;
    call_list calls = genotype_region(&c->genotyper, r);
    if (!calls.count) return;
    pile realigned = {0};
    if (r->active.end - r->active.start > 1) {
        realigned = pile_over(&r->arena, r->padded, c->weights);
        FOR_EACH(e, r->evidence) pile_add(&realigned, r->context, &e->read);
        pile_settle(&realigned, r->active.end);
    }
    cover(c, &c->pile, r->active.start);
    FOR_EACH(each, calls) {
        cover(c, &realigned, each->position);
        write_call(&c->output, each);
    }
    cover(c, &realigned, r->active.end);
}

static void start_pile(void *state, int64_t position) {
    caller *c = state;
    c->pile.settled = position;
    cover_without_reads(&c->output, locus_of(c->output.context->contig, greater(position, 0)));
}

static void pile_reads(void *state, const short_read *reads, int count, int64_t position) {
    caller *c = state;
    for (const short_read *read = reads; read < reads + count; read++)
        if (!read->has_distant_mate) pile_add(&c->pile, c->output.context, read);
    pile_settle(&c->pile, position);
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
    if (!gvcf) return;
    m->call_region = write_calls_and_blocks, m->start_stretch = start_pile;
    m->add_reads = pile_reads, m->pass = write_blocks, m->finish = write_last_blocks;
}

static bool add_pile_tracks(caller *c) {
    c->pile.weights = c->weights;
    return stream_add_track(c->stream, &c->pile.sites, sizeof *c->pile.sites) &&
           stream_add_track(c->stream, &c->pile.quality_sums, sizeof *c->pile.quality_sums);
}

caller *caller_new(const call_settings *settings, const germline_options *options) {
    caller *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    configure(c, c->genotyper.gvcf = options->gvcf);
    c->stream = stream_new(settings, &c->model);
    if (!c->stream || (options->gvcf && !add_pile_tracks(c))) {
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
    free(c->output.first_block.depths);
    free(c->output.later_block.depths);
    free(c);
}

stream *caller_stream(caller *c) { return c->stream; }
vcf_lines *caller_lines(caller *c) { return &c->output.lines; }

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
