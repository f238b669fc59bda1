/* A record is packed by leaving out what its sort key, the genome and its split's model predict.
 * That is as small as zstd makes it, at a fifth of the cost, and each record stands alone, so it
 * stays packed while it is sorted, spilled and merged.
 *
 *     head        the form of the parts below, the flag, MAPQ and length, and the name's sizes
 *     mate        its distance and the template's length in 16 bits, or the three fields
 *     name        what follows the start that it shares with the model's
 *     CIGAR       nothing for one match
 *     bases       the bytes that differ from the genome's, with their offsets; or all
 *     qualities   a bit for each, and those that are not the model's; or 6 bits each; or all
 *     tags        the sizes of the start and the end that they share with the model's, and the rest
 *
 * Only Seal's own checksummed spills are unpacked, so nothing is checked again. */
#include "pipeline/packing.h"

#define INLINE static inline __attribute__((always_inline))

enum { WHOLE = 1, FAR_MATE = 2, OWN_CIGAR = 4, ALL_BASES = 8, FEW_QUALITIES = 16, SIX_BITS = 32 };
enum { KEY_BYTES = 16, VECTOR = 16, MODEL_SAMPLE = 64, PREFETCH_DISTANCE = 8 };
/* Bases. Offsets then fit a byte, and the genome's margin covers a read that hangs off its end. */
enum { LONGEST_PREDICTED = 510 };

typedef struct __attribute__((packed, may_alias)) {
    uint8_t form, mapq, shared_name, name_size;
    uint16_t flag, length;
} packed_head;

typedef uint8_t vector __attribute__((vector_size(VECTOR), aligned(1), may_alias));
typedef int16_t loose_int16 __attribute__((aligned(1), may_alias));

/* Knowing that a size is small, GCC copies by an instruction that is slower to start than a call. */
INLINE size_t unbounded(size_t size) {
    if (!__builtin_constant_p(size)) __asm__("" : "+r"(size));
    return size;
}

INLINE uint8_t *put(uint8_t *out, const void *from, size_t size) {
    return (uint8_t *)memcpy(out, from, unbounded(size)) + size;
}

INLINE const uint8_t *take(const uint8_t *in, void *to, size_t size) {
    memcpy(to, in, unbounded(size));
    return in + size;
}

INLINE int shared_start(const uint8_t *a, const uint8_t *b, int most) {
    int at = 0;
    for (uint64_t difference; at + 8 <= most; at += 8)
        if ((difference = load_word(a + at) ^ load_word(b + at)))
            return at + __builtin_ctzll(difference) / 8;
    while (at < most && a[at] == b[at]) at++;
    return at;
}

INLINE int shared_end(const uint8_t *a_end, const uint8_t *b_end, int most) {
    int at = 0;
    for (uint64_t difference; at + 8 <= most; at += 8)
        if ((difference = load_word(a_end - at - 8) ^ load_word(b_end - at - 8)))
            return at + __builtin_clzll(difference) / 8;
    return at;
}

INLINE uint16_t usual_bin(const bam_record *r) {
    return bam_bin(r->position, r->position + max_int64(bam_reference_span(r), 1));
}

/* ---- Bases ---- */

#define TWO(a) (16 << ((a) & 3) | 1 << ((a) >> 2 & 3))
#define FOUR(a) (TWO(a) | TWO((a) >> 4) << 8)
#define ROW4(a) FOUR(a), FOUR(a + 1), FOUR(a + 2), FOUR(a + 3)
#define ROW16(a) ROW4(a), ROW4(a + 4), ROW4(a + 8), ROW4(a + 12)
#define ROW64(a) ROW16(a), ROW16(a + 16), ROW16(a + 32), ROW16(a + 48)
/* For four bases of the genome, BAM's two bytes. */
static const uint16_t AS_BAM[256] = {ROW64(0), ROW64(64), ROW64(128), ROW64(192)};

/* Where the read's first base lies if it has no gap. */
INLINE int64_t first_base(packed_genome genome, const bam_record *r) {
    uint32_t op = r->cigar_count ? bam_cigar(r)[0] : 0;
    int64_t clipped = cigar_kind(op) == CIGAR_SOFT_CLIP ? cigar_length(op) : 0;
    return genome.contigs[r->contig].start + r->position - min_int64(clipped, r->length);
}

INLINE bool is_predictable(packed_genome genome, const bam_record *r) {
    return r->contig >= 0 && r->position >= 0 && r->length <= LONGEST_PREDICTED &&
           genome.contigs[r->contig].start + r->position < genome.contigs[r->contig].end;
}

/* Writes whole vectors. */
INLINE void predict_bases(uint8_t *out, packed_genome genome, const bam_record *r) {
    int64_t start = first_base(genome, r);
    for (int at = 0, length = r->length; at < length; at += BASES_PER_WORD) {
        uint64_t word = bases_at(genome.bases, start + at);
#pragma GCC unroll 8
        for (int byte = 0; byte < 8; byte++)
            memcpy(out + at / 2 + 2 * byte, AS_BAM + (word >> 8 * byte & 255), 2);
    }
}

/* NULL if the differences would take more room than the bases. */
INLINE uint8_t *put_differences(uint8_t *out, packed_genome genome, const bam_record *r) {
    uint8_t predicted[LONGEST_PREDICTED / 2 + 2 * VECTOR], *end = out + 1;
    const uint8_t *bases = bam_bases(r);
    int size = (r->length + 1) / 2;
    predict_bases(predicted, genome, r);
    for (int at = 0; (at += shared_start(bases + at, predicted + at, size - at)) < size; at++) {
        if (end + 2 > out + size) return NULL;
        *end++ = at;
        *end++ = bases[at];
    }
    *out = (end - out) / 2;
    return end;
}

INLINE const uint8_t *take_differences(const uint8_t *in, packed_genome genome, bam_record *r) {
    uint8_t *bases = bam_bases(r);
    predict_bases(bases, genome, r);
    for (int left = *in++; left; left--, in += 2) bases[in[0]] = in[1];
    return in;
}

/* ---- Qualities ---- */

/* Six bits take a tenth of the time of a list of the unusual ones, so that must be far smaller. */
INLINE int quality_form(const uint8_t *qualities, int length, uint8_t usual) {
    if (length < VECTOR || length > LONGEST_PREDICTED) return 0;
    vector any = *(const vector *)(qualities + length - VECTOR), counts = {0};
    for (int at = 0; at + VECTOR <= length; at += VECTOR) {
        vector some = *(const vector *)(qualities + at);
        any |= some;
        counts -= (vector)(some == usual);
    }
    uint64_t words[4];
    memcpy(words, &any, VECTOR);
    memcpy(words + 2, &counts, VECTOR);
    uint64_t sums = words[2] + words[3];
    sums = (sums + (sums >> 8)) & 0x00ff00ff00ff00ff;
    int saved = (sums * 0x0001000100010001 >> 48) - (length + 7) / 8;
    bool fits_six_bits = length >= 4 * VECTOR && !((words[0] | words[1]) & EACH_BYTE(0xc0));
    return saved > (fits_six_bits ? length * 2 / 5 : 0) ? FEW_QUALITIES : fits_six_bits ? SIX_BITS : 0;
}

/* A bit for each byte of the word that is not 0. */
INLINE uint64_t bytes_set(uint64_t word) {
    word |= (word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f);
    return (word & EACH_BYTE(0x80)) * 0x0002040810204081 >> 56;
}

/* For each 64 qualities, their bits and then the unusual ones. There are 8 qualities or more. */
INLINE uint8_t *put_unusual(uint8_t *out, const uint8_t *qualities, int length, uint8_t usual) {
    for (int start = 0; start < length; start += 64) {
        uint64_t bits = 0;
        for (int at = start; at < start + 64 && at < length; at += 8) {
            int from = min_int64(at, length - 8);
            *out = bytes_set(load_word(qualities + from) ^ EACH_BYTE(usual)) >> (at - from);
            bits |= (uint64_t)*out++ << (at - start);
        }
        for (; bits; bits &= bits - 1) *out++ = qualities[start + __builtin_ctzll(bits)];
    }
    return out;
}

INLINE const uint8_t *take_unusual(const uint8_t *in, uint8_t *qualities, int length,
                                   uint8_t usual) {
    memset(qualities, usual, unbounded(length));
    for (int start = 0; start < length; start += 64) {
        uint64_t bits = 0;
        for (int at = 0; at < 64 && start + at < length; at += 8) bits |= (uint64_t)*in++ << at;
        for (; bits; bits &= bits - 1) qualities[start + __builtin_ctzll(bits)] = *in++;
    }
    return in;
}

/* The last quarter goes into the top bits of the other three. The last vectors overlap. */
INLINE uint8_t *put_six_bits(uint8_t *out, const uint8_t *qualities, int length) {
    int quarter = length / 4;
    for (int next = 0; next < quarter; next += VECTOR) {
        int at = min_int64(next, quarter - VECTOR);
        vector last = *(const vector *)(qualities + 3 * quarter + at);
        for (int part = 0; part < 3; part++, last >>= 2)
            *(vector *)(out + part * quarter + at) =
                *(const vector *)(qualities + part * quarter + at) | last << 6;
    }
    out += 3 * quarter;
    for (int at = 4 * quarter; at < length; at++) *out++ = qualities[at];
    return out;
}

INLINE const uint8_t *take_six_bits(const uint8_t *in, uint8_t *qualities, int length) {
    int quarter = length / 4;
    for (int next = 0; next < quarter; next += VECTOR) {
        int at = min_int64(next, quarter - VECTOR);
        vector last = {0};
        for (int part = 0; part < 3; part++) {
            vector both = *(const vector *)(in + part * quarter + at);
            *(vector *)(qualities + part * quarter + at) = both & 63;
            last = last >> 2 | (both & 0xc0) >> 2;
        }
        *(vector *)(qualities + 3 * quarter + at) = last;
    }
    in += 3 * quarter;
    for (int at = 4 * quarter; at < length; at++) qualities[at] = *in++;
    return in;
}

/* ---- Records ---- */

INLINE const bam_record *record_at(column records, int64_t row) {
    return (const bam_record *)(records.data + records.offsets[row]);
}

/* Of the first records, that with the shortest tags is a perfect match, as most are. */
void choose_model(record_model *model, column records) {
    *model = (record_model){0};
    int64_t seen[256] = {0}, shortest = INT64_MAX;
    for (int64_t row = 0; row < min_int64(records.count, MODEL_SAMPLE); row++) {
        const bam_record *r = record_at(records, row);
        for (const uint8_t *at = bam_qualities(r); at < bam_tags(r); at++)
            if (++seen[*at] > seen[model->quality]) model->quality = *at;
        int64_t size = bam_end(r) - bam_tags(r), end = min_int64(size, MODEL_END_BYTES);
        int64_t rank = r->flag & (BAM_UNMAPPED | BAM_MATE_UNMAPPED) ? size + INT32_MAX : size;
        if (rank >= shortest) continue;
        shortest = rank;
        memcpy(model->name, bam_name(r), min_int64(r->name_size, MODEL_NAME_BYTES));
        memcpy(model->tags_start, bam_tags(r), min_int64(size, MODEL_START_BYTES));
        memcpy(model->tags_end + MODEL_END_BYTES - end, bam_end(r) - end, end);
    }
}

INLINE uint8_t *pack(uint8_t *out, packed_genome genome, const record_model *model,
                     const bam_record *r) {
    if (r->length > UINT16_MAX || r->cigar_count > UINT8_MAX || r->bin != usual_bin(r)) {
        *out = WHOLE;
        return put(out + 1, r, sizeof r->block_size + r->block_size);
    }
    const uint8_t *name = (const uint8_t *)bam_name(r), *qualities = bam_qualities(r);
    int length = r->length, form = quality_form(qualities, length, model->quality);
    int shared = shared_start(name, model->name, min_int64(r->name_size, MODEL_NAME_BYTES));
    packed_head *head = (packed_head *)out;
    out += sizeof *head;

    int64_t distance = (int64_t)r->mate_position - r->position;
    if (r->mate_contig == r->contig && distance == (int16_t)distance &&
        r->template_length == (int16_t)r->template_length) {
        out = put(out, (int16_t[]){distance, r->template_length}, 4);
    } else {
        form |= FAR_MATE;
        out = put(out, (const uint8_t *)r + offsetof(bam_record, mate_contig), 12);
    }
    out = put(out, name + shared, r->name_size - shared);
    if (r->cigar_count != 1 || bam_cigar(r)[0] != (uint32_t)length << 4) {
        form |= OWN_CIGAR;
        *out = r->cigar_count;
        out = put(out + 1, bam_cigar(r), 4 * r->cigar_count);
    }

    uint8_t *end = is_predictable(genome, r) ? put_differences(out, genome, r) : NULL;
    form |= end ? 0 : ALL_BASES;
    out = end ? end : put(out, bam_bases(r), (length + 1) / 2);
    out = form & FEW_QUALITIES ? put_unusual(out, qualities, length, model->quality)
          : form & SIX_BITS    ? put_six_bits(out, qualities, length)
                               : put(out, qualities, length);
    *head = (packed_head){form, r->mapq, shared, r->name_size, r->flag, length};

    const uint8_t *tags = bam_tags(r), *tags_end = bam_end(r);
    tags += out[0] = shared_start(tags, model->tags_start,
                                  min_int64(tags_end - tags, MODEL_START_BYTES));
    tags_end -= out[1] = shared_end(tags_end, model->tags_end + MODEL_END_BYTES,
                                    min_int64(tags_end - tags, MODEL_END_BYTES));
    return put(out + 2, tags, tags_end - tags);
}

INLINE void prefetch_bases(packed_genome genome, int32_t contig, int64_t position) {
    if (contig < 0) return;
    const uint64_t *word = genome.bases + (genome.contigs[contig].start + position) / BASES_PER_WORD;
    __builtin_prefetch(word);
    __builtin_prefetch(word + 5);
}

void pack_records(packed_genome genome, const record_model *model, column records, column out) {
    out.offsets[0] = 0;
    for (int64_t row = 0; row < records.count; row++) {
        if (row + 2 * PREFETCH_DISTANCE < records.count) {
            bam_prefetch(records.data, records.offsets, row + PREFETCH_DISTANCE, records.count);
            const bam_record *soon = record_at(records, row + PREFETCH_DISTANCE);
            prefetch_bases(genome, soon->contig, soon->position);
        }
        uint8_t *end = pack(out.data + out.offsets[row], genome, model, record_at(records, row));
        out.offsets[row + 1] = end - out.data;
    }
}

/* `formats.alignments.keys` lays the keys out. */
typedef struct {
    int32_t contig, position;
    uint32_t split;
} key_facts;

INLINE key_facts read_key(const uint8_t *key) {
    uint64_t place = __builtin_bswap64(load_word(key));
    return (key_facts){place >> 32, (int64_t)((uint32_t)place / 2) - 1,
                       __builtin_bswap64(load_word(key + 8)) >> 32};
}

INLINE uint8_t *unpack(bam_record *r, packed_genome genome, const record_model *model,
                       key_facts key, const uint8_t *in, const uint8_t *end) {
    if (*in == WHOLE) return put((uint8_t *)r, in + 1, end - in - 1);
    packed_head head = *(const packed_head *)in;
    in += sizeof head;
    *r = (bam_record){0, key.contig, key.position, head.name_size, head.mapq, 0, 1, head.flag,
                      head.length, key.contig, 0, 0};
    if (head.form & FAR_MATE) {
        in = take(in, (uint8_t *)r + offsetof(bam_record, mate_contig), 12);
    } else {
        r->mate_position = key.position + ((const loose_int16 *)in)[0];
        r->template_length = ((const loose_int16 *)in)[1];
        in += 4;
    }
    memcpy(bam_name(r), model->name, MODEL_NAME_BYTES);
    in = take(in, bam_name(r) + head.shared_name, head.name_size - head.shared_name);
    if (head.form & OWN_CIGAR) {
        r->cigar_count = *in;
        in = take(in + 1, bam_cigar(r), 4 * r->cigar_count);
    } else {
        bam_cigar(r)[0] = head.length << 4;
    }
    r->bin = usual_bin(r);

    uint8_t *qualities = bam_qualities(r), *tags = bam_tags(r);
    in = head.form & ALL_BASES ? take(in, bam_bases(r), (head.length + 1) / 2)
                               : take_differences(in, genome, r);
    in = head.form & FEW_QUALITIES ? take_unusual(in, qualities, head.length, model->quality)
         : head.form & SIX_BITS    ? take_six_bits(in, qualities, head.length)
                                   : take(in, qualities, head.length);

    memcpy(tags, model->tags_start, MODEL_START_BYTES);
    tags = put(tags + in[0], in + 2, end - in - 2);
    tags = put(tags, model->tags_end + MODEL_END_BYTES - in[1], in[1]);
    r->block_size = tags - (uint8_t *)r - sizeof r->block_size;
    return tags;
}

int64_t unpacked_bound(const uint8_t *packed, int64_t size) {
    int64_t length = *packed == WHOLE ? 0 : ((const packed_head *)packed)->length;
    return size + sizeof(bam_record) + sizeof(record_model) + 2 * length + 2 * VECTOR;
}

int64_t unpack_records(packed_genome genome, const record_model *models, const uint8_t *keys,
                       column packed, column out, int64_t room) {
    int64_t row = out.offsets[0] = 0;
    for (; row < packed.count; row++) {
        const uint8_t *in = packed.data + packed.offsets[row];
        const uint8_t *end = packed.data + packed.offsets[row + 1];
        if (out.offsets[row] + unpacked_bound(in, end - in) > room) break;
        if (row + PREFETCH_DISTANCE < packed.count) {
            key_facts soon = read_key(keys + KEY_BYTES * (row + PREFETCH_DISTANCE));
            prefetch_bases(genome, soon.contig, soon.position);
            __builtin_prefetch(models + soon.split);
        }
        key_facts key = read_key(keys + KEY_BYTES * row);
        bam_record *r = (bam_record *)(out.data + out.offsets[row]);
        out.offsets[row + 1] = unpack(r, genome, models + key.split, key, in, end) - out.data;
    }
    return row;
}
