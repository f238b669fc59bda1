/* The stream: a window slides along each stretch of reads, and every ADVANCE bases, all that no
 * later read can change is called and written.
 *
 *   origin      dropped reads   regions done   piled   frontier (the next read)         end
 *     |---------------|--------------|-----------|--------|-------------------------------|
 *
 * The window's arrays are reached through pointers that are indexed by position. */
#include <stdlib.h>

#include "activity.h"
#include "output.h"

enum {
    WINDOW = 1 << 15,
    ADVANCE = 2048,
    /* Bases before a stretch's first read, and after its last, that any stage looks at. */
    FRINGE = 1024,
    /* How far the slowest stage lags behind the frontier, and how far a read may reach past it. */
    BEHIND = 4096, AHEAD = ADVANCE + MAX_READ_SPAN + 2 * FRINGE,
    /* A deletion that was called this far before the task's own places may reach into them. */
    WARM_UP = MAX_REGION + 2 * REGION_PADDING,
    NEAR_TARGET = MAX_RESTORED + 2 * REGION_PADDING,
    /* Aligned bases on a contig that show a wrong reference, if this share of them differ. */
    JUDGED_BASES = 500, WRONG_PERCENT = 40,
};

typedef struct {
    uint8_t reference[WINDOW + SLACK];
    activity_site activity[WINDOW];
    float chances[WINDOW];
    confidence_site confidence[WINDOW];
    uint32_t quality_sums[WINDOW];
} window;

struct caller {
    model model;
    int64_t row, last_place;
    const target_row *target; /* the first that is not far behind */
    start_group group;
    read_store store;
    activity activity;
    pile pile;
    int piled; /* reads of the store */
    region region;
    output output;
    bool in_stretch;
    int64_t origin, decoded, next_advance;
    int64_t reach; /* the furthest end of a read */
    window window;
};

caller *caller_new(const call_settings *settings) {
    caller *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    model_init(&c->model, settings);
    activity_init(&c->activity);
    c->target = target_after(&c->model, settings->own_start - 2 * CALL_MARGIN);
    c->region.model = c->output.model = &c->model;
    c->output.open_block = &c->output.first_block;
    return c;
}

void caller_free(caller *c) {
    if (!c) return;
    group_clear(&c->group);
    store_free(&c->store);
    region_free(&c->region);
    free(c->output.text);
    free(c->output.lines.items);
    free(c);
}

static void shift_array(void *array, size_t item_bytes, int64_t dropped, int64_t kept) {
    memmove(array, (char *)array + dropped * item_bytes, kept * item_bytes);
    memset((char *)array + kept * item_bytes, 0, dropped * item_bytes);
}

/* Forgets the window's first positions, and keeps the rest of those that were in use. */
static void shift_window(caller *c, int64_t dropped) {
    window *w = &c->window;
    int64_t kept = c->decoded - c->origin - dropped;
    shift_array(w->reference, sizeof *w->reference, dropped, kept);
    shift_array(w->activity, sizeof *w->activity, dropped, kept);
    shift_array(w->chances, sizeof *w->chances, dropped, kept);
    if (!c->model.settings.gvcf) return;
    shift_array(w->confidence, sizeof *w->confidence, dropped, kept);
    shift_array(w->quality_sums, sizeof *w->quality_sums, dropped, kept);
}

static void set_origin(caller *c, int64_t origin) {
    window *w = &c->window;
    c->origin = origin;
    c->model.reference = w->reference - origin;
    c->activity.sites = w->activity - origin, c->activity.chances = w->chances - origin;
    c->pile.sites = w->confidence - origin, c->pile.quality_sums = w->quality_sums - origin;
}

/* Makes the window ready for the reads that start before the next advance. */
static void look_ahead(caller *c, int64_t frontier) {
    if (frontier + AHEAD > c->origin + WINDOW) {
        shift_window(c, frontier - BEHIND - c->origin);
        set_origin(c, frontier - BEHIND);
    }
    decode_reference(&c->model, c->model.contig, (span){c->decoded, frontier + AHEAD},
                     c->window.reference + (c->decoded - c->origin));
    c->decoded = frontier + AHEAD, c->next_advance = frontier + ADVANCE;
}

static void cover(caller *c, const pile *p, int64_t end) {
    if (c->model.settings.gvcf && end > 0)
        cover_with_pile(&c->output, p, place_of(c->model.contig, end));
}

/* Between a region's variants, confidence comes from its reads as they were realigned. */
static void write_region(caller *c) {
    region *r = &c->region;
    pile realigned = {0};
    if (c->model.settings.gvcf && r->active.end - r->active.start > 1) {
        realigned = pile_over(&r->arena, r->padded);
        FOR_EACH(e, r->evidence) pile_add(&realigned, &c->model, &e->read);
        pile_settle(&realigned, r->active.end);
    }
    cover(c, &c->pile, r->active.start);
    FOR_EACH(each, r->calls) {
        cover(c, &realigned, each->position);
        write_call(&c->output, each);
    }
    cover(c, &realigned, r->active.end);
}

static void call_regions(caller *c, int64_t limit) {
    const call_settings *settings = &c->model.settings;
    span active, wanted = {settings->own_start - WARM_UP, settings->own_end};
    int64_t origin = place_of(c->model.contig, 0);
    for (const target_row *target;
         (target = next_region(&c->activity, &c->model, limit, &active));) {
        if (!overlap((span){origin + active.start, origin + active.end}, wanted)) continue;
        call_region(&c->region, &c->store, active, target->ploidy);
        if (c->region.calls.count) write_region(c);
    }
    cover(c, &c->pile, limit);
}

/* Piles the reads whose mates have all come. Returns the position before which the pile is whole.
 */
static int64_t pile_reads(caller *c, int64_t frontier) {
    const short_read *reads = c->store.reads.items;
    for (; c->piled < c->store.reads.count && reads[c->piled].awaited_mate < frontier; c->piled++)
        if (!reads[c->piled].has_distant_mate) pile_add(&c->pile, &c->model, &reads[c->piled]);
    if (c->piled < c->store.reads.count) frontier = reads[c->piled].mapped.start;
    pile_settle(&c->pile, frontier - MAX_RESTORED);
    return c->pile.settled;
}

static void check_reference(const activity *a) {
    if (a->compared >= JUDGED_BASES && 100 * a->mismatches > WRONG_PERCENT * a->compared)
        fail(CALL_WRONG_REFERENCE);
}

/* All reads that start before `frontier` are in. */
static void advance(caller *c, int64_t frontier) {
    check_reference(&c->activity);
    activity_score(&c->activity, &c->model, frontier);
    int64_t final = c->model.settings.gvcf ? pile_reads(c, frontier) : frontier - MAX_RESTORED;
    call_regions(c, final - MAX_REGION - REGION_PADDING);
    int done = store_find(&c->store, c->activity.divided - REGION_PADDING - c->store.longest_span);
    store_drop(&c->store, done);
    c->piled -= done;
}

static void end_stretch(caller *c) {
    if (!c->in_stretch) return;
    advance(c, c->reach + FRINGE);
    store_drop(&c->store, c->store.reads.count);
    shift_window(c, c->decoded - c->origin);
    c->in_stretch = false;
}

static void start_stretch(caller *c, const bam_record *first) {
    if (first->contig != c->model.contig) c->activity.compared = c->activity.mismatches = 0;
    c->model.contig = first->contig;
    c->model.contig_length = c->model.settings.contigs[first->contig].length;
    c->in_stretch = true, c->piled = 0, c->reach = first->position;
    set_origin(c, c->decoded = first->position - FRINGE);
    int64_t start = first->position - MAX_RESTORED;
    activity_restart(&c->activity, c->pile.settled = start);
    if (c->model.settings.gvcf)
        cover_without_reads(&c->output, place_of(first->contig, greater(start, 0)));
    look_ahead(c, first->position);
}

static void add_group(caller *c) {
    if (!c->group.count) return;
    const bam_record *first = c->group.records[0].record;
    if (first->contig != c->model.contig || first->position > c->reach + FRINGE) end_stretch(c);
    if (!c->in_stretch) {
        start_stretch(c, first);
    } else if (first->position >= c->next_advance) {
        advance(c, first->position);
        look_ahead(c, first->position);
    }
    for (int i = 0; i < c->group.count; i++) {
        mapped_read read = store_unpack(&c->store, &c->model, c->group.records[i].record);
        c->reach = greater(c->reach, read.path.span.end + read.clipped[1]);
        activity_add(&c->activity, &c->model, &read);
        store_add(&c->store, &c->model, c->group.records[i], read);
    }
    group_clear(&c->group);
}

/* Whether a read could bear on what this task writes. */
static bool is_near(caller *c, const bam_record *r, int64_t place) {
    const call_settings *s = &c->model.settings;
    if (place < s->own_start - CALL_MARGIN || place >= s->own_end + CALL_MARGIN) return false;
    if (c->target && c->target->end <= place - NEAR_TARGET)
        c->target = target_after(&c->model, place - NEAR_TARGET);
    if (!c->target || c->target->start <= place) return c->target;
    return c->target->start < place + r->length + bam_reference_span(r) + NEAR_TARGET;
}

static void add_record(caller *c, const bam_record *r) {
    int64_t place = r->contig < 0 ? INT64_MAX : place_of(r->contig, greater(r->position, 0));
    if (place < c->last_place) fail(CALL_UNSORTED);
    c->last_place = place;
    if (!is_usable(&c->model, r) || !is_near(c, r, place)) return;
    if (place != c->group.place) add_group(c);
    c->group.place = place;
    group_add(&c->group, r);
}

call_status caller_add(caller *c, const uint8_t *records, const int64_t *offsets, int64_t count) {
    jmp_buf failure;
    on_failure = &failure;
    call_status status = setjmp(failure);
    if (status) return status;
    for (c->row = 0; c->row < count; c->row++)
        add_record(c, (const bam_record *)(records + offsets[c->row]));
    group_copy_records(&c->group);
    return CALL_DONE;
}

call_status caller_finish(caller *c) {
    jmp_buf failure;
    on_failure = &failure;
    call_status status = setjmp(failure);
    if (status) return status;
    add_group(c);
    end_stretch(c);
    if (c->model.settings.gvcf) cover_without_reads(&c->output, c->model.settings.own_end);
    return CALL_DONE;
}

int64_t caller_failed_row(const caller *c) { return c->row; }
int caller_contig(const caller *c) { return c->model.contig; }
variant_counts caller_counts(const caller *c) { return c->output.counts; }

call_lines caller_take_lines(caller *c, size_t least_bytes) {
    if (c->output.text_size < least_bytes) return (call_lines){0};
    call_lines taken = {c->output.text, c->output.lines.items, c->output.lines.count};
    c->output.text_size = c->output.lines.count = 0;
    return taken;
}

const reference_block *caller_edge_block(const caller *c, int side) {
    const output *out = &c->output;
    bool first_leads = out->open_block != &out->first_block || !out->has_lines;
    const reference_block *b = side ? out->open_block : &out->first_block;
    bool is_that_side = b != &out->first_block || first_leads == !side;
    return is_that_side && b->end > b->start ? b : NULL;
}
