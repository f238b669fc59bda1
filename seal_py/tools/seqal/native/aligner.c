/* Drives templates through the stages a group at a time, so that the index's cache misses for all
 * of a group overlap. Nothing passes from one template to the next. */
#include <stdlib.h>

#include "search.h"

enum { GROUP = 8 }; /* templates: more are no quicker */

typedef struct {
    search search;
    query queries[GROUP][2];
} workspace;

static void prefetch_text(const read_batch *reads, int64_t row) {
    read_fields fields = reads->fields[row];
    prefetch(reads->fields + row + 2 * GROUP);
    for (int at = 0; at < fields.length + CACHE_LINE; at += CACHE_LINE)
        prefetch(reads->text + fields.bases + at), prefetch(reads->text + fields.qualities + at);
}

/* Errors and repeats spoil some seeds, and three more look-ups are far cheaper than a search. */
static void add_second_seeds(const alignment_task *task, query **q, query **end, burst *lines) {
    query *doubtful[2 * GROUP];
    int count = 0;
    for (; q < end; q++) doubtful[count] = *q, count += (*q)->single_count < PLAIN_SUPPORT;
    for (int i = 0; i < count; i++) probe_second_seeds(doubtful[i], task->table, lines);
    prefetch_burst(lines);
    for (int i = 0; i < count; i++) finish_probes(task->genome, doubtful[i], lines);
}

/* Looks up the first seeds of a group, and asks memory for their places. */
static void prepare_group(const alignment_task *task, workspace *work, int64_t first) {
    int count = min_int64(task->template_count - first, GROUP);
    query *reads[2 * GROUP], **end = reads;
    burst *lines = &work->search.lines;
    for (int i = 0; i < count; i++)
        for (int mate = 0; mate < task->read_count; mate++) {
            int64_t later = first + i + GROUP;
            if (later < task->template_count) prefetch_text(task->reads + mate, later);
            encode_query(*end++ = &work->queries[i][mate], task->kernels, task->reads + mate,
                         first + i);
        }
    /* In turns, as a CPU is slow to load what several recent stores wrote. */
    for (query **q = reads; q < end; q++) find_seeds(*q, task->kernels);
    for (query **q = reads; q < end; q++) probe_first_seeds(*q, task->table, lines);
    prefetch_burst(lines);
    for (query **q = reads; q < end; q++) finish_probes(task->genome, *q, lines);
    if (!task->inserts.diverged) add_second_seeds(task, reads, end, lines);
    /* A read with few seeds of its own is nearly always sought beside its mate. */
    for (int i = 0; i < 2 * count && task->read_count == 2; i++)
        if ((reads[i]->single_count < PLAIN_SUPPORT) & (reads[i ^ 1]->unique_count > 0))
            want_mate(&work->search, reads[i ^ 1], reads[i ^ 1]->unique[0]);
    prefetch_burst(lines);
}

static void align_template(search *s, query *reads) {
    s->reads[0] = reads, s->reads[1] = reads + 1;
    s->read_count = reads[1].name_length ? 2 : 1;
    start_search(s);
    find_placement(s);
    choose_primaries(s);
    if (!s->plain) split_reads(s);
    for (int mate = 0; mate < s->read_count && s->hit_count > s->read_count; mate++)
        add_alt_piece(s, mate);
    for (int mate = 0; mate < s->read_count; mate++)
        for (int i = 0; i < s->piece_counts[mate]; i++) list_other_places(s, s->pieces[mate] + i);
}

int64_t align_on_any_cpu(const alignment_task *task, int64_t first, output *out) {
    workspace *work = calloc(1, sizeof *work);
    if (!work) return -1;
    search *s = &work->search;
    s->genome = task->genome, s->table = task->table, s->kernels = task->kernels;
    s->inserts = task->inserts, s->options = task->options;
    int read_group_length = strlen(task->read_group);

    int64_t next = first;
    for (; next < task->template_count; next++) {
        int in_group = (next - first) % GROUP;
        if (!in_group) prepare_group(task, work, next);
        if (task->evidence) s->evidence = task->evidence + next * task->read_count;
        align_template(s, work->queries[in_group]);
        if (out->count + 2 * MAX_PIECES > out->max_count ||
            out->size + most_record_bytes(s, read_group_length) > out->capacity)
            break;
        write_records(s, task->read_group, read_group_length, out);
    }
    free(work);
    return next;
}
