/* Base alignment quality (Li, Bioinformatics 27:1157, 2011), with GATK's parameters.
 *
 * A profile HMM aligns the whole read to any part of a window around its place. Forward and
 * backward passes give the chance that each base lies where the CIGAR puts it.
 *
 * Row i holds read base i, and cell k window base k, both from 0. Only cells within `band` of the
 * diagonal exist; each row has an empty cell at either side. Rows are scaled to sum to 1. */
#include <math.h>
#include <stdlib.h>

#include "tools/recab/counting.h"

enum { LEAST_BAND = 7, FLANK = LEAST_BAND / 2, LEAST_BAQ = 4, MAX_CELLS = 1 << 23 };
static const double GAP_EXTENSION = 0.1, GAP_CLOSE = 0.9;
static const double INSERTED_BASE = 0.25, ONE_THIRD = 0.33333333333;

typedef struct { double match, insertion, deletion; } cell;

typedef struct {
    const uint8_t *bases, *qualities, *mask;
    int64_t window; /* in the mask */
    int length, window_length, band;
    double open, go_on; /* the chances of opening a gap, and of the read not ending at a base */
} model;

static int row_size(const model *m) { return 2 * m->band + 3; }
static int first_cell(const model *m, int i) { return i > m->band ? i - m->band : 0; }

static int end_cell(const model *m, int i) {
    return i + m->band < m->window_length ? i + m->band + 1 : m->window_length;
}

/* Row i of a matrix, to be indexed by k. */
static cell *row_of(const model *m, cell *matrix, int i) {
    return matrix + (ptrdiff_t)i * row_size(m) + m->band + 1 - i;
}

static double error_rate(const model *m, int i) {
    return pow(10, -(m->qualities[i] < LEAST_BAQ ? LEAST_BAQ : m->qualities[i]) / 10.0);
}

static double emission(const model *m, int i, int k, double error) {
    int reference = reference_base(m->mask, m->window + k);
    if (!reference || !m->bases[i]) return 1;
    return reference == m->bases[i] ? 1 - error : error * ONE_THIRD;
}

static void rescale(const model *m, cell *row, int i) {
    double sum = 0;
    for (int k = first_cell(m, i); k < end_cell(m, i); k++)
        sum += row[k].match + row[k].insertion + row[k].deletion;
    for (int k = first_cell(m, i); k < end_cell(m, i); k++)
        row[k] = (cell){row[k].match / sum, row[k].insertion / sum, row[k].deletion / sum};
}

static void forward(const model *m, cell *matrix) {
    double stay = (1 - 2 * m->open) * m->go_on, open = m->open * m->go_on;
    for (int i = 0; i < m->length; i++) {
        cell *row = row_of(m, matrix, i);
        double error = error_rate(m, i);
        for (int k = first_cell(m, i); k < end_cell(m, i); k++) {
            double emitted = emission(m, i, k, error);
            if (i == 0) {
                row[k] = (cell){emitted * (1 - m->open), INSERTED_BASE * m->open, 0};
                continue;
            }
            const cell *above = row_of(m, matrix, i - 1) + k, *diagonal = above - 1;
            row[k].match = emitted * (stay * diagonal->match + GAP_CLOSE * diagonal->deletion +
                                      GAP_CLOSE * m->go_on * diagonal->insertion);
            row[k].insertion =
                INSERTED_BASE * (open * above->match + GAP_EXTENSION * m->go_on * above->insertion);
            row[k].deletion = open * row[k - 1].match + GAP_EXTENSION * row[k - 1].deletion;
        }
        rescale(m, row, i);
    }
}

static void backward(const model *m, cell *matrix) {
    double stay = (1 - 2 * m->open) * m->go_on, open = m->open * m->go_on;
    for (int i = m->length - 1; i >= 0; i--) {
        cell *row = row_of(m, matrix, i);
        bool is_last = i == m->length - 1;
        double error = is_last ? 0 : error_rate(m, i + 1);
        for (int k = end_cell(m, i) - 1; k >= first_cell(m, i); k--) {
            if (is_last) {
                row[k] = (cell){1, 1, 0};
                continue;
            }
            const cell *below = row_of(m, matrix, i + 1) + k;
            double matched = emission(m, i + 1, k + 1, error) * below[1].match;
            double inserted = INSERTED_BASE * below->insertion, deleted = row[k + 1].deletion;
            row[k].match = stay * matched + open * (inserted + deleted);
            row[k].insertion = m->go_on * (GAP_CLOSE * matched + GAP_EXTENSION * inserted);
            row[k].deletion = i == 0 ? 0 : GAP_CLOSE * matched + GAP_EXTENSION * deleted;
        }
        rescale(m, row, i);
    }
}

/* Base i's quality, capped by the chance that it does not match window base `expected`. */
static int capped_quality(const model *m, const cell *f, const cell *b, int i, int expected) {
    double sum = 0, best = 0;
    bool as_expected = false;
    for (int k = first_cell(m, i); k < end_cell(m, i); k++) {
        double matched = f[k].match * b[k].match, inserted = f[k].insertion * b[k].insertion;
        if (matched > best) best = matched, as_expected = k == expected;
        if (inserted > best) best = inserted, as_expected = false;
        sum += matched + inserted;
    }
    if (!as_expected) return LEAST_BAQ;
    double phred = fmax(-4.343 * log(1 - best / sum) + 0.499, LEAST_BAQ);
    return phred < m->qualities[i] ? (int)phred : m->qualities[i];
}

static int flank(const operation *end, bool clipped) {
    return FLANK + (end->kind == CIGAR_INSERTION && !clipped ? end->length : 0);
}

verdict find_uncertain(uint8_t *uncertain, const clipped_read *read, const uint8_t *bases,
                       const uint8_t *qualities, const counter *c, const int64_t contig[2]) {
    const operation *first = read->operations, *last = first + read->count - 1;
    int64_t start = read->start - flank(first, read->clipped_left);
    int64_t end = read->end + flank(last, read->clipped_right);
    if (start < 0) start = 0;
    int64_t band = llabs(end - start - read->length);
    if (band < LEAST_BAND) band = LEAST_BAND;
    int64_t cells = read->length * (2 * band + 3);
    if (end > contig[1] || cells > MAX_CELLS) return FILTERED;

    model m = {bases, qualities, c->mask, contig[0] + start, read->length, end - start, band,
               c->baq_gap_open, 1 - 1.0 / (2 * read->length + 2)};
    cell *f = calloc(2 * cells, sizeof *f), *b = f + cells;
    if (!f) return NO_MEMORY;
    forward(&m, f);
    backward(&m, b);
    int i = 0, k = read->start - start;
    for (const operation *op = first; op <= last; op++) {
        if (op->kind == CIGAR_DELETION) k += op->length;
        else for (int stop = i + op->length; i < stop; i++)
            uncertain[i] = op->kind == CIGAR_MATCH &&
                qualities[i] != capped_quality(&m, row_of(&m, f, i), row_of(&m, b, i), i, k++);
    }
    free(f);
    return USED;
}
