/* Count observations and errors by covariate, under BaseRecalibrator's rules.
 *
 * A read is laid out as arrays: its bases, the mask's code under each, the table row of each, and
 * its contexts. Vector loops fill those; one scalar loop then adds to two counters for each base.
 * Errors are rare, so they are found eight bases at a time. */
#include <stdlib.h>

#include "tools/recab/counting.h"

enum {
    UNWANTED = BAM_UNMAPPED | BAM_SECONDARY | BAM_DUPLICATE | BAM_QC_FAIL,
    MAPQ_UNAVAILABLE = 255,
    /* Bases at each end of a read that the cycle tables of indels leave out. */
    INDEL_CUSHION = 4,
    DEFAULT_INDEL_QUALITY = 45,
};

INLINE bool is_wanted(const counter *c, const bam_record *r) {
    if (r->flag & UNWANTED || r->mapq == 0 || r->mapq == MAPQ_UNAVAILABLE) return false;
    if (r->contig < 0 || r->position < 0) return false;
    if (c->sample_limit == UINT32_MAX) return true;
    uint64_t name_end; /* After a very short name, this takes in some fixed fields too. */
    memcpy(&name_end, bam_name(r) + r->name_size - sizeof name_end, sizeof name_end);
    name_end *= 0x9e3779b97f4a7c15;
    uint32_t hash = (name_end ^ name_end >> 32) * 0x9e3779b97f4a7c15 >> 32;
    return hash <= c->sample_limit;
}

static bool is_on_target(const counter *c, const bam_record *r, int64_t span) {
    int64_t start = locus_of(r->contig, r->position);
    int64_t next = find_ending_after(c->targets, c->target_count, start);
    return next < c->target_count && c->targets[next].start < start + span;
}

INLINE void unpack_codes(uint8_t *restrict codes, const uint8_t *restrict mask, int64_t at,
                         int count) {
    if (at & 1) *codes++ = reference_code(mask, at++);
    mask += at / 2;
    for (size_t i = 0; i < whole_vectors((count + 1) / 2); i++) {
        codes[2 * i] = mask[i] >> 4;
        codes[2 * i + 1] = mask[i] & 15;
    }
}

static bool any_known(const uint8_t *mask, int64_t at, int count) {
    for (int i = 0; i < count; i++)
        if (reference_code(mask, at + i) >= SITE_KNOWN) return true;
    return false;
}

static void make_known(uint8_t *code) { *code += *code < SITE_KNOWN ? SITE_KNOWN : 0; }

/* The mask's code under each base. An inserted base matches, and is known if one site spans it.
 * A site anywhere in a deletion makes the bases on both sides known. */
static void lay_reference(uint8_t *codes, const clipped_read *read, const uint8_t *bases,
                          const uint8_t *mask, int64_t contig_offset) {
    int64_t at = contig_offset + read->start;
    bool after_known_deletion = false;
    for (const operation *op = read->operations; op < read->operations + read->count; op++) {
        if (op->kind == CIGAR_DELETION) {
            if ((after_known_deletion = any_known(mask, at, op->length))) make_known(codes - 1);
            at += op->length;
            continue;
        }
        if (op->kind == CIGAR_MATCH) {
            unpack_codes(codes, mask, at, op->length);
            at += op->length;
        } else {
            int known = reference_code(mask, at - 1) >= SITE_JOINED ? SITE_KNOWN : 0;
            for (int i = 0; i < op->length; i++) codes[i] = bases[i] + known;
        }
        if (after_known_deletion) make_known(codes);
        after_known_deletion = false;
        codes += op->length;
        bases += op->length;
    }
}

INLINE void compare_bases(uint8_t *restrict rows, uint8_t *restrict mismatches,
                          const uint8_t *restrict bases, const uint8_t *restrict qualities,
                          const uint8_t *restrict codes, int length, uint8_t least_quality) {
    for (size_t i = 0; i < whole_vectors(length); i++) {
        uint8_t base = bases[i], quality = qualities[i], code = codes[i];
        bool skip = (code >= SITE_KNOWN) | (base == 0) | (quality < least_quality) |
                    (quality > MAX_QUALITY);
        rows[i] = skip ? SKIPPED : quality;
        mismatches[i] = (code != base) & (code != (uint8_t)(base + SITE_KNOWN)) &
                        (code != (uint8_t)(base + SITE_JOINED));
    }
    memset(mismatches + length, 0, VECTOR);
}

/* An indel is charged to the base that the machine read just before it. */
static void mark_indels(workspace *w, const clipped_read *read, bool reverse) {
    memset(w->errors[INSERTION], 0, read->length + VECTOR);
    memset(w->errors[DELETION], 0, read->length + VECTOR);
    int i = 0;
    for (const operation *op = read->operations; op < read->operations + read->count; op++) {
        int before = i - 1;
        i += op->kind == CIGAR_DELETION ? 0 : op->length;
        int charged = reverse ? i : before;
        if (op->kind != CIGAR_MATCH && charged >= 0 && charged < read->length)
            w->errors[op->kind == CIGAR_INSERTION ? INSERTION : DELETION][charged] = 1;
    }
}

static bool has_errors(const workspace *w, int length) {
    for (int event = 0; event < EVENTS; event++)
        if (memchr(w->errors[event], 1, length)) return true;
    return false;
}

/* Each run of uncertain bases, with a neighbour on either side, shares its errors evenly. */
static void share_errors(int64_t *shares, const uint8_t *errors, const uint8_t *uncertain,
                         int length) {
    for (int i = 0; i < length; i++) {
        int first = uncertain[i] && i > 0 ? i - 1 : i;
        while (uncertain[i] && i + 1 < length) i++;
        int64_t total = 0, size = i + 1 - first;
        for (int j = first; j <= i; j++) total += errors[j];
        for (int j = first; j <= i; j++) shares[j] = (total * ERROR_UNIT + size / 2) / size;
    }
}

/* Where one read's counts go: `cycles` is at its first base's column, and moves by `step`. */
typedef struct {
    int64_t *contexts, *cycles;
    ptrdiff_t context_stride, cycle_stride, step;
    int length, cushion;
} destination;

INLINE destination destination_of(const counter *c, int event, int table, const bam_record *r,
                                  int length) {
    const event_counts *counts = &c->events[event];
    ptrdiff_t columns = context_columns(counts->context_size), capacity = c->cycle_capacity;
    bool reverse = r->flag & BAM_REVERSE;
    ptrdiff_t cycle_table = 2 * table + is_second_mate(r);
    return (destination){
        counts->contexts + table * columns * QUALITY_ROWS,
        counts->cycles + cycle_table * capacity * QUALITY_ROWS + (reverse ? length - 1 : 0),
        columns, capacity, reverse ? -1 : 1, length, event == MISMATCH ? 0 : INDEL_CUSHION,
    };
}

INLINE void add(destination to, const workspace *w, ptrdiff_t i, int64_t amount) {
    ptrdiff_t row = w->rows[i];
    to.contexts[row * to.context_stride + w->contexts[i]] += amount;
    if (to.cushion == 0 || (i >= to.cushion && i < to.length - to.cushion))
        to.cycles[row * to.cycle_stride + i * to.step] += amount;
}

enum { CYCLE_CELLS = QUALITY_ROWS * DINUCLEOTIDES }; /* of `pending` */

/* `cell` counts from the start of `pending`. */
static __attribute__((noinline, cold)) void add_cell(const counter *c, size_t cell, int amount) {
    size_t capacity = c->cycle_capacity, line = cell / CYCLE_CELLS, mate = line / capacity % 2;
    size_t table = 2 * (line / capacity / 2), row = cell % CYCLE_CELLS / DINUCLEOTIDES;
    const event_counts *counts = &c->events[MISMATCH];
    counts->contexts[table * CYCLE_CELLS + cell % CYCLE_CELLS] += amount;
    int64_t *cycles = counts->cycles + ((2 * table + mate) * QUALITY_ROWS + row) * capacity;
    cycles[line % capacity] += amount;
}

void add_pending(counter *c, int group) {
    size_t size = 2 * (size_t)c->cycle_capacity * CYCLE_CELLS;
    for (size_t first = group * size; first < (group + 1) * size; first += 8) {
        uint64_t word;
        memcpy(&word, c->pending + first, sizeof word);
        for (size_t cell = first; word; cell++, word >>= 8)
            if (word & 255) add_cell(c, cell, word & 255), c->pending[cell] = 0;
    }
}

INLINE void observe_line(const counter *c, uint8_t *line, const uint16_t *cells, ptrdiff_t length,
                         ptrdiff_t step) {
#pragma GCC unroll 8
    for (ptrdiff_t i = 0; i < length; i++, line += step)
        if (__builtin_expect(!++line[cells[i]], 0)) add_cell(c, line + cells[i] - c->pending, 256);
}

/* It spoils the read's contexts. */
INLINE void observe_pending(const counter *c, workspace *w, int group, const bam_record *r,
                            int length) {
    size_t first = (size_t)(2 * group + is_second_mate(r)) * c->cycle_capacity;
    uint8_t *line = c->pending + first * CYCLE_CELLS;
    add_rows(w->contexts, w->rows, length);
    if (r->flag & BAM_REVERSE)
        observe_line(c, line + (length - 1) * CYCLE_CELLS, w->contexts, length, -CYCLE_CELLS);
    else observe_line(c, line, w->contexts, length, CYCLE_CELLS);
}

INLINE void count_errors(const counter *c, workspace *w, int event, int group, const bam_record *r,
                         int length, bool shared) {
    destination errors = destination_of(c, event, 2 * group + 1, r, length);
    if (shared) {
        share_errors(w->shares, w->errors[event], w->uncertain, length);
        for (int i = 0; i < length; i++) add(errors, w, i, w->shares[i]);
        return;
    }
    uint8_t any = 0;
    for (size_t i = 0; i < whole_vectors(length); i++) any |= w->errors[event][i];
    for (int i = 0; any && i < length; i += 8) {
        uint64_t flags;
        memcpy(&flags, w->errors[event] + i, sizeof flags);
        for (; flags; flags &= flags - 1)
            add(errors, w, i + __builtin_ctzll(flags) / 8, ERROR_UNIT);
    }
}

INLINE void count_event(const counter *c, workspace *w, int event, int group, const bam_record *r,
                        int length, bool shared) {
    count_errors(c, w, event, group, r, length, shared);
    if (event == MISMATCH && c->pending) return observe_pending(c, w, group, r, length);
    destination observations = destination_of(c, event, 2 * group, r, length);
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < length; i++) add(observations, w, i, 1);
}

/* The same bases count as for mismatches, under the qualities in the BI and BD tags. */
static verdict count_indels(const counter *c, workspace *w, int group, const bam_record *r,
                            const clipped_read *read, bool shared) {
    for (int event = INSERTION; event <= DELETION; event++) {
        const char *text = text_of(bam_find_tag(r, event == INSERTION ? "BI" : "BD"));
        if (!text) memset(w->spare, DEFAULT_INDEL_QUALITY, r->length);
        else if (!decode_qualities(w->spare, text, r->length)) return BAD_QUALITY_TAG;
        for (int i = 0; i < read->length; i++)
            if (w->rows[i] != SKIPPED) w->rows[i] = w->spare[read->first + i];
        count_event(c, w, event, group, r, read->length, shared);
    }
    return USED;
}

static verdict count_covariates(const counter *c, workspace *w, const bam_record *r, int group,
                                const int64_t contig[2]) {
    clipped_read read;
    if (!clip_read(&read, r, w->operations)) return MALFORMED;
    uint8_t *bases = w->bases + SLACK + read.first;
    const uint8_t *qualities = w->qualities + read.first;
    bool reverse = r->flag & BAM_REVERSE, indels = c->event_count > 1;

    lay_reference(w->reference, &read, bases, c->mask, contig[0]);
    compare_bases(w->rows, w->errors[MISMATCH], bases, qualities, w->reference, read.length,
                  c->least_quality);
    if (indels || c->baq) mark_indels(w, &read, reverse);
    bool shared = c->baq && has_errors(w, read.length);
    if (shared) {
        verdict outcome = find_uncertain(w->uncertain, &read, bases, qualities, c, contig);
        if (outcome != USED) return outcome;
    }
    blank_ends(bases, qualities, read.length, c->low_quality_tail);
    find_contexts(w->contexts, bases, read.length, reverse, c->events[MISMATCH].context_size);
    count_event(c, w, MISMATCH, group, r, read.length, shared);
    if (!indels) return USED;
    find_contexts(w->contexts, bases, read.length, reverse, c->events[INSERTION].context_size);
    return count_indels(c, w, group, r, &read, shared);
}

static verdict count_record(counter *c, workspace *w, const bam_record *r) {
    if (!is_wanted(c, r)) return FILTERED;
    int64_t span = bam_reference_span(r);
    if (c->target_count && !is_on_target(c, r, span)) return OFF_TARGET;
    int group = group_called(&c->read_groups, text_of(bam_find_tag(r, "RG")));
    if (group == NO_GROUP) return NO_READ_GROUP;
    const int64_t *contig = c->contig_extents + 2 * (int64_t)r->contig;
    if (contig[0] < 0) return UNKNOWN_CONTIG;
    if (r->length == 0 || r->position >= contig[1] || r->position + span > contig[1])
        return MALFORMED;
    if (r->length > c->cycle_capacity) return TOO_LONG;

    const char *original = c->use_original_qualities ? text_of(bam_find_tag(r, "OQ")) : NULL;
    if (!original) memcpy(w->qualities, bam_qualities(r), r->length);
    else if (!decode_qualities(w->qualities, original, r->length)) return BAD_QUALITY_TAG;
    if (w->qualities[0] == MISSING_QUALITY) return MALFORMED;
    unpack_bases(w->bases + SLACK, w->spare, r);

    c->group_seen[group] = true;
    return c->joint ? count_joint(c, w, r, group, contig[0])
                    : count_covariates(c, w, r, group, contig);
}

INLINE int window_bin(const bam_record *r) {
    uint64_t hash = locus_of(r->contig, r->position) >> WINDOW_BITS;
    hash *= 0x9e3779b97f4a7c15;
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> (64 - WINDOW_BIN_BITS);
}

/* A spill's reads are far apart, so each one's stretch of the mask is a cache miss. */
INLINE void prefetch_mask(const counter *c, const bam_record *r) {
    if (!is_wanted(c, r)) return;
    int64_t at = c->contig_extents[2 * (int64_t)r->contig] + r->position;
    __builtin_prefetch(c->mask + at / 2);
    __builtin_prefetch(c->mask + at / 2 + 64);
    __builtin_prefetch(c->mask + (at + r->length) / 2);
}

INLINE verdict count_all(counter *c, const uint8_t *data, const int64_t *offsets, int64_t count,
                         int64_t *next) {
    workspace *w = malloc(sizeof *w);
    if (!w) return NO_MEMORY;
    verdict outcome = USED;
    for (int64_t i = *next; i < count; *next = ++i) {
        if (i + 2 * PREFETCH_DISTANCE < count) {
            int bytes = c->sample_limit == UINT32_MAX ? RECORD_BYTES : 128; /* or just its name */
            prefetch_record(data + offsets[i + 2 * PREFETCH_DISTANCE], bytes);
            prefetch_mask(c, (const bam_record *)(data + offsets[i + PREFETCH_DISTANCE]));
        }
        const bam_record *r = (const bam_record *)(data + offsets[i]);
        if (r->length > c->longest_read) c->longest_read = r->length;
        if ((outcome = count_record(c, w, r)) >= STOPS) break;
        c->verdicts[outcome]++;
        c->windows[window_bin(r)] += outcome == USED;
    }
    free(w);
    return outcome;
}

FOR_AVX2 verdict count_with_avx2(counter *c, const uint8_t *data, const int64_t *offsets,
                                 int64_t count, int64_t *next) {
    return count_all(c, data, offsets, count, next);
}

verdict count_records(counter *c, const uint8_t *data, const int64_t *offsets, int64_t count,
                      int64_t *next) {
    if (cpu_has_avx2()) return count_with_avx2(c, data, offsets, count, next);
    return count_all(c, data, offsets, count, next);
}
