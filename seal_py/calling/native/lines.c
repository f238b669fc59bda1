#include "lines.h"

#include <stdlib.h>

enum { POSITION_BYTES = 16 }; /* with its tabs, and the line's end */

char *start_line(vcf_lines *lines, const context *cx, int64_t locus, size_t bytes) {
    const contig_row *contig = &cx->settings.contigs[contig_of(locus)];
    size_t name = contig->name_end - contig->name_start;
    size_t needed = lines->text_size + name + POSITION_BYTES + bytes;
    if (needed > lines->text_room) {
        lines->text = resize(lines->text, 2 * needed);
        lines->text_room = 2 * needed;
    }
    char *at = lines->text + lines->text_size;
    memcpy(at, cx->settings.names + contig->name_start, name);
    return PUT(put_number(PUT(at + name, "\t"), position_of(locus) + 1), "\t");
}

void end_line(vcf_lines *lines, char *at, int64_t locus, int64_t length) {
    lines->text_size = PUT(at, "\n") - lines->text;
    int64_t start = position_of(locus);
    *PUSH(NULL, lines->rows) =
        (line_row){contig_of(locus), start, start + length, lines->text_size};
}

void lines_free(vcf_lines *lines) { free(lines->text), free(lines->rows.items); }

static char *put_bases(char *at, const uint8_t *bases, int length) {
    for (int i = 0; i < length; i++) *at++ = letter_of(bases[i]);
    return at;
}

char *put_allele(char *at, const context *cx, span replaced, allele a) {
    if (a.kind == SPANNING_DELETION) return PUT(at, "*");
    if (a.kind == ANY_OTHER_ALLELE) return PUT(at, "<NON_REF>");
    if (a.event) {
        at = put_bases(at, a.event->allele.bases, a.event->allele.length);
        replaced.start += a.event->replaced;
    }
    return put_bases(at, cx->reference + replaced.start, replaced.end - replaced.start);
}
