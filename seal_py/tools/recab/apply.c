/* Rewrite qualities, under ApplyBQSR's rules.
 *
 * Every empirical quality is a whole number, so the Bayesian estimates are all made beforehand,
 * and a base costs two look-ups in small tables. Unlike counting, this clips nothing. */
#include <stdlib.h>

#include "tools/recab/covariates.h"

typedef struct {
    uint8_t bases[ROOM], old[ROOM], new[ROOM], rows[ROOM];
    uint16_t contexts[ROOM];
} workspace;

typedef struct {
    const char *read_group, *original_qualities;
    bool has_indel_qualities;
} tags;

INLINE bool is_tag(const uint8_t *tag, const char name[2]) { return !memcmp(tag, name, 2); }

INLINE bool is_indel_qualities(const uint8_t *tag) {
    return is_tag(tag, "BI") || is_tag(tag, "BD");
}

static tags read_tags(const bam_record *r) {
    tags found = {0};
    const uint8_t *end = bam_end(r);
    for (const uint8_t *tag = bam_tags(r); tag && tag < end; tag = bam_next_tag(tag, end)) {
        if (is_tag(tag, "RG")) found.read_group = text_of(tag);
        else if (is_tag(tag, "OQ")) found.original_qualities = text_of(tag);
        else found.has_indel_qualities |= is_indel_qualities(tag);
    }
    return found;
}

/* Indel qualities from an earlier recalibration would no longer agree with the new ones. */
static void drop_indel_qualities(bam_record *r) {
    uint8_t *kept = bam_tags(r), *end = bam_end(r), *next;
    for (uint8_t *tag = kept; tag < end && (next = bam_next_tag(tag, end)); tag = next) {
        if (is_indel_qualities(tag)) continue;
        memmove(kept, tag, next - tag);
        kept += next - tag;
    }
    r->block_size -= end - kept;
}

static void append_original_qualities(bam_record *r, const uint8_t *qualities) {
    uint8_t *tag = bam_end(r);
    memcpy(tag, "OQZ", 3);
    for (int i = 0; i < r->length; i++)
        tag[3 + i] = PHRED_OFFSET + (qualities[i] > MAX_QUALITY ? MAX_QUALITY : qualities[i]);
    tag[3 + r->length] = 0;
    r->block_size += r->length + 4;
}

/* `columns` is 0 if the contexts hold their rows already. */
INLINE void add_terms(workspace *restrict w, ptrdiff_t length, const int8_t *by_context,
                      ptrdiff_t columns, const int8_t *by_cycle, ptrdiff_t step) {
#pragma GCC unroll 8
    for (ptrdiff_t i = 0; i < length; i++, by_cycle += step)
        w->new[i] = by_context[w->rows[i] * columns + w->contexts[i]] + by_cycle[w->rows[i]];
}

INLINE void look_up(const recalibration *t, workspace *restrict w, const bam_record *r, int group) {
    ptrdiff_t length = r->length, columns = context_columns(t->context_size), cycles = t->cycles;
    bool reverse = r->flag & BAM_REVERSE;
    const int8_t *by_context = t->by_context + group * columns * QUALITY_ROWS;
    const int8_t *by_cycle = t->by_cycle + (2 * group + is_second_mate(r)) * cycles * QUALITY_ROWS;
    by_cycle += reverse ? (length - 1) * QUALITY_ROWS : 0;
    ptrdiff_t step = reverse ? -QUALITY_ROWS : QUALITY_ROWS;
    if (columns != DINUCLEOTIDES) return add_terms(w, length, by_context, columns, by_cycle, step);
    add_rows(w->contexts, w->rows, length);
    if (reverse) add_terms(w, length, by_context, 0, by_cycle, -QUALITY_ROWS);
    else add_terms(w, length, by_context, 0, by_cycle, QUALITY_ROWS);
}

static void bin(uint8_t *qualities, int length, const uint8_t *bins) {
    for (int i = 0; bins && i < length; i++) qualities[i] = bins[qualities[i]];
}

static void find_new_qualities(const recalibration *t, workspace *restrict w, const bam_record *r,
                               int group) {
    int length = r->length;
    uint8_t *bases = w->bases + SLACK, least = t->least_quality;
    unpack_bases(bases, w->new, r);
    blank_ends(bases, w->old, length, t->low_quality_tail);
    for (size_t i = 0; i < whole_vectors(length); i++)
        w->rows[i] = w->old[i] > MAX_QUALITY ? SKIPPED : w->old[i];
    find_contexts(w->contexts, bases, length, r->flag & BAM_REVERSE, t->context_size);
    look_up(t, w, r, group);
    for (size_t i = 0; i < whole_vectors(length); i++) {
        int8_t sum = w->new[i];
        sum = sum < 1 ? 1 : sum;
        w->new[i] = sum > MAX_QUALITY ? MAX_QUALITY : sum;
    }
    bin(w->new, length, t->bins);
    for (size_t i = 0; i < whole_vectors(length); i++) {
        uint8_t old = w->old[i], new = w->new[i];
        w->new[i] = (old < least) | (old > MAX_QUALITY) ? old : new;
    }
}

/* Writes nothing unless it succeeds, so a record that is too long can be tried again. */
static verdict recalibrate(const recalibration *t, workspace *w, const bam_record *in,
                           bam_record *out) {
    tags found = t->just_aligned ? (tags){.read_group = text_of(bam_find_tag(in, "RG"))}
                                 : read_tags(in);
    int group = group_called(&t->read_groups, found.read_group), length = in->length;
    if (group == GROUP_NOT_IN_TABLE) return NOT_IN_TABLE;
    if (length > t->cycles) return TOO_LONG;
    const char *original = t->use_original_qualities && length ? found.original_qualities : NULL;
    if (!original) memcpy(w->old, bam_qualities(in), length);
    else if (!decode_qualities(w->old, original, length)) return BAD_QUALITY_TAG;

    if (out != in) memmove(out, in, in->block_size + sizeof in->block_size);
    if (length == 0 || w->old[0] == MISSING_QUALITY) return FILTERED;
    if (group == NO_GROUP) return NO_READ_GROUP;
    if (group == GROUP_KEPT) bin(memcpy(w->new, w->old, length), length, t->bins);
    else find_new_qualities(t, w, out, group);
    memcpy(bam_qualities(out), w->new, length);
    if (found.has_indel_qualities) drop_indel_qualities(out);
    if (t->emit_original_qualities && !found.original_qualities)
        append_original_qualities(out, w->old);
    return group == GROUP_KEPT ? FILTERED : USED;
}

INLINE verdict apply_to_all(const recalibration *t, const uint8_t *data, const int64_t *offsets,
                            int64_t count, int64_t *next, uint8_t *out, int64_t *out_offsets,
                            int64_t verdicts[STOPS]) {
    workspace *w = malloc(sizeof *w);
    if (!w) return NO_MEMORY;
    verdict outcome = USED;
    for (int64_t i = *next; i < count; *next = ++i) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch_record(data + offsets[i + PREFETCH_DISTANCE], RECORD_BYTES);
        bam_record *written = (bam_record *)(out + out_offsets[i]);
        outcome = recalibrate(t, w, (const bam_record *)(data + offsets[i]), written);
        if (outcome >= STOPS) break;
        verdicts[outcome]++;
        out_offsets[i + 1] = bam_end(written) - out;
    }
    free(w);
    return outcome;
}

FOR_AVX2 verdict apply_avx2(const recalibration *t, const uint8_t *data, const int64_t *offsets,
                            int64_t count, int64_t *next, uint8_t *out, int64_t *out_offsets,
                            int64_t verdicts[STOPS]) {
    return apply_to_all(t, data, offsets, count, next, out, out_offsets, verdicts);
}

verdict recalibrate_records(const recalibration *t, const uint8_t *data, const int64_t *offsets,
                            int64_t count, int64_t *next, uint8_t *out, int64_t *out_offsets,
                            int64_t verdicts[STOPS]) {
    if (cpu_has_avx2())
        return apply_avx2(t, data, offsets, count, next, out, out_offsets, verdicts);
    return apply_to_all(t, data, offsets, count, next, out, out_offsets, verdicts);
}
