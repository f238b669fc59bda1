/* Drives templates through the stages as a pipeline, so that the index's cache misses for later
 * templates overlap the work on earlier ones. Nothing passes from one template to the next. */
#include <stdlib.h>

#include "search.h"

enum {
    LAG = 2,       /* templates between stages: a microsecond or more, for memory to answer */
    IN_FLIGHT = 8, /* a power of two above 2 * LAG */
};

typedef struct {
    search search;
    query queries[IN_FLIGHT][2];
} workspace;

static void prefetch_bases(const read_batch *reads, int64_t row) {
    read_fields fields = reads->fields[row];
    for (int at = 0; at < fields.length + 64; at += 64) prefetch(reads->text + fields.bases + at);
}

/* Takes one read of each of two later templates a step on. The mates take turns, with other work
 * between them, as memory can't be asked for all their lines at once. */
static void look_ahead(const alignment_task *task, workspace *work, int64_t first, int64_t next,
                       int mate) {
    if (mate == task->read_count) return;
    int64_t probed = next + LAG, fresh = next + 2 * LAG;
    if (probed >= first && probed < task->template_count) {
        query *q = &work->queries[probed % IN_FLIGHT][mate];
        finish_probes(q);
        prefetch_places(task->genome, q);
    }
    if (fresh < task->template_count) {
        query *q = &work->queries[fresh % IN_FLIGHT][mate];
        if (fresh + LAG < task->template_count) prefetch_bases(task->reads + mate, fresh + LAG);
        prepare_query(q, task->kernels, task->reads + mate, fresh);
        probe_first_seeds(q, task->table);
    }
}

static void align_template(search *s, query *reads) {
    s->reads[0] = reads, s->reads[1] = reads + 1;
    s->read_count = reads[1].name_length ? 2 : 1;
    start_search(s);
    find_placement(s);
    choose_primaries(s);
    if (s->plain) return;
    for (int mate = 0; mate < s->read_count; mate++) add_supplementaries(s, mate);
    if (s->hit_count <= s->read_count) return;
    for (int mate = 0; mate < s->read_count; mate++) {
        add_alt_piece(s, mate);
        for (int i = 0; i < s->piece_counts[mate]; i++) list_other_places(s, s->pieces[mate] + i);
    }
}

int64_t align_on_any_cpu(const alignment_task *task, int64_t first, output *out) {
    workspace *work = calloc(1, sizeof *work);
    if (!work) return -1;
    search *s = &work->search;
    s->genome = task->genome, s->table = task->table, s->kernels = task->kernels;
    s->inserts = task->inserts, s->options = task->options;
    int read_group_length = strlen(task->read_group);

    int64_t next = first - 2 * LAG;
    for (; next < task->template_count; next++) {
        look_ahead(task, work, first, next, 0);
        if (task->evidence && next >= 0) s->evidence = task->evidence + next * task->read_count;
        if (next >= first) align_template(s, work->queries[next % IN_FLIGHT]);
        look_ahead(task, work, first, next, 1);
        if (next < first) continue;
        if (out->count + 2 * MAX_PIECES > out->max_count ||
            out->size + most_record_bytes(s, read_group_length) > out->capacity)
            break;
        write_records(s, task->read_group, read_group_length, out);
    }
    free(work);
    return next;
}
