/* The stream: a window slides along each stretch of reads, and every ADVANCE bases, all that no
 * later read can change is called and written.
 *
 *   origin      dropped reads   regions done   piled   frontier (the next read)         end
 *     |---------------|--------------|-----------|--------|-------------------------------|
 *
 * The window's arrays, its tracks, are reached through pointers that are indexed by position. */
#include <stdlib.h>

#include "mates.h"
#include "primers.h"
#include "region.h"

enum {
    WINDOW = 1 << 15,
    MAX_TRACKS = 8,
    ADVANCE = 2048,
    ADVANCE_READS = 1 << 14, /* or sooner, so that few of a deep pile's reads are held */
    /* Bases before a stretch's first read, and after its last, that any stage looks at. */
    FRINGE = 1024,
    /* How far the slowest stage lags behind the frontier, and how far a read may reach past it. */
    BEHIND = 4096, AHEAD = ADVANCE + MAX_READ_SPAN + 2 * FRINGE,
    /* A deletion that was called this far before the task's own loci may reach into them. */
    WARM_UP = MAX_REGION + 2 * REGION_PADDING,
    NEAR_TARGET = MAX_RESTORED + 2 * REGION_PADDING,
    /* A batch is larger than the cache. These bytes hold a usual record up to its tags. */
    PREFETCH_RECORDS = 4, PREFETCH_BYTES = 384,
    /* Aligned bases on a contig that show a wrong reference, if this share of them differ. */
    JUDGED_BASES = 500, WRONG_PERCENT = 40,
};

typedef struct {
    char *items;
    void *by_position; /* the address of the pointer */
    size_t item_bytes;
} track;

struct stream {
    context context;
    const model *model;
    int64_t row, last_locus;
    const target_row *target; /* the first that is not far behind */
    start_group group;
    read_store store;
    int final_reads, kept_reads; /* of the store; the second at the last advance */
    activity activity;
    amplicons amplicons;
    region region;
    bool in_stretch;
    int64_t origin, decoded, next_advance;
    int64_t reach; /* the furthest end of a read */
    track tracks[MAX_TRACKS];
    int track_count;
};

bool stream_add_track(stream *s, void *by_position, size_t item_bytes) {
    char *items = s->track_count < MAX_TRACKS ? calloc(WINDOW + SLACK, item_bytes) : NULL;
    if (items) s->tracks[s->track_count++] = (track){items, by_position, item_bytes};
    return items;
}

stream *stream_new(const call_settings *settings, const model *model) {
    stream *s = calloc(1, sizeof *s);
    if (!s) return NULL;
    context_init(&s->context, settings, s->model = model);
    activity_init(&s->activity);
    s->target = target_after(&s->context, settings->own_start - 2 * CALL_MARGIN);
    s->region.context = &s->context, s->region.amplicons = &s->amplicons;
    bool has_tracks = stream_add_track(s, &s->context.reference, 1) &&
                      stream_add_track(s, &s->activity.chances, sizeof(float));
    for (int sample = 0; sample < model->sample_count; sample++)
        has_tracks &= stream_add_track(s, &s->activity.sites[sample], sizeof(activity_site));
    if (ends_yield(&s->context))
        has_tracks &= stream_add_track(s, &s->amplicons.sites, sizeof(spanning_site));
    if (has_tracks) return s;
    stream_free(s);
    return NULL;
}

void stream_free(stream *s) {
    if (!s) return;
    group_free(&s->group);
    store_free(&s->store);
    region_free(&s->region);
    while (s->track_count) free(s->tracks[--s->track_count].items);
    free(s);
}

/* Forgets the window's first positions, and keeps the rest of those that were in use. */
static void shift_window(stream *s, int64_t dropped) {
    int64_t kept = s->decoded - s->origin - dropped;
    for (const track *t = s->tracks; t < s->tracks + s->track_count; t++) {
        memmove(t->items, t->items + dropped * t->item_bytes, kept * t->item_bytes);
        memset(t->items + kept * t->item_bytes, 0, dropped * t->item_bytes);
    }
}

static void set_origin(stream *s, int64_t origin) {
    s->origin = origin;
    for (const track *t = s->tracks; t < s->tracks + s->track_count; t++) {
        char *by_position = t->items - origin * (int64_t)t->item_bytes;
        memcpy(t->by_position, &by_position, sizeof by_position);
    }
}

/* Makes the window ready for the reads that start before the next advance. */
static void look_ahead(stream *s, int64_t frontier) {
    if (frontier + AHEAD > s->origin + WINDOW) {
        shift_window(s, frontier - BEHIND - s->origin);
        set_origin(s, frontier - BEHIND);
    }
    decode_reference(&s->context, s->context.contig, (span){s->decoded, frontier + AHEAD},
                     (uint8_t *)s->context.reference + s->decoded);
    s->decoded = frontier + AHEAD, s->next_advance = frontier + ADVANCE;
}

static void call_regions(stream *s, int64_t limit) {
    const call_settings *settings = &s->context.settings;
    span active, wanted = {settings->own_start - WARM_UP, settings->own_end + MAX_OVERHANG};
    int64_t origin = locus_of(s->context.contig, 0);
    for (const target_row *target;
         (target = next_region(&s->activity, &s->context, limit, &active));) {
        if (!overlap((span){origin + active.start, origin + active.end}, wanted)) continue;
        if (weigh_region(&s->region, &s->store, &s->activity, active, target))
            s->model->call_region(s->model->state, &s->region);
    }
    if (s->model->pass) s->model->pass(s->model->state, limit - REGION_PADDING);
}

/* Finishes the reads that no later one can change. Returns where the first of the others starts. */
static int64_t finish_reads(stream *s, int64_t frontier) {
    short_read *reads = s->store.reads.items;
    int first = s->final_reads, end = first;
    while (end < s->store.reads.count && reads[end].awaited < frontier) end++;
    if (ends_yield(&s->context)) {
        amplicons_settle(&s->amplicons, frontier);
        for (int i = first; i < end; i++) yield_ends(&s->amplicons, &s->activity, &reads[i]);
    }
    if (end < s->store.reads.count) frontier = reads[end].mapped.start;
    if (s->model->add_reads)
        s->model->add_reads(s->model->state, reads + first, end - first, frontier - MAX_RESTORED);
    s->final_reads = end;
    return frontier;
}

static void check_reference(const activity *a) {
    if (a->compared >= JUDGED_BASES && 100 * a->mismatches > WRONG_PERCENT * a->compared)
        fail(CALL_WRONG_REFERENCE);
}

/* All reads that start before `frontier` are in. */
static void advance(stream *s, int64_t frontier) {
    check_reference(&s->activity);
    frontier = finish_reads(s, frontier);
    if (s->model->score_pile) s->model->score_pile(s->model->state, &s->activity, frontier);
    else activity_score(&s->activity, &s->context, frontier);
    call_regions(s, frontier - MAX_RESTORED - MAX_REGION - MAX_OVERHANG - REGION_PADDING);
    int64_t needed = s->activity.divided - MAX_OVERHANG - REGION_PADDING - s->store.longest_span;
    int done = store_find(&s->store, needed);
    store_drop(&s->store, done);
    s->final_reads -= done, s->kept_reads = s->store.reads.count;
}

static void end_stretch(stream *s) {
    if (!s->in_stretch) return;
    advance(s, s->reach + FRINGE);
    store_drop(&s->store, s->store.reads.count);
    shift_window(s, s->decoded - s->origin);
    s->in_stretch = false;
}

static void start_stretch(stream *s, const bam_record *first) {
    if (first->contig != s->context.contig) s->activity.compared = s->activity.mismatches = 0;
    s->context.contig = first->contig;
    s->context.contig_length = s->context.settings.contigs[first->contig].length;
    s->in_stretch = true, s->final_reads = s->kept_reads = 0, s->reach = first->position;
    set_origin(s, s->decoded = first->position - FRINGE);
    int64_t start = first->position - MAX_RESTORED;
    activity_restart(&s->activity, s->amplicons.settled = start);
    if (s->model->start_stretch) s->model->start_stretch(s->model->state, start);
    look_ahead(s, first->position);
}

static void add_read(stream *s, const sampled_record *sampled) {
    const bam_record *r = sampled->record;
    mapped_read mapped;
    store_unpack(&s->store, &s->context, sampled, &mapped);
    s->reach = greater(s->reach, mapped.path.span.end + mapped.clipped[1]);
    if (s->model->pile_read) s->model->pile_read(s->model->state, &s->activity, &mapped, sampled);
    else activity_add(&s->activity, &s->context, &mapped, sampled->sample);
    short_read *read = store_add(&s->store, &s->context, sampled, &mapped);
    if (!read) return;
    if (has_mapped_mate(r) && !read->has_distant_mate) {
        if (s->group.merger) presume_mate(read, r);
        if (read->copies == 1) meet_mate(&s->store, &s->context, read, r);
    }
    if (ends_yield(&s->context)) amplicons_add(&s->amplicons, read, r, &mapped);
}

static void add_group(stream *s) {
    if (!s->group.reads) return;
    const bam_record *first = s->group.records.items[0].record;
    if (first->contig != s->context.contig || first->position > s->reach + FRINGE) end_stretch(s);
    if (!s->in_stretch) {
        start_stretch(s, first);
    } else if (first->position >= s->next_advance ||
               s->store.reads.count > s->kept_reads + ADVANCE_READS) {
        advance(s, first->position);
        look_ahead(s, first->position);
    }
    FOR_EACH(sampled, s->group.records) add_read(s, sampled);
    group_clear(&s->group);
}

/* Whether a read could bear on what this task writes. */
static bool is_near(stream *s, const bam_record *r, int64_t locus) {
    span own = {s->context.settings.own_start, s->context.settings.own_end};
    if (locus < own.start - CALL_MARGIN || locus >= own.end + CALL_MARGIN) return false;
    if (s->target && s->target->end <= locus - NEAR_TARGET)
        s->target = target_after(&s->context, locus - NEAR_TARGET);
    if (!s->target || s->target->start <= locus) return s->target;
    return s->target->start < locus + r->length + bam_reference_span(r) + NEAR_TARGET;
}

static void add_record(stream *s, const bam_record *r, int sample) {
    int64_t locus = r->contig < 0 ? INT64_MAX : locus_of(r->contig, greater(r->position, 0));
    if (locus < s->last_locus) fail(CALL_UNSORTED);
    s->last_locus = locus;
    if (!is_usable(&s->context, r)) {
        if (s->model->leave_out) s->model->leave_out(s->model->state, r);
        return;
    }
    if (!is_near(s, r, locus)) return;
    if (locus != s->group.locus) add_group(s);
    s->group.locus = locus;
    group_add(&s->group, &s->context, r, sample);
}

call_status stream_add(stream *s, const uint8_t *records, const int64_t *offsets,
                       const uint8_t *samples, int64_t count) {
    jmp_buf failure;
    on_failure = &failure;
    call_status status = setjmp(failure);
    if (status) return status;
    for (s->row = 0; s->row < count; s->row++) {
        const uint8_t *ahead = records + offsets[lesser(s->row + PREFETCH_RECORDS, count - 1)];
        for (int at = 0; at < PREFETCH_BYTES; at += 64) __builtin_prefetch(ahead + at);
        add_record(s, (const bam_record *)(records + offsets[s->row]),
                   samples ? samples[s->row] : 0);
    }
    group_copy_records(&s->group);
    return CALL_DONE;
}

call_status stream_finish(stream *s) {
    jmp_buf failure;
    on_failure = &failure;
    call_status status = setjmp(failure);
    if (status) return status;
    add_group(s);
    end_stretch(s);
    if (s->model->finish) s->model->finish(s->model->state);
    return CALL_DONE;
}

int64_t stream_failed_row(const stream *s) { return s->row; }
int stream_contig(const stream *s) { return s->context.contig; }
const context *stream_context(const stream *s) { return &s->context; }
