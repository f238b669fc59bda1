/* The original Seal's counts: one for each quality, cycle and dinucleotide together.
 *
 * Cycles run over the whole read, soft clips included. Only bases that are aligned to the
 * reference count, and a known site hides just the bases that are aligned to it. */
#include <stdlib.h>

#include "tools/recab/counting.h"

/* Gives the aligned bases of an MD tag, one at a time. */
typedef struct {
    const char *text;
    long matches_left;
} md_reader;

enum { MD_MATCH, MD_MISMATCH, MD_ENDED };

static bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

static int next_in_md(md_reader *md) {
    while (md->matches_left == 0) {
        if (is_letter(*md->text)) return md->text++, MD_MISMATCH;
        if (*md->text == '^') do md->text++; while (is_letter(*md->text));
        if (*md->text < '0' || *md->text > '9') return MD_ENDED;
        md->matches_left = strtol(md->text, (char **)&md->text, 10);
    }
    md->matches_left--;
    return MD_MATCH;
}

static int64_t bases_in_cigar(const bam_record *r) {
    int64_t bases = 0;
    for (int i = 0; i < r->cigar_count; i++)
        bases += cigar_uses_read(bam_cigar(r)[i]) ? cigar_length(bam_cigar(r)[i]) : 0;
    return bases;
}

verdict count_joint(counter *c, workspace *w, const bam_record *r, int group, int64_t offset) {
    if (bases_in_cigar(r) != r->length) return MALFORMED;
    md_reader md = {text_of(bam_find_tag(r, "MD")), 0};
    if (c->errors_from_md && !md.text) return BAD_MD_TAG;
    uint8_t *bases = w->bases + SLACK;
    bool reverse = r->flag & BAM_REVERSE;
    blank_ends(bases, w->qualities, r->length, -1);
    find_pairs(w->contexts, bases, r->length, reverse);

    ptrdiff_t row_size = (ptrdiff_t)c->cycle_capacity * DINUCLEOTIDES;
    ptrdiff_t mate_size = QUALITY_ROWS * row_size;
    int64_t *observations = c->joint + (4 * group + !!(r->flag & BAM_SECOND)) * mate_size;
    int64_t *errors = observations + 2 * mate_size;
    int64_t cycles = r->template_length ? llabs(r->template_length) : r->length;
    int64_t at = offset + r->position;
    for (int n = 0, i = 0; n < r->cigar_count; n++) {
        uint32_t op = bam_cigar(r)[n];
        int length = cigar_length(op);
        for (int j = 0; cigar_uses_read(op) && cigar_uses_reference(op) && j < length; j++) {
            int code = reference_code(c->mask, at + j), base = bases[i + j], row = w->qualities[i + j];
            int wrong = c->errors_from_md ? next_in_md(&md) : code != base;
            if (wrong == MD_ENDED) return BAD_MD_TAG;
            int cycle = reverse ? r->length - 1 - (i + j) : i + j;
            if (code >= SITE_KNOWN || !base || !row || row > MAX_QUALITY || cycle >= cycles)
                continue;
            ptrdiff_t cell = row * row_size + cycle * DINUCLEOTIDES + w->contexts[i + j];
            observations[cell]++;
            errors[cell] += wrong;
        }
        i += cigar_uses_read(op) ? length : 0;
        at += cigar_uses_reference(op) ? length : 0;
    }
    return USED;
}
