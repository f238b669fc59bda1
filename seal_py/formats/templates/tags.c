/* The tags that an unaligned read brings: its UMI, and those in its FASTQ comment. */
#include "formats/templates/templates.h"

/* Fewer bases than this at a name's end are a UMI only after a number, as Illumina's names end. */
enum { LEAST_SURE_UMI = 4, TAG_START_BYTES = 5 };

static inline int is_letter(uint8_t c) { return (uint8_t)((c | 32) - 'a') < 26; }
static inline int joins_parts(uint8_t c) { return c == '+' || c == '_' || c == '-'; }

static inline int is_base(uint8_t c) {
    return c == 'A' || c == 'C' || c == 'G' || c == 'T' || c == 'N';
}

/* Parts are taken from the end. BCL Convert and fastp put `:` before the first, UMI-tools and
 * fastp's prefix `_`, and fgbio `+`. BCL Convert puts `r` before one that it has reversed. */
bytes umi_in_name(bytes name) {
    const uint8_t *at = name.end, *start = name.end;
    for (int bases = 0, has_fields = -1;;) {
        const uint8_t *part_end = at;
        while (at > name.at && is_base(at[-1])) at--;
        if (at == part_end) break;
        bases += part_end - at;
        at -= at > name.at && at[-1] == 'r';
        if (at - name.at < 2) break;
        uint8_t before = *--at;
        if (has_fields < 0) has_fields = memchr(name.at, ':', at - name.at) != NULL;
        int after_number = is_digit(at[-1]);
        if ((before == ':' || before == '_' || (before == '+' && after_number)) &&
            (bases >= LEAST_SURE_UMI || (after_number && has_fields)))
            start = at + 1;
        if (!joins_parts(before)) break;
    }
    return (bytes){start, name.end};
}

/* SAM's form: bases, and a hyphen between two parts. */
uint8_t *put_umi(uint8_t *to, bytes umi) {
    if (!count_of(umi)) return to;
    *to++ = 'R', *to++ = 'X', *to++ = 'Z';
    for (const uint8_t *at = umi.at; at < umi.end; at++)
        if (*at != 'r' || at + 1 == umi.end || !is_base(at[1]))
            *to++ = joins_parts(*at) ? '-' : *at;
    *to++ = 0;
    return to;
}

bytes leading_umi(bytes tags) {
    if (!count_of(tags) || memcmp(tags.at, "RXZ", 3)) return (bytes){tags.at, tags.at};
    return (bytes){tags.at + 3, bam_next_tag(tags.at, tags.end) - 1};
}

#define TAG(a, b) (a << 8 | b)

int is_of_old_alignment(const uint8_t *tag) {
    switch (TAG(tag[0], tag[1])) {
    /* SAM's own. */
    case TAG('A', 'M'): case TAG('A', 'S'): case TAG('B', 'Q'): case TAG('C', 'C'):
    case TAG('C', 'G'): case TAG('C', 'M'): case TAG('C', 'P'): case TAG('H', '0'):
    case TAG('H', '1'): case TAG('H', '2'): case TAG('H', 'I'): case TAG('I', 'H'):
    case TAG('M', 'C'): case TAG('M', 'D'): case TAG('M', 'Q'): case TAG('N', 'H'):
    case TAG('N', 'M'): case TAG('O', 'A'): case TAG('O', 'C'): case TAG('O', 'P'):
    case TAG('O', 'Q'): case TAG('P', 'G'): case TAG('P', 'Q'): case TAG('R', 'G'):
    case TAG('S', 'A'): case TAG('S', 'M'): case TAG('T', 'S'): case TAG('U', 'Q'):
    /* From marking duplicates, recalibrating and phasing. */
    case TAG('D', 'I'): case TAG('D', 'S'): case TAG('D', 'T'): case TAG('d', 'c'):
    case TAG('d', 'o'): case TAG('d', 't'): case TAG('m', 's'): case TAG('B', 'D'):
    case TAG('B', 'I'): case TAG('H', 'P'): case TAG('P', 'S'):
    /* bwa's, Bowtie 2's, minimap2's and DRAGEN's. */
    case TAG('X', '0'): case TAG('X', '1'): case TAG('X', 'A'): case TAG('X', 'G'):
    case TAG('X', 'N'): case TAG('X', 'O'): case TAG('X', 'S'): case TAG('p', 'a'):
    case TAG('Y', 'S'): case TAG('Y', 'T'): case TAG('c', 's'): case TAG('d', 'e'):
    case TAG('d', 'v'): case TAG('n', 'n'): case TAG('r', 'l'): case TAG('s', '1'):
    case TAG('s', '2'): case TAG('t', 'p'): case TAG('c', 'm'): case TAG('s', 'd'):
        return 1;
    /* As text, these hold barcodes. */
    case TAG('X', 'C'): case TAG('X', 'M'): case TAG('X', 'Q'): return tag[2] != 'Z';
    /* As a number, this is where Picard found an adapter. */
    case TAG('X', 'T'): return tag[2] == 'A';
    default: return 0;
    }
}

bytes name_of(const uint8_t *text, const read_fields *read) {
    return (bytes){text + read->name, text + read->name + read->name_length};
}

bytes comment_of(const uint8_t *text, const read_fields *read) {
    bytes comment = {name_of(text, read).end, text + read->bases};
    while (comment.at < comment.end && *comment.at > ' ') comment.at++;
    while (comment.end > comment.at && comment.end[-1] <= ' ') comment.end--;
    return comment;
}

static bytes umi_in_comment(bytes comment) {
    const uint8_t *at = comment.at, *end = comment.end;
    while (at < end && (at = memchr(at, 'R', end - at))) {
        if (end - at++ <= TAG_START_BYTES || at[-2] > ' ' || memcmp(at, "X:Z:", 4)) continue;
        bytes umi = {at + 4, at + 4};
        while (umi.end < end && *umi.end > ' ' && *umi.end <= '~') umi.end++;
        return umi;
    }
    return (bytes){end, end};
}

static int starts_tag(const uint8_t *at, const uint8_t *end) {
    return end - at >= TAG_START_BYTES && at[2] == ':' && at[4] == ':' && is_letter(at[0]) &&
           (is_letter(at[1]) || is_digit(at[1])) && memchr("AifZHB", at[3], 6);
}

/* Fields end at a tab, or at a space before the next tag. */
static bytes take_field(bytes *rest) {
    while (rest->at < rest->end && *rest->at <= ' ') rest->at++;
    bytes field = {rest->at, rest->at};
    while (field.end < rest->end && *field.end >= ' ' && *field.end <= '~' &&
           !(*field.end == ' ' && starts_tag(field.end + 1, rest->end)))
        field.end++;
    rest->at = field.end + (field.end < rest->end);
    return field;
}

static int is_repeat(const uint8_t *tags, const uint8_t *tag) {
    for (const uint8_t *at = tags; at < tag; at = bam_next_tag(at, tag))
        if (at[0] == tag[0] && at[1] == tag[1]) return 1;
    return 0;
}

/* Text that is not a tag, such as Illumina's `1:N:0:ACGT`, goes into CO. */
static uint8_t *put_comment(const uint8_t *tags, uint8_t *to, bytes comment) {
    while (comment.at < comment.end) {
        bytes field = take_field(&comment);
        if (!count_of(field)) continue;
        int is_tag = starts_tag(field.at, field.end);
        uint8_t *end = is_tag ? parse_sam_tag(field.at, field.end, to) : NULL;
        if (!end) {
            end = put_all((uint8_t *)memcpy(to, "COZ", 3) + 3, field);
            *end++ = 0;
        }
        if (!is_of_old_alignment(to) && !is_repeat(tags, to)) to = end;
    }
    return to;
}

void tag_templates(const tagged_reads *mates, int mate_count, int64_t count, int copy_comments) {
    enum { ROWS_AHEAD = 16 }; /* A split's text has left the cache by now. */
    for (int64_t row = 0; row < count; row++) {
        for (int mate = 0; mate < mate_count && row + ROWS_AHEAD < count; mate++) {
            const read_fields *later = mates[mate].fields + row + ROWS_AHEAD;
            __builtin_prefetch(name_of(mates[mate].text, later).end);
            __builtin_prefetch(mates[mate].text + later->bases);
        }
        bytes comments[2] = {0}, umis[2] = {0};
        int present = mate_count == 2 && mates[1].fields[row].name_length ? 2 : 1;
        for (int mate = 0; mate < present; mate++) {
            comments[mate] = comment_of(mates[mate].text, mates[mate].fields + row);
            umis[mate] = umi_in_comment(comments[mate]);
        }
        bytes shared = count_of(umis[0]) ? umis[0] : umis[1];
        if (!count_of(shared)) shared = umi_in_name(name_of(mates[0].text, mates[0].fields + row));
        for (int mate = 0; mate < mate_count; mate++) {
            uint8_t *tags = mates[mate].tags + mates[mate].tag_offsets[row], *to = tags;
            if (mate < present) to = put_umi(to, count_of(umis[mate]) ? umis[mate] : shared);
            if (copy_comments) to = put_comment(tags, to, comments[mate]);
            mates[mate].tag_offsets[row + 1] = to - mates[mate].tags;
        }
    }
}
