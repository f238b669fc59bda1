/* From BAM records back to reads, in two halves with a shuffle between them.
 *
 * `strip_record` keeps what the sequencer gave, still packed and on the old strand. `join_mates`
 * turns sorted rows into text, as `Reads` holds it. A row's value is a `stripped`, its bases, its
 * qualities, and its tags with any RX first. */
#include "formats/consensus_tags.h"
#include "formats/templates/templates.h"

typedef struct __attribute__((packed, may_alias)) {
    uint16_t flag, length;
} stripped;

/* What samtools fastq gives a read that has no qualities. */
enum { NO_QUALITY = 0xff, STAND_IN_QUALITY = 1, MAX_QUALITY = '~' - '!' };

static int is_of_pair(int flag) {
    return (flag & BAM_PAIRED) && !(flag & BAM_FIRST) != !(flag & BAM_SECOND);
}

static uint32_t hash_of(bytes name) {
    uint64_t hash = count_of(name), word;
    for (; name.at < name.end; name.at += sizeof word) {
        if (count_of(name) >= 8) memcpy(&word, name.at, 8);
        else word = 0, memcpy(&word, name.at, count_of(name));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    return hash * 0xbf58476d1ce4e5b9 >> 32;
}

static uint8_t *put_key(uint8_t *to, const bam_record *r, int32_t lane) {
    bytes name = {(uint8_t *)bam_name(r), (uint8_t *)bam_name(r) + strlen(bam_name(r))};
    int paired = is_of_pair(r->flag);
    /* Some old files still tell mates apart in their names. */
    if (paired && count_of(name) > 2 && name.end[-2] == '/' && (uint8_t)(name.end[-1] - '1') < 2)
        name.end -= 2;
    uint32_t hash = hash_of(name);
    *to++ = lane >> 8, *to++ = lane;
    to = (uint8_t *)memcpy(to, &hash, HASH_BYTES) + HASH_BYTES;
    *to++ = paired;
    return put_all(to, name);
}

static int has_equals_sign(const uint8_t *packed, int length) {
    uint8_t found = length % 2 && packed[length / 2] < 16;
    for (int i = 0; i < length / 2; i++) found |= (packed[i] < 16) | !(packed[i] & 15);
    return found;
}

static int is_hard_clipped(const bam_record *r) {
    return r->cigar_count && (cigar_kind(bam_cigar(r)[0]) == CIGAR_HARD_CLIP ||
                              cigar_kind(bam_cigar(r)[r->cigar_count - 1]) == CIGAR_HARD_CLIP);
}

static inline int is_text_tag(const uint8_t *tag, const char name[2]) {
    return tag[0] == name[0] && tag[1] == name[1] && tag[2] == 'Z';
}

static inline bytes text_of(const uint8_t *tag, const uint8_t *next) {
    return (bytes){tag + 3, next - 1};
}

/* Raw reads were sorted into molecules by where they lay. A consensus read is its molecule. */
static int is_old_molecule(const bam_record *r, const uint8_t *tag, const stripping *rules) {
    return rules->is_aligned && !memcmp(tag, "MI", 2) && !is_consensus(r);
}

const char *strip_record(const bam_record *r, const stripping *rules, keyed_reads *out) {
    if (r->flag & (BAM_SECONDARY | BAM_SUPPLEMENTARY)) return NULL;
    int length = r->length;
    if (length > rules->max_length) return "it is too long. Seal takes short reads only";
    if (has_equals_sign(bam_bases(r), length))
        return "its bases are written as =. Put them back, as a pass through CRAM does";

    uint8_t *to = out->values + out->value_offsets[out->count];
    *(stripped *)to = (stripped){r->flag, length};
    uint8_t *tags = to = put_all(to + sizeof(stripped), (bytes){bam_bases(r), bam_tags(r)});
    uint8_t *qualities = tags - length;
    int32_t lane = rules->other_lane;
    int is_unlisted = 0, has_originals = 0;
    for (const uint8_t *tag = bam_tags(r), *end = bam_end(r), *next; tag < end; tag = next) {
        next = bam_next_tag(tag, end);
        if (is_text_tag(tag, "RG")) {
            int32_t listed = find_name(&rules->groups, tag + 3, count_of(text_of(tag, next)));
            if (listed >= 0) lane = listed;
            else is_unlisted = 1;
        } else if (is_text_tag(tag, "OQ")) {
            has_originals = count_of(text_of(tag, next)) == length;
            if (has_originals)
                for (int i = 0; i < length; i++) qualities[i] = tag[3 + i] - '!';
        } else if (is_text_tag(tag, "RX")) {
            memmove(tags + (next - tag), tags, to - tags);
            put_all(tags, (bytes){tag, next}), to += next - tag;
        } else if (!is_of_old_alignment(tag) && !is_old_molecule(r, tag, rules)) {
            to = put_all(to, (bytes){tag, next});
        }
    }
    if (lane == NO_LANE) return NULL;
    if (length && qualities[0] == NO_QUALITY) {
        memset(qualities, STAND_IN_QUALITY, length);
        rules->oddities[WITHOUT_QUALITIES]++;
    } else if (length && !has_originals) {
        rules->lane_reads[lane].without_originals++;
    }
    rules->oddities[UNLISTED_GROUP] += is_unlisted;
    rules->oddities[HARD_CLIPPED] += is_hard_clipped(r);
    rules->lane_reads[lane].all++;
    uint8_t *key_end = put_key(out->keys + out->key_offsets[out->count], r, lane);
    out->count++;
    out->key_offsets[out->count] = key_end - out->keys;
    out->value_offsets[out->count] = to - out->values;
    return NULL;
}

/* The two letters of each byte of packed bases, and those of its reverse complement. */
static uint8_t LETTERS[2][256][2];

__attribute__((constructor)) static void fill_letters(void) {
    static const char forward[] = "=ACMGRSVTWYHKDBN", complement[] = "=TGKCYSBAWRDMHVN";
    for (int byte = 0; byte < 256; byte++) {
        LETTERS[0][byte][0] = forward[byte >> 4], LETTERS[0][byte][1] = forward[byte & 15];
        LETTERS[1][byte][1] = complement[byte >> 4], LETTERS[1][byte][0] = complement[byte & 15];
    }
}

static void put_bases(uint8_t *restrict to, const uint8_t *restrict packed, int length,
                      int reverse) {
    int whole = length / 2;
    for (int i = 0; i < whole; i++)
        memcpy(to + (reverse ? length - 2 - 2 * i : 2 * i), LETTERS[reverse][packed[i]], 2);
    if (length % 2) to[reverse ? 0 : length - 1] = LETTERS[reverse][packed[whole]][reverse];
}

static void put_qualities(uint8_t *restrict to, const uint8_t *restrict from, int length,
                          int reverse) {
    int i = 0;
    for (uint64_t eight; reverse && i + 8 <= length; i += 8) {
        memcpy(&eight, from + length - 8 - i, 8);
        eight = __builtin_bswap64(eight);
        memcpy(to + i, &eight, 8);
    }
    if (reverse) for (; i < length; i++) to[i] = from[length - 1 - i];
    else memcpy(to, from, length);
    for (i = 0; i < length; i++) to[i] = (to[i] < MAX_QUALITY ? to[i] : MAX_QUALITY) + '!';
}

typedef struct {
    stripped head;
    const uint8_t *packed;
    bytes umi, other_tags;
} unpacked;

static bytes key_at(const keyed_reads *rows, int64_t row) {
    return (bytes){rows->keys + rows->key_offsets[row], rows->keys + rows->key_offsets[row + 1]};
}

static int same_key(const keyed_reads *rows, int64_t row, int64_t other) {
    bytes a = key_at(rows, row), b = key_at(rows, other);
    return count_of(a) == count_of(b) && !memcmp(a.at, b.at, count_of(a));
}

static unpacked value_at(const keyed_reads *rows, int64_t row) {
    const uint8_t *value = rows->values + rows->value_offsets[row];
    unpacked read = {.head = *(const stripped *)value, .packed = value + sizeof(stripped)};
    const uint8_t *tags = read.packed + (3 * read.head.length + 1) / 2;
    const uint8_t *end = rows->values + rows->value_offsets[row + 1];
    read.umi = leading_umi((bytes){tags, end});
    read.other_tags = (bytes){read.umi.at == tags ? tags : read.umi.end + 1, end};
    return read;
}

static void put_template(joined_reads *out, bytes name, const unpacked *reads, int count) {
    int64_t name_at = out->text_size, row = out->count++;
    out->text_size = put_all(out->text + name_at, name) - out->text;
    bytes shared = count_of(reads[0].umi) ? reads[0].umi : reads[count - 1].umi;
    if (!count_of(shared)) shared = umi_in_name(name);
    for (int mate = 0; mate < 2; mate++) {
        uint8_t *tags = out->tags[mate] + out->tag_offsets[mate][row];
        out->fields[mate][row] = (read_fields){0};
        if (mate < count) {
            const unpacked *read = reads + mate;
            int length = read->head.length, reverse = !!(read->head.flag & BAM_REVERSE);
            int64_t at = out->text_size;
            put_bases(out->text + at, read->packed, length, reverse);
            const uint8_t *qualities = read->packed + (length + 1) / 2;
            put_qualities(out->text + at + length, qualities, length, reverse);
            out->text_size += 2 * length;
            out->fields[mate][row] = (read_fields){
                .name = name_at, .bases = at, .qualities = at + length, .length = length,
                .name_length = count_of(name), .failed_qc = !!(read->head.flag & BAM_QC_FAIL),
            };
            tags = put_umi(tags, count_of(read->umi) ? read->umi : shared);
            bytes others = read->other_tags;
            tags = put_read_tags(tags, others.at, others.end, length, reverse, 0, length);
        }
        out->tag_offsets[mate][row + 1] = tags - out->tags[mate];
    }
    out->pairs += count == 2;
}

int64_t join_mates(const keyed_reads *rows, joined_reads *out) {
    for (int64_t row = 0, stop = rows->count, count; row < stop; row += count) {
        unpacked reads[2] = {value_at(rows, row)};
        int may_pair = is_of_pair(reads[0].head.flag) && row + 1 < stop;
        count = may_pair && same_key(rows, row, row + 1) ? 2 : 1;
        if (count == 2) {
            unpacked next = value_at(rows, row + 1);
            if (!((reads[0].head.flag ^ next.head.flag) & BAM_FIRST)) return row;
            if (row + 2 < stop && same_key(rows, row, row + 2)) return row;
            if (next.head.flag & BAM_FIRST) reads[1] = reads[0], reads[0] = next;
            else reads[1] = next;
        }
        bytes key = key_at(rows, row);
        put_template(out, (bytes){key.at + KEY_PREFIX_BYTES, key.end}, reads, count);
    }
    return -1;
}

void sum_rows(const keyed_reads *rows, uint8_t *room, uint64_t *sums) {
    for (int64_t row = 0; row < rows->count; row++) {
        unpacked read = value_at(rows, row);
        int flag = read.head.flag, length = read.head.length, reverse = !!(flag & BAM_REVERSE);
        put_bases(room, read.packed, length, reverse);
        put_qualities(room + length, read.packed + (length + 1) / 2, length, reverse);
        bytes key = key_at(rows, row);
        summed_read summed = {
            .name = {key.at + KEY_PREFIX_BYTES, key.end}, .bases = {room, room + length},
            .qualities = {room + length, room + 2 * length}, .umi = read.umi,
            .mate = !is_of_pair(flag) ? 0 : flag & BAM_FIRST ? 1 : 2,
            .failed_filter = flag & BAM_QC_FAIL,
        };
        add_read(&summed, sums + SUM_KINDS * (key.at[0] << 8 | key.at[1]));
    }
}
