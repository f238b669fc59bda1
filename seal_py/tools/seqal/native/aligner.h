/* Aligns reads to an index and writes BAM records. search.h lists the stages. */
#pragma once
#include "doubt.h"
#include "query.h"

enum { MAX_INSERT = 10000 };

typedef struct {
    int median;
    int spread_below, spread_above; /* standard deviations: libraries are skewed */
    int low, high;                  /* a proper pair's sizes; mates are sought up to `high` */
    int divergence;                 /* see penalties.c: that of the usual read */
    bool diverged;                  /* whether reads that fit poorly get a harder search */
} insert_sizes;

/* AlignerOptions in options.py. */
typedef struct {
    bool soft_clip_supplementary, split_as_secondary;
} aligner_options;

typedef struct {
    const genome *genome;
    const seed_table *table;
    const kernel_set *kernels;
    read_batch reads[2];
    int read_count; /* in each template, but a second read with no name is absent */
    int64_t template_count;
    insert_sizes inserts;
    aligner_options options;
    const char *read_group;
    evidence *evidence; /* NULL, or room for that of each read, to fit doubt.h's model to */
} alignment_task;

typedef struct {
    uint8_t *data;
    int64_t *ends; /* of each record */
    int64_t size, capacity, count, max_count;
} output;

/* Appends the records of the templates from `first` on, until they end or `out` is full.
 * Returns the first template that is not done, or -1 if memory runs out. */
int64_t align_on_any_cpu(const alignment_task *task, int64_t first, output *out);
int64_t align_on_vector_cpu(const alignment_task *task, int64_t first, output *out);

static inline int64_t align_templates(const alignment_task *task, int64_t first, output *out) {
    bool plain = task->kernels == &plain_kernels;
    return (plain ? align_on_any_cpu : align_on_vector_cpu)(task, first, out);
}
