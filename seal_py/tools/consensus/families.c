/* From a family's templates to its consensus reads, filtered and tagged as fgbio does it.
 *
 * In a duplex, strand A's read 1 and strand B's read 2 start at the same end of the molecule, and
 * make consensus read 1. A family gives both of its reads or neither. */
#include <stdio.h>

#include "tools/consensus/consensus.h"

/* The defaults of FilterConsensusReads: raw bases that may disagree in a read, at a base (one in
 * so many), and bases that may be N (one in so many). */
static const double MOST_READ_ERROR_RATE = 0.025;
enum { READS_PER_BASE_ERROR = 10, BASES_PER_NO_CALL = 5 };
/* Bytes in a read's tags: for each base, and apart from those and the UMI. */
enum { TAG_BYTES_PER_BASE = 12, FIXED_TAG_BYTES = 200 };

typedef struct {
    int most, least;
    float error_rate;
} depth_summary;

typedef struct {
    int length;
    uint8_t bases[LONGEST_READ], qualities[LONGEST_READ];
    depth_summary whole, strands[2];
} consensus_read;

typedef struct {
    char molecule[sizeof "8589934591/A"], umi[LONGEST_UMI + 1];
} family_names;

static const template_head *template_at(const family_caller *c, int row) {
    return (const template_head *)(c->templates.data + c->starts[row]);
}

static inline int family_size(const family_caller *c) { return c->sizes[0] + c->sizes[1]; }

/* The reads at one end that have any calls. */
static int gather_reads(family_caller *c, int end) {
    int count = 0;
    for (int row = 0; row < family_size(c); row++) {
        const template_head *head = template_at(c, row);
        int strand = row >= c->sizes[0], mate = end ^ strand, length = head->lengths[mate];
        const uint8_t *calls = (const uint8_t *)(head + 1) + head->umi_length;
        if (mate) calls += head->lengths[0] + head->op_counts[0] * sizeof(bam_cigar_op);
        if (length)
            c->reads[count++] = (source_read){(const bam_cigar_op *)(calls + length), calls,
                                              head->op_counts[mate], length, strand};
    }
    return count;
}

static depth_summary summarise(const int16_t *depths, const int16_t *errors, int length) {
    int16_t most = 0, least = INT16_MAX;
    int bases = 0, wrong = 0;
    for (int at = 0; at < length; at++) {
        most = depths[at] > most ? depths[at] : most;
        least = depths[at] < least ? depths[at] : least;
        bases += depths[at], wrong += errors[at];
    }
    return (depth_summary){most, least, bases ? (float)wrong / bases : 0};
}

static void mask_weak_bases(const strand_call *restrict strand, int least,
                            consensus_read *restrict read) {
    for (int at = 0, length = read->length; at < length; at++) {
        int depth = strand->depths[at];
        bool is_weak = (depth < least) | (READS_PER_BASE_ERROR * strand->errors[at] > depth);
        read->bases[at] = is_weak ? NO_BASE : read->bases[at];
        read->qualities[at] = is_weak ? LEAST_QUALITY : read->qualities[at];
    }
}

static void take_strand(const strand_call *strand, consensus_read *read) {
    read->length = strand->length;
    memcpy(read->bases, strand->bases, read->length);
    memcpy(read->qualities, strand->qualities, read->length);
    read->whole = summarise(strand->depths, strand->errors, read->length);
}

/* A base needs both strands. Raw errors are counted against the surer strand's base. */
static void join_strands(const strand_call *a, const strand_call *b, consensus_read *read) {
    int16_t depths[LONGEST_READ], errors[LONGEST_READ];
    int length = read->length = a->length < b->length ? a->length : b->length;
    for (int at = 0; at < length; at++) {
        depths[at] = a->depths[at] + b->depths[at], errors[at] = a->errors[at] + b->errors[at];
        read->bases[at] = a->bases[at], read->qualities[at] = a->qualities[at] + b->qualities[at];
        if (a->bases[at] == b->bases[at] && a->bases[at] != NO_BASE) continue;
        int base = (b->qualities[at] > a->qualities[at] ? b : a)->bases[at];
        errors[at] =
            base == NO_BASE ? 0 : depths[at] - reads_with(a, at, base) - reads_with(b, at, base);
        read->bases[at] = NO_BASE, read->qualities[at] = LEAST_QUALITY;
    }
    read->whole = summarise(depths, errors, length);
}

static family_fate call_end(family_caller *c, int end, consensus_read *read) {
    int count = keep_in_phase(c->reads, gather_reads(c, end)), on_a = 0;
    while (on_a < count && !c->reads[on_a].strand) on_a++;
    call_strand(c->reads, on_a, c->is_duplex ? 1 : c->least_reads, c->strands);
    if (c->is_duplex) {
        call_strand(c->reads + on_a, count - on_a, 1, c->strands + 1);
        join_strands(c->strands, c->strands + 1, read);
    } else {
        take_strand(c->strands, read);
    }
    bool disagrees = read->whole.error_rate > MOST_READ_ERROR_RATE;
    for (int number = 0; number <= c->is_duplex; number++) {
        const strand_call *strand = c->strands + number;
        read->strands[number] = summarise(strand->depths, strand->errors, read->length);
        if (read->strands[number].most < c->least_reads) return TOO_FEW_READS;
        disagrees |= read->strands[number].error_rate > MOST_READ_ERROR_RATE;
        mask_weak_bases(strand, c->least_reads, read);
    }
    int no_calls = 0;
    for (int at = 0; at < read->length; at++) no_calls += read->bases[at] == NO_BASE;
    if (disagrees) return TOO_MANY_ERRORS;
    return BASES_PER_NO_CALL * no_calls > read->length ? TOO_MANY_NO_CALLS : CALLED;
}

/* A template's UMI as strand A reads it. */
static int umi_at(const family_caller *c, int row, char *to) {
    const template_head *head = template_at(c, row);
    const char *umi = (const char *)(head + 1);
    int length = head->umi_length;
    const char *dash = row >= c->sizes[0] ? memchr(umi, '-', length) : NULL;
    if (!dash) return memcpy(to, umi, length), length;
    int first = dash - umi, second = length - first - 1;
    memcpy(to, dash + 1, second), to[second] = '-', memcpy(to + second + 1, umi, first);
    return length;
}

/* Each base is the commonest, or N for a tie. Other letters are the first template's. */
static void call_umi(const family_caller *c, char *umi) {
    static const uint8_t COLUMNS[256] = {['A'] = 1, ['C'] = 2, ['G'] = 3, ['T'] = 4};
    uint16_t counts[LONGEST_UMI][5];
    int length = umi_at(c, 0, umi);
    umi[length] = 0;
    memset(counts, 0, length * sizeof *counts);
    for (int row = 0; row < family_size(c); row++) {
        char own[LONGEST_UMI];
        for (int at = 0, end = umi_at(c, row, own); at < end && at < length; at++)
            counts[at][COLUMNS[(uint8_t)own[at]]]++;
    }
    for (int at = 0; at < length; at++)
        for (int column = 1, most = 0; column <= 4; column++) {
            int count = counts[at][column];
            if (count > most) umi[at] = "NACGT"[column], most = count;
            else if (count && count == most) umi[at] = 'N';
        }
}

/* MI is what `seal markdup` gives the family's raw reads. */
static void name_family(const family_caller *c, family_names *names) {
    unsigned long long molecule = __builtin_bswap32(c->key.molecule);
    if (c->is_duplex) sprintf(names->molecule, "%llu", molecule);
    else if (c->names_strands) sprintf(names->molecule, "%llu/%c", molecule, "AB"[c->key.strand]);
    else sprintf(names->molecule, "%llu", 2 * molecule + c->key.strand);
    call_umi(c, names->umi);
}

static inline uint8_t *put(uint8_t *to, const void *from, size_t size) {
    return (uint8_t *)memcpy(to, from, size) + size;
}

static uint8_t *put_letters(uint8_t *restrict to, const uint8_t *restrict bases, int length) {
    for (int at = 0; at < length; at++) to[at] = "ACGTN"[bases[at]];
    return to + length;
}

static uint8_t *put_phred(uint8_t *restrict to, const uint8_t *restrict qualities, int length) {
    for (int at = 0; at < length; at++) to[at] = qualities[at] + '!';
    return to + length;
}

static inline uint8_t *put_name(uint8_t *to, char group, const char *rest) {
    *to++ = group;
    return put(to, rest, strlen(rest));
}

static uint8_t *put_summary(uint8_t *to, char group, depth_summary summary) {
    to = put(put_name(to, group, "Ds"), &(int16_t){summary.most}, sizeof(int16_t));
    to = put(put_name(to, group, "Ms"), &(int16_t){summary.least}, sizeof(int16_t));
    return put(put_name(to, group, "Ef"), &summary.error_rate, sizeof(float));
}

static uint8_t *put_counts(uint8_t *to, char group, const strand_call *strand, int32_t length) {
    to = put(put_name(to, group, "dBs"), &length, sizeof length);
    to = put(to, strand->depths, length * sizeof(int16_t));
    to = put(put_name(to, group, "eBs"), &length, sizeof length);
    return put(to, strand->errors, length * sizeof(int16_t));
}

static uint8_t *put_tags(uint8_t *to, const family_caller *c, const family_names *names,
                         const consensus_read *read) {
    to = put(put(to, "RXZ", 3), names->umi, strlen(names->umi) + 1);
    to = put(put(to, "MIZ", 3), names->molecule, strlen(names->molecule) + 1);
    to = put_summary(to, 'c', read->whole);
    if (!c->is_duplex) return put_counts(to, 'c', c->strands, read->length);
    for (int number = 0; number < 2; number++) {
        const strand_call *strand = c->strands + number;
        char group = "ab"[number];
        to = put_counts(put_summary(to, group, read->strands[number]), group, strand, read->length);
        to = put_letters(put_name(to, group, "cZ"), strand->bases, read->length), *to++ = 0;
        to = put_phred(put_name(to, group, "qZ"), strand->qualities, read->length), *to++ = 0;
    }
    return to;
}

static read_fields put_read(family_caller *c, int end, const family_names *names,
                            const consensus_read *read) {
    buffer *text = &c->out.text, *tags = c->out.tags + end;
    size_t prefix = strlen(c->prefix), name = prefix + strlen(names->molecule), at = text->size;
    int length = read->length;
    uint8_t *to = buffer_room(text, name + 2 * length);
    uint8_t *tag = buffer_room(tags, FIXED_TAG_BYTES + LONGEST_UMI + TAG_BYTES_PER_BASE * length);
    if (!to || !tag) return (read_fields){0};
    to = put(put(to, c->prefix, prefix), names->molecule, name - prefix);
    put_phred(put_letters(to, read->bases, length), read->qualities, length);
    text->size += name + 2 * length;
    tags->size += put_tags(tag, c, names, read) - tag;
    return (read_fields){at, at + name, at + name + length, length, name};
}

static family_fate call_family(family_caller *c) {
    if (c->is_duplex && !(c->sizes[0] && c->sizes[1])) return ONE_STRAND;
    called_reads *out = &c->out;
    size_t text_size = out->text.size, tags_size = out->tags[0].size;
    bool is_pair = false;
    for (int row = 0; row < family_size(c); row++) is_pair |= template_at(c, row)->is_pair;
    family_names names;
    read_fields fields[2] = {0};
    for (int end = 0; end <= is_pair; end++) {
        consensus_read read;
        family_fate fate = call_end(c, end, &read);
        if (fate != CALLED) return out->text.size = text_size, out->tags[0].size = tags_size, fate;
        if (!end) name_family(c, &names);
        fields[end] = put_read(c, end, &names, &read);
    }
    for (int end = 0; end < 2; end++) {
        put_bytes(out->fields + end, fields + end, sizeof *fields);
        put_bytes(out->tag_ends + end, &(int64_t){out->tags[end].size}, sizeof(int64_t));
    }
    return CALLED;
}

void close_family(family_caller *c) {
    if (family_size(c) && !c->templates.failed) c->fates[call_family(c)]++;
    c->sizes[0] = c->sizes[1] = c->templates.size = 0;
}

void add_templates(family_caller *c, const family_key *keys, const uint8_t *values,
                   const int64_t *offsets, int64_t count) {
    size_t shared = c->is_duplex ? offsetof(family_key, strand) : offsetof(family_key, name_hash);
    for (int64_t row = 0; row < count; row++) {
        if (memcmp(keys + row, &c->key, shared)) close_family(c);
        c->key = keys[row];
        int *size = c->sizes + (c->is_duplex && c->key.strand);
        if (*size == MOST_TEMPLATES) continue;
        c->starts[family_size(c)] = c->templates.size;
        ++*size;
        put_bytes(&c->templates, values + offsets[row], offsets[row + 1] - offsets[row]);
    }
}
