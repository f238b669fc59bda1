/* From a BAM record to the few facts that decide whether it is a duplicate. */
#include "formats/bam_record.h"
#include "tools/markdup/markdup.h"

/* Picard's score: the qualities from 15 up, capped so that a pair's sum fits in 16 bits. */
enum { LEAST_SCORED_QUALITY = 15, MOST_SCORE = 16383, QC_FAIL_PENALTY = 16384 };
enum { MOST_NAME_FIELDS = 8 };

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
    text read_group, umi;
    const uint8_t *long_cigar;
} useful_tags;

static useful_tags find_tags(const bam_record *r, const char umi_tag[2]) {
    useful_tags found = {{(const uint8_t *)"", 0}};
    const uint8_t *end = bam_end(r);
    for (const uint8_t *tag = bam_tags(r), *next; (next = bam_next_tag(tag, end)); tag = next) {
        text value = {tag + 3, next - tag - 3 - (tag[2] == 'Z')};
        if (!memcmp(tag, "RGZ", 3)) found.read_group = value;
        else if (!memcmp(tag, "CGBI", 4)) found.long_cigar = tag + 4;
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

static inline bool is_clip(uint32_t op) {
    return cigar_kind(op) == CIGAR_SOFT_CLIP || cigar_kind(op) == CIGAR_HARD_CLIP;
}

/* Where the first base sequenced would lie if nothing were clipped. */
static int32_t unclipped_five_prime(const bam_record *r, const uint8_t *long_cigar) {
    const bam_cigar_op *cigar = bam_cigar(r);
    int64_t count = r->cigar_count, place = r->position;
    if (long_cigar && count == 2 && cigar_kind(cigar[1]) == CIGAR_SKIP) {
        count = *(const bam_cigar_op *)long_cigar;
        cigar = (const bam_cigar_op *)long_cigar + 1;
    }
    if (!(r->flag & BAM_REVERSE)) {
        for (int64_t i = 0; i < count && is_clip(cigar[i]); i++) place -= cigar_length(cigar[i]);
        return (int32_t)place;
    }
    for (; count && is_clip(cigar[count - 1]); count--) place += cigar_length(cigar[count - 1]);
    for (int64_t i = 0; i < count; i++)
        if (cigar_uses_reference(cigar[i])) place += cigar_length(cigar[i]);
    return (int32_t)(place - 1);
}

static int16_t score(const bam_record *r) {
    const int8_t *qualities = (const int8_t *)bam_qualities(r); /* absent ones are then -1 */
    uint32_t sum = 0;
    for (int32_t i = 0; i < r->length; i++)
        sum += (uint8_t)(qualities[i] >= LEAST_SCORED_QUALITY ? qualities[i] : 0);
    int capped = sum < MOST_SCORE ? sum : MOST_SCORE;
    return r->flag & BAM_QC_FAIL ? capped - QC_FAIL_PENALTY : capped;
}

/* The number at the start of a field: "1234#ACGT/1" and "1234_ACGT" are both 1234. */
static bool leading_number(const char *field, int32_t *number) {
    bool negative = *field == '-';
    const char *digit = field + negative;
    uint32_t value = 0;
    for (; *digit >= '0' && *digit <= '9'; digit++) value = value * 10 + (*digit - '0');
    *number = (int32_t)(negative ? -value : value);
    return digit > field + negative;
}

/* Illumina names have five or seven fields that end in lane:tile:x:y, and perhaps then a UMI. */
static void find_place(const char *name, size_t size, read_facts *read) {
    const char *fields[MOST_NAME_FIELDS] = {name}, *end = name + size;
    int count = 1;
    for (const char *at = name; at < end; at++) {
        if (*at != ':') continue;
        if (count == MOST_NAME_FIELDS) return;
        fields[count++] = at + 1;
    }
    int32_t lane, tile, x, y;
    bool has_umi = count == 8 || (count == 6 && !leading_number(fields[5], &y));
    count -= has_umi;
    if ((count == 5 || count == 7) && leading_number(fields[count - 3], &tile) &&
        leading_number(fields[count - 2], &x) && leading_number(fields[count - 1], &y)) {
        /* One read group may hold several lanes, which all number their tiles alike. */
        leading_number(fields[count - 4], &lane);
        read->tile = tile ^ (uint32_t)lane << 24, read->x = x, read->y = y;
        read->place = has_umi ? PLACE_BEFORE_UMI : PLACE_AT_END;
    }
}

static int count_kind(uint16_t flag) {
    if (flag & BAM_UNMAPPED) return UNMAPPED_READS;
    if (flag & (BAM_SECONDARY | BAM_SUPPLEMENTARY)) return SECONDARY_READS;
    return flag & BAM_PAIRED && !(flag & BAM_MATE_UNMAPPED) ? PAIRED_READS : UNPAIRED_READS;
}

int64_t describe_reads(const marking_rules *rules, column records, uint64_t first_position,
                       template_id *ids, read_facts *reads, int64_t *counts, int64_t *first_rows) {
    int64_t written = 0;
    for (int64_t row = 0; row < records.count; row++) {
        const bam_record *r = (const bam_record *)(records.data + records.offsets[row]);
        useful_tags tags = find_tags(r, rules->umi_tag);
        uint16_t group = find_read_group(rules->read_group_ids, tags.read_group);
        int kind = count_kind(r->flag);
        counts[rules->libraries[group] * COUNT_KINDS + kind]++;
        if (first_rows[group] < 0) first_rows[group] = row;
        bool competes = kind == PAIRED_READS || kind == UNPAIRED_READS;
        if (!competes && !rules->whole_templates) continue;

        text name = {(const uint8_t *)bam_name(r), r->name_size - 1};
        ids[written] = hash_text(hash_text((template_id){{0}}, tags.read_group), name);
        read_facts *read = reads + written++;
        *read = (read_facts){first_position + row, .read_group = group, .flag = r->flag};
        if (!competes) continue;
        read->umi = tags.umi.data ? hash_text((template_id){{0}}, tags.umi).halves[0] : 0;
        read->contig = r->contig;
        read->start = r->position;
        read->five_prime = unclipped_five_prime(r, tags.long_cigar);
        read->score = score(r);
        read->mate_is_placed = kind == PAIRED_READS && r->mate_contig >= 0;
        find_place(bam_name(r), name.size, read);
    }
    return written;
}
