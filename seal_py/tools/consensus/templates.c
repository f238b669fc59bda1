/* From a template's aligned records to the calls that vote in its family.
 *
 * Where the mates overlap, each takes the other's evidence. Each is then turned into the order of
 * sequencing, masked where it is poor, and cut where it runs past its mate's start into adapter. */
#include "formats/consensus_tags.h"
#include "tools/consensus/consensus.h"

/* As the reference runs. */
typedef struct {
    const bam_record *record;
    int64_t start, last;
    int past_mate;
    uint8_t bases[LONGEST_READ + 1], qualities[LONGEST_READ];
} aligned_read;

/* A run of bases that each have a place on the reference. */
typedef struct {
    const bam_cigar_op *op, *end;
    int64_t place;
    int offset, length;
} block;

static inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t greater(int64_t a, int64_t b) { return a > b ? a : b; }
static inline bool is_mapped(const bam_record *r) { return !(r->flag & BAM_UNMAPPED); }
static inline bool is_reverse(const bam_record *r) { return r->flag & BAM_REVERSE; }

static uint8_t BASE_PAIRS[256][2];

__attribute__((constructor)) static void fill_base_pairs(void) {
    static const uint8_t bases[16] = {4, 0, 1, 4, 2, 4, 4, 4, 3, 4, 4, 4, 4, 4, 4, 4};
    for (int byte = 0; byte < 256; byte++)
        BASE_PAIRS[byte][0] = bases[byte >> 4], BASE_PAIRS[byte][1] = bases[byte & 15];
}

static void unpack(const bam_record *r, aligned_read *read) {
    read->record = r, read->past_mate = 0;
    read->start = r->position, read->last = r->position + bam_reference_span(r) - 1;
    const uint8_t *packed = bam_bases(r);
    for (int i = 0, length = r->length; i < length; i += 2)
        memcpy(read->bases + i, BASE_PAIRS[packed[i / 2]], 2);
    memcpy(read->qualities, bam_qualities(r), r->length);
}

static block before_blocks(const bam_record *r) {
    return (block){bam_cigar(r), bam_cigar(r) + r->cigar_count, r->position};
}

static bool next_block(block *b) {
    b->place += b->length, b->offset += b->length;
    while (b->op < b->end) {
        uint32_t op = *b->op++;
        b->length = cigar_length(op);
        if (cigar_uses_read(op) && cigar_uses_reference(op)) return true;
        b->offset += cigar_uses_read(op) * b->length;
        b->place += cigar_uses_reference(op) * b->length;
    }
    return false;
}

/* Qualities add where the bases agree. Elsewhere the better base wins by the difference. */
static void reconcile(uint8_t *restrict bases, uint8_t *restrict qualities,
                      uint8_t *restrict mate_bases, uint8_t *restrict mate_qualities, int count) {
    for (int i = 0; i < count; i++) {
        uint8_t a = bases[i], b = mate_bases[i], p = qualities[i], q = mate_qualities[i];
        uint8_t base = p > q ? a : b, quality = a == b ? p + q : p > q ? p - q : q - p;
        bool both = (a | b) < NO_BASE;
        bases[i] = both ? base : a, qualities[i] = both ? quality : p;
        mate_bases[i] = both ? base : b, mate_qualities[i] = both ? quality : q;
    }
}

static void reconcile_overlap(aligned_read *one, aligned_read *other) {
    block a = before_blocks(one->record), b = before_blocks(other->record);
    for (bool more = next_block(&a) && next_block(&b); more;) {
        int64_t start = greater(a.place, b.place);
        int64_t end = lesser(a.place + a.length, b.place + b.length);
        if (start < end) {
            int at = a.offset + (start - a.place), mate_at = b.offset + (start - b.place);
            reconcile(one->bases + at, one->qualities + at, other->bases + mate_at,
                      other->qualities + mate_at, end - start);
        }
        more = next_block(a.place + a.length == end ? &a : &b);
    }
}

/* The read's bases before `place`, which it spans, and with `through` any base at it too. */
static int bases_before(const aligned_read *read, int64_t place, bool through) {
    const bam_cigar_op *op = bam_cigar(read->record), *end = op + read->record->cigar_count;
    int count = 0;
    for (int64_t at = read->start; op < end && at <= place; op++) {
        int length = cigar_length(*op);
        if (cigar_uses_read(*op))
            count += cigar_uses_reference(*op) ? lesser(length, place - at + through) : length;
        if (cigar_uses_reference(*op)) at += length;
    }
    return count;
}

static int bases_after(const aligned_read *read, int64_t place) {
    return read->record->length - bases_before(read, place, true);
}

/* The mates are compared from a place that both span, so an indel does not shift the cut. If there
 * is none, clipped bases are taken to go on along the reference. */
static void measure_past_mates(aligned_read *forward, aligned_read *reverse) {
    if (forward->start > reverse->last) return;
    if (forward->last < reverse->start) {
        forward->past_mate = greater(0, forward->last + bases_after(forward, forward->last) -
                                        reverse->last - bases_after(reverse, reverse->last));
        reverse->past_mate =
            greater(0, forward->start - bases_before(forward, forward->start, false) -
                       reverse->start + bases_before(reverse, reverse->start, false));
        return;
    }
    int64_t first = greater(forward->start, reverse->start);
    int64_t last = lesser(forward->last, reverse->last);
    forward->past_mate = greater(0, bases_after(forward, last) - bases_after(reverse, last));
    reverse->past_mate =
        greater(0, bases_before(reverse, first, false) - bases_before(forward, first, false));
}

static void compare_mates(aligned_read *reads) {
    const bam_record *a = reads[0].record, *b = reads[1].record;
    if (!is_mapped(a) || !is_mapped(b) || a->contig != b->contig) return;
    reconcile_overlap(reads, reads + 1);
    if (is_reverse(a) != is_reverse(b))
        measure_past_mates(reads + is_reverse(a), reads + is_reverse(b));
}

/* Returns how many there are, without those past the mate and any masked ones at the end. */
static int make_calls(const aligned_read *restrict read, uint8_t *restrict calls) {
    int length = read->record->length, i = 0;
    uint8_t flip = is_reverse(read->record) ? 3 : 0;
    for (int at = 0; at < length; at++) {
        uint8_t base = read->bases[at], quality = read->qualities[at];
        uint8_t capped = quality < MOST_CALL_QUALITY ? quality : MOST_CALL_QUALITY;
        uint8_t call = (capped - CALL_OFFSET) * 4 + (base ^ flip);
        calls[at] = (base < NO_BASE) & (quality >= LEAST_CALL_QUALITY) ? call : 0;
    }
    for (uint64_t low, high; flip && 2 * (i + 8) <= length; i += 8) {
        memcpy(&low, calls + i, 8), memcpy(&high, calls + length - 8 - i, 8);
        low = __builtin_bswap64(low), high = __builtin_bswap64(high);
        memcpy(calls + i, &high, 8), memcpy(calls + length - 8 - i, &low, 8);
    }
    for (; flip && 2 * i < length; i++) {
        uint8_t low = calls[i];
        calls[i] = calls[length - 1 - i], calls[length - 1 - i] = low;
    }
    length = greater(0, length - read->past_mate);
    while (length && !calls[length - 1]) length--;
    return length;
}

/* The CIGAR of the first `length` bases sequenced. Clips count as matches. Returns its size. */
static int put_ops(const bam_record *r, int length, bam_cigar_op *ops) {
    int count = 0;
    for (int i = 0; i < r->cigar_count && length; i++) {
        uint32_t op = bam_cigar(r)[is_reverse(r) ? r->cigar_count - 1 - i : i];
        int kind = cigar_kind(op), size = cigar_length(op);
        if (cigar_uses_read(op)) size = lesser(size, length), length -= size;
        if (kind != CIGAR_INSERTION && kind != CIGAR_DELETION) kind = CIGAR_MATCH;
        if (count && cigar_kind(ops[count - 1]) == kind) ops[count - 1] += size << 4;
        else ops[count++] = size << 4 | kind;
    }
    return count;
}

static uint32_t hash_name(const bam_record *r) {
    uint64_t hash = 0;
    for (const char *at = bam_name(r); *at; at++) hash = (hash + (uint8_t)*at) * 0x9e3779b97f4a7c15;
    return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

/* A read at MAPQ 0 may lie apart from its copies, so its family can't be known. */
static template_fate judge(const bam_record **mates, int count, const uint8_t *umi) {
    bool any_mapped = false, any_unsure = false, any_failed = false;
    for (int mate = 0; mate < count; mate++) {
        any_mapped |= is_mapped(mates[mate]);
        any_unsure |= is_mapped(mates[mate]) && !mates[mate]->mapq;
        any_failed |= mates[mate]->flag & BAM_QC_FAIL;
    }
    if (is_consensus(mates[0])) return ALREADY_CONSENSUS;
    if (!umi || umi[2] != 'Z' || !umi[3]) return WITHOUT_UMI;
    if (strchr((const char *)umi + 3, 'N')) return UMI_WITH_N;
    return any_failed ? FAILED_QC : !any_mapped || any_unsure ? UNPLACED : USED;
}

static uint8_t *put_template(const bam_record **mates, int count, const char *umi, uint8_t *to) {
    aligned_read reads[2];
    for (int mate = 0; mate < count; mate++) unpack(mates[mate], reads + mate);
    if (count == 2) compare_mates(reads);
    template_head *head = (template_head *)to;
    *head = (template_head){.umi_length = strnlen(umi, LONGEST_UMI), .is_pair = count == 2};
    to = (uint8_t *)memcpy(head + 1, umi, head->umi_length) + head->umi_length;
    for (int mate = 0; mate < count; mate++) {
        int length = head->lengths[mate] = make_calls(reads + mate, to);
        head->op_counts[mate] = put_ops(mates[mate], length, (bam_cigar_op *)(to + length));
        to += length + head->op_counts[mate] * sizeof(bam_cigar_op);
    }
    return to;
}

void prepare_templates(const uint8_t *records, const int64_t *offsets, int64_t count,
                       uint64_t first_position, uint16_t library, prepared *out) {
    const bam_record *mates[2];
    int found = 0;
    for (int64_t row = 0; row < count; row++) {
        const bam_record *r = (const bam_record *)(records + offsets[row]);
        if (r->flag & (BAM_SECONDARY | BAM_SUPPLEMENTARY)) continue;
        mates[found++] = r;
        if (r->flag & BAM_PAIRED && found < 2) continue;
        const uint8_t *umi = bam_find_tag(mates[0], "RX");
        template_fate fate = judge(mates, found, umi);
        out->fates[fate]++;
        if (fate == USED) {
            uint8_t *to = out->values + out->offsets[out->count];
            out->keys[out->count++] = (template_key){
                __builtin_bswap64(first_position + row), __builtin_bswap16(library), hash_name(r)};
            to = put_template(mates, found, (const char *)umi + 3, to);
            out->offsets[out->count] = to - out->values;
        }
        found = 0;
    }
}
