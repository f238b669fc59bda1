/* From a BAM record to the few facts that decide whether it is a duplicate. */
#include "formats/consensus_tags.h"
#include "formats/five_prime.h"
#include "tools/markdup/markdup.h"

/* Picard's score: the qualities from 15 up, capped so that a pair's sum fits in 16 bits. */
enum { LEAST_SCORED_QUALITY = 15, MOST_SCORE = 16383, QC_FAIL_PENALTY = 16384 };

typedef struct {
    const uint8_t *data;
    size_t size;
} text;

static inline uint64_t fold(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* 128 bits, so that no two of a billion names meet. */
static template_id hash_text(template_id hash, text t) {
    for (size_t done = 0; done <= t.size; done += 8) {
        uint64_t word = 0;
        if (t.size - done >= 8) memcpy(&word, t.data + done, 8);
        else for (size_t i = done; i < t.size; i++) word = word << 8 | t.data[i];
        hash.halves[0] = fold(hash.halves[0] ^ word ^ 0x243f6a8885a308d3, 0x9e3779b97f4a7c15);
        hash.halves[1] = fold(hash.halves[1] + word + 0x13198a2e03707344, 0xd1b54a32d192ed03);
    }
    return hash;
}

typedef struct {
    text read_group, umi, molecule;
    const uint8_t *long_cigar;
    bool has_rx, is_consensus;
} useful_tags;

static useful_tags find_tags(const bam_record *r, const char umi_tag[2]) {
    useful_tags found = {{(const uint8_t *)"", 0}};
    const uint8_t *end = bam_end(r);
    for (const uint8_t *tag = bam_tags(r), *next; (next = bam_next_tag(tag, end)); tag = next) {
        text value = {tag + 3, next - tag - 3 - (tag[2] == 'Z')};
        if (!memcmp(tag, "RGZ", 3)) found.read_group = value;
        else if (!memcmp(tag, "CGBI", 4)) found.long_cigar = tag + 4;
        else if (!memcmp(tag, "RXZ", 3)) found.has_rx = true;
        else if (!memcmp(tag, "MI", 2)) found.molecule = value;
        else found.is_consensus |= marks_consensus(tag);
        if (!memcmp(tag, umi_tag, 2)) found.umi = value;
    }
    return found;
}

static uint16_t find_read_group(column ids, text id) {
    for (int64_t low = 0, high = ids.count; low < high;) {
        int64_t middle = (low + high) / 2;
        size_t size = ids.offsets[middle + 1] - ids.offsets[middle];
        const uint8_t *listed = ids.data + ids.offsets[middle];
        int order = memcmp(listed, id.data, size < id.size ? size : id.size);
        if (!order && size == id.size) return middle;
        if (order ? order < 0 : size < id.size) low = middle + 1;
        else high = middle;
    }
    return ids.count;
}

typedef struct {
    text id;
    int number;
    template_id hash;
} known_group;

/* A record is nearly always of the read group of the one before. */
static uint16_t look_up_group(known_group *latest, const marking_rules *rules, text id) {
    if (latest->number < 0 || id.size != latest->id.size || memcmp(id.data, latest->id.data, id.size))
        *latest = (known_group){id, find_read_group(rules->read_group_ids, id),
                                hash_text((template_id){{0}}, id)};
    return latest->number;
}

static int16_t score(const bam_record *r) {
    enum { SUMMED = 512 }; /* qualities whose sum fits 16 bits, and so twice as many in a vector */
    const int8_t *qualities = (const int8_t *)bam_qualities(r); /* absent ones are then -1 */
    uint64_t sum = 0;
    for (int64_t start = 0; start < r->length; start += SUMMED) {
        int64_t end = start + SUMMED < r->length ? start + SUMMED : r->length;
        uint16_t part = 0;
        for (int64_t i = start; i < end; i++)
            part += (uint8_t)(qualities[i] >= LEAST_SCORED_QUALITY ? qualities[i] : 0);
        sum += part;
    }
    int capped = sum < MOST_SCORE ? sum : MOST_SCORE;
    return r->flag & BAM_QC_FAIL ? capped - QC_FAIL_PENALTY : capped;
}

static const uint8_t UMI_LETTER[256] = {
    ['A'] = UMI_A, ['C'] = UMI_C, ['G'] = UMI_G, ['T'] = UMI_T, ['N'] = UMI_N,
    ['a'] = UMI_A, ['c'] = UMI_C, ['g'] = UMI_G, ['t'] = UMI_T, ['n'] = UMI_N,
    ['-'] = UMI_DASH, ['+'] = UMI_DASH, ['_'] = UMI_DASH,
};

/* Its parts, joined by dashes. */
static umi_code encode_umi(const text *parts, int count) {
    umi_code code = 0;
    size_t letters = 0;
    bool fits = true;
    for (int part = 0; part < count; part++) {
        if (part) code = code << 3 | UMI_DASH, letters++;
        for (size_t i = 0; i < parts[part].size; i++, letters++) {
            code = code << 3 | UMI_LETTER[parts[part].data[i]];
            fits &= (code & 7) != 0;
        }
    }
    if (fits && letters <= UMI_LETTERS) return code << 3 * (UMI_LETTERS - letters);
    template_id hash = {{0}};
    for (int part = 0; part < count; part++) hash = hash_text(hash, parts[part]);
    return UMI_HASHED | (umi_code)hash.halves[0] << 64 | hash.halves[1];
}

/* Returns whether it has two parts. The one at the read's own end is put first, so that the reads
 * at one end of a molecule agree, whichever strand they are from. */
static bool encode_duplex_umi(text umi, read_facts *read) {
    size_t dash = 0, dashes = 0;
    for (size_t i = 0; i < umi.size; i++)
        if (UMI_LETTER[umi.data[i]] == UMI_DASH) dash = i, dashes++;
    if (dashes != 1) return false;
    text parts[2];
    bool second = is_second_read(read->flag);
    parts[second] = (text){umi.data, dash};
    parts[!second] = (text){umi.data + dash + 1, umi.size - dash - 1};
    read->umi = encode_umi(parts, 2);
    return true;
}

static int count_kind(uint16_t flag) {
    if (flag & BAM_UNMAPPED) return UNMAPPED_READS;
    if (flag & (BAM_SECONDARY | BAM_SUPPLEMENTARY)) return SECONDARY_READS;
    return flag & BAM_PAIRED && !(flag & BAM_MATE_UNMAPPED) ? PAIRED_READS : UNPAIRED_READS;
}

int64_t describe_reads(const marking_rules *rules, column records, uint64_t first_position,
                       template_id *ids, read_facts *reads, int64_t *counts, int64_t *first_rows) {
    int64_t written = 0;
    known_group latest = {.number = -1};
    for (int64_t row = 0; row < records.count; row++) {
        bam_prefetch(records.data, records.offsets, row, records.count);
        const bam_record *r = (const bam_record *)(records.data + records.offsets[row]);
        useful_tags tags = find_tags(r, rules->umi_tag);
        uint16_t group = look_up_group(&latest, rules, tags.read_group);
        int kind = count_kind(r->flag);
        int64_t *own_counts = counts + rules->libraries[group] * COUNT_KINDS;
        own_counts[kind]++;
        if (first_rows[group] < 0) first_rows[group] = row;
        bool competes = kind == PAIRED_READS || kind == UNPAIRED_READS;
        if (!competes && !rules->whole_templates) continue;

        text name = {(const uint8_t *)bam_name(r), r->name_size - 1};
        ids[written] = hash_text(latest.hash, name);
        read_facts *read = reads + written++;
        *read = (read_facts){first_position + row, .contig = r->contig, .start = r->position,
                             .mate_contig = r->mate_contig, .mate_start = r->mate_position,
                             .read_group = group, .flag = r->flag};
        if (!competes) continue;
        /* Two consensus reads are two molecules, however near their UMIs are. */
        bool is_molecule = tags.is_consensus && tags.molecule.size && rules->umi_tag[0];
        if (is_molecule) read->umi = encode_umi(&tags.molecule, 1);
        else if (tags.umi.size && !rules->duplex_umi) read->umi = encode_umi(&tags.umi, 1);
        else if (tags.umi.size && !encode_duplex_umi(tags.umi, read)) return -1 - row;
        read->five_prime = unclipped_five_prime(r, tags.long_cigar);
        read->score = score(r);
        read->mate_is_placed = kind == PAIRED_READS && r->mate_contig >= 0;
        find_place(bam_name(r), name.size, read);
        own_counts[PAIRED_WITHOUT_PLACE] += kind == PAIRED_READS && read->place == NO_PLACE;
        own_counts[PAIRED_IN_FIELDS] += kind == PAIRED_READS && read->place == PLACE_IN_FIELD;
        own_counts[UMIS_UNUSED] += tags.has_rx && !rules->umi_tag[0];
        own_counts[UMIS_NOT_BASES] += read->umi >= UMI_HASHED && !is_molecule;
    }
    return written;
}
