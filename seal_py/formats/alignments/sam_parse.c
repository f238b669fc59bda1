/* A line of SAM as a BAM record. Where the specification leaves a choice, the record is the one
 * that samtools makes. The line may be any bytes, and has no terminator. */
#include <stdlib.h>

#include "formats/alignments/records.h"

enum { QNAME, FLAG, RNAME, POS, MAPQ, CIGAR, RNEXT, PNEXT, TLEN, SEQ, QUAL, REQUIRED_FIELDS };
enum { MAX_NAME = 254, MAX_CIGAR_COUNT = 0xffff, MAX_CIGAR_LENGTH = (1 << 28) - 1 };

typedef struct {
    const uint8_t *at, *end;
} text;

static inline int64_t size_of(text t) { return t.end - t.at; }
static inline int is_only(text t, char c) { return size_of(t) == 1 && *t.at == c; }

/* Take what comes before the next `separator`. After the last piece, `rest->at` is NULL. */
static inline text take(text *rest, char separator) {
    const uint8_t *found = memchr(rest->at, separator, size_of(*rest));
    text piece = {rest->at, found ? found : rest->end};
    rest->at = found ? found + 1 : NULL;
    return piece;
}

static int parse_integer(text t, int64_t least, int64_t most, int64_t *value) {
    int negative = t.at < t.end && *t.at == '-';
    t.at += negative || (t.at < t.end && *t.at == '+');
    if (t.at == t.end) return 0;
    int64_t magnitude = 0;
    for (; t.at < t.end; t.at++) {
        if (*t.at < '0' || *t.at > '9' || magnitude > UINT32_MAX) return 0;
        magnitude = 10 * magnitude + (*t.at - '0');
    }
    *value = negative ? -magnitude : magnitude;
    return least <= *value && *value <= most;
}

static int parse_real(text t, double *value) {
    char copy[128], *stop;
    if (size_of(t) < 1 || size_of(t) >= (int64_t)sizeof copy) return 0;
    memcpy(copy, t.at, size_of(t));
    copy[size_of(t)] = 0;
    *value = strtod(copy, &stop);
    return stop == copy + size_of(t);
}

static inline uint8_t *put(uint8_t *out, const void *value, size_t size) {
    return (uint8_t *)memcpy(out, value, size) + size;
}

/* These return the end of what they wrote, or NULL if the text is malformed. */

static uint8_t *put_number(text t, uint8_t type, uint8_t *out) {
    size_t size = bam_type_size(type);
    if (type == 'f' || type == 'd') {
        double wide;
        if (!parse_real(t, &wide)) return NULL;
        float narrow = (float)wide;
        return type == 'f' ? put(out, &narrow, size) : put(out, &wide, size);
    }
    int64_t value, count = 1LL << 8 * size, least = type >= 'a' ? -count / 2 : 0;
    return parse_integer(t, least, least + count - 1, &value) ? put(out, &value, size) : NULL;
}

static uint8_t *put_smallest_integer(text t, uint8_t *out) {
    int64_t value;
    if (!parse_integer(t, INT32_MIN, UINT32_MAX, &value)) return NULL;
    if (value < 0) *out = value >= INT8_MIN ? 'c' : value >= INT16_MIN ? 's' : 'i';
    else *out = value <= UINT8_MAX ? 'C' : value <= UINT16_MAX ? 'S' : 'I';
    return put(out + 1, &value, bam_type_size(*out));
}

static uint8_t *put_array(text t, uint8_t *out) {
    text type = take(&t, ',');
    if (size_of(type) != 1 || !memchr("cCsSiIf", *type.at, 7)) return NULL;
    uint8_t *next = out + 5;
    uint32_t count = 0;
    for (; t.at && next; count++) next = put_number(take(&t, ','), *type.at, next);
    *out = *type.at;
    put(out + 1, &count, 4);
    return next;
}

uint8_t *parse_sam_tag(const uint8_t *start, const uint8_t *end, uint8_t *out) {
    text t = {start, end};
    if (size_of(t) < 5 || t.at[0] <= ' ' || t.at[1] <= ' ' || t.at[2] != ':' || t.at[4] != ':')
        return NULL;
    text value = {t.at + 5, t.end};
    uint8_t type = t.at[3];
    out = put(put(out, t.at, 2), &type, 1);
    switch (type) {
    case 'A': return size_of(value) == 1 ? put(out, value.at, 1) : NULL;
    case 'i': return put_smallest_integer(value, out - 1);
    case 'f': case 'd': return put_number(value, type, out);
    case 'B': return put_array(value, out);
    case 'H': case 'Z':
        if (memchr(value.at, 0, size_of(value)) || (type == 'H' && size_of(value) % 2)) return NULL;
        return put(put(out, value.at, size_of(value)), "", 1);
    default: return NULL;
    }
}

static uint8_t *put_cigar(text t, uint8_t *out) {
    static const char kinds[] = "MIDNSHP=X";
    if (is_only(t, '*')) return out;
    do {
        text digits = {t.at, t.at};
        while (digits.end < t.end && *digits.end >= '0' && *digits.end <= '9') digits.end++;
        const char *kind = digits.end < t.end ? memchr(kinds, *digits.end, 9) : NULL;
        int64_t length;
        if (!kind || !parse_integer(digits, 0, MAX_CIGAR_LENGTH, &length)) return NULL;
        uint32_t op = length << 4 | (kind - kinds);
        out = put(out, &op, 4);
        t.at = digits.end + 1;
    } while (t.at < t.end);
    return out;
}

/* Each base's code, inverted so that any other character is N. */
#define BASE(letter, code) [letter] = 15 ^ code, [letter | ' '] = 15 ^ code
static const uint8_t INVERTED_CODES[256] = {
    ['='] = 15,    BASE('A', 1),  BASE('C', 2),  BASE('M', 3),  BASE('G', 4), BASE('R', 5),
    BASE('S', 6),  BASE('V', 7),  BASE('T', 8),  BASE('U', 8),  BASE('W', 9), BASE('Y', 10),
    BASE('H', 11), BASE('K', 12), BASE('D', 13), BASE('B', 14),
};

static const char *put_read(text bases, text qualities, bam_record *r) {
    int64_t length = r->length;
    uint8_t *restrict packed = bam_bases(r), *restrict out = bam_qualities(r), wrong = 0;
    for (int64_t i = 0; i < length / 2; i++)
        packed[i] = ~(INVERTED_CODES[bases.at[2 * i]] << 4 | INVERTED_CODES[bases.at[2 * i + 1]]);
    if (length % 2) packed[length / 2] = (15 ^ INVERTED_CODES[bases.end[-1]]) << 4;
    if (is_only(qualities, '*')) {
        memset(out, 0xff, length);
        return NULL;
    }
    if (size_of(qualities) != length) return "its sequence and qualities differ in length";
    for (int64_t i = 0; i < length; i++) wrong |= out[i] = qualities.at[i] - '!';
    return wrong & 0x80 ? "its qualities hold a character below '!' or above ASCII" : NULL;
}

static const char *parse_place(text name, text position, const name_table *contigs,
                               int32_t *contig_out, int32_t *position_out) {
    int64_t value;
    if (!parse_integer(position, 0, INT32_MAX, &value))
        return "POS or PNEXT is not a number from 0 to 2,147,483,647";
    int32_t contig = is_only(name, '*') ? -1 : find_name(contigs, name.at, size_of(name));
    if (contig < 0 && !is_only(name, '*')) return "it names a contig that has no @SQ line";
    *contig_out = value ? contig : -1;
    *position_out = value - 1;
    return NULL;
}

static const char *parse_fixed_fields(const text *fields, const name_table *contigs, bam_record *r) {
    int64_t flag, mapq, template_length, name_size = size_of(fields[QNAME]);
    int32_t contig, position, mate_contig, mate_position;
    if (name_size > MAX_NAME) return "its name is longer than 254 characters";
    if (!parse_integer(fields[FLAG], 0, UINT16_MAX, &flag))
        return "FLAG is not a number from 0 to 65,535";
    if (!parse_integer(fields[MAPQ], 0, UINT8_MAX, &mapq))
        return "MAPQ is not a number from 0 to 255";
    if (!parse_integer(fields[TLEN], INT32_MIN, INT32_MAX, &template_length))
        return "TLEN is not a number of 32 bits";
    const char *problem = parse_place(fields[RNAME], fields[POS], contigs, &contig, &position);
    if (problem) return problem;
    int same_contig = is_only(fields[RNEXT], '=');
    problem = parse_place(fields[same_contig ? RNAME : RNEXT], fields[PNEXT], contigs, &mate_contig,
                          &mate_position);
    if (problem) return problem;
    if (contig < 0 || is_only(fields[CIGAR], '*')) flag |= BAM_UNMAPPED;
    *r = (bam_record){
        .contig = contig, .position = position, .name_size = name_size + 1, .mapq = mapq,
        .flag = flag, .length = is_only(fields[SEQ], '*') ? 0 : size_of(fields[SEQ]),
        .mate_contig = same_contig && contig < 0 ? -1 : mate_contig,
        .mate_position = mate_position, .template_length = template_length,
    };
    put(put((uint8_t *)bam_name(r), fields[QNAME].at, name_size), "", 1);
    return NULL;
}

/* BAM counts operations in 16 bits. A longer CIGAR goes into the tag CG, and leaves in its place
 * one that clips the whole read and skips as much of the reference. */
static const char *leave_placeholder(bam_record *r, int64_t count) {
    bam_cigar_op *cigar = bam_cigar(r);
    int64_t span = 0;
    for (int64_t i = 0; i < count; i++)
        if (cigar_uses_reference(cigar[i])) span += cigar_length(cigar[i]);
    if (span > MAX_CIGAR_LENGTH) return "its CIGAR is too long for BAM";
    cigar[0] = (uint32_t)r->length << 4 | CIGAR_SOFT_CLIP;
    cigar[1] = (uint32_t)span << 4 | CIGAR_SKIP;
    r->cigar_count = 2;
    return NULL;
}

const char *parse_sam_line(const uint8_t *line, const uint8_t *end, const name_table *contigs,
                           bam_record *r) {
    text rest = {line, end}, fields[REQUIRED_FIELDS];
    if (size_of(rest) > MAX_RECORD_BYTES) return "it is over 256 MB long";
    for (int i = 0; i < REQUIRED_FIELDS; i++) {
        if (!rest.at)
            return *line == '@' ? "a header line can't follow the records"
                                : "it has fewer than 11 fields between tabs";
        fields[i] = take(&rest, '\t');
    }
    const char *problem = parse_fixed_fields(fields, contigs, r);
    if (problem) return problem;

    uint8_t *out = put_cigar(fields[CIGAR], (uint8_t *)bam_cigar(r));
    if (!out) return "its CIGAR is malformed";
    uint32_t count = (bam_cigar_op *)out - bam_cigar(r);
    if (count && r->length && cigar_read_length(bam_cigar(r), count) != r->length)
        return "its CIGAR and its sequence differ in length";
    r->cigar_count = count;
    if (count > MAX_CIGAR_COUNT && (problem = leave_placeholder(r, count))) return problem;
    if ((problem = put_read(fields[SEQ], fields[QUAL], r))) return problem;

    for (out = bam_tags(r); rest.at && rest.at < rest.end;) {
        text tag = take(&rest, '\t');
        if (!(out = parse_sam_tag(tag.at, tag.end, out)))
            return "a tag is not like NM:i:1, or its value doesn't fit its type";
    }
    if (count > MAX_CIGAR_COUNT)
        out = put_cigar(fields[CIGAR], put(put(out, "CGBI", 4), &count, 4));
    r->block_size = out - (uint8_t *)r - 4;
    r->bin = bam_bin(r->position, indexed_end(r));
    return record_problem((uint8_t *)r, out - (uint8_t *)r, contigs->count);
}
