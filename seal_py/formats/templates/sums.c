/* Sums of reads' hashes, which are equal for the same reads in any order and any format.
 *
 * Each hash goes on from that of the read's name and mate number, so a read can't lend its bases,
 * qualities or UMI to another. The sums are stored: to change a hash is to change their format. */
#include "formats/templates/templates.h"

/* The golden ratio's and pi's first bits. No text has these bytes, so no factor becomes zero. */
static const uint64_t ODD_BITS = 0x9e3779b97f4a7c15, OTHER_BITS = 0xc90fdaa22168c235;

static inline uint64_t folded_product(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t with_words(uint64_t hash, const uint64_t words[2]) {
    return folded_product(words[0] ^ ODD_BITS, words[1] ^ hash);
}

static uint64_t hashed(uint64_t hash, bytes text) {
    uint64_t words[2], last[2] = {0};
    hash = folded_product(hash ^ OTHER_BITS, count_of(text) ^ ODD_BITS);
    for (; count_of(text) >= (int64_t)sizeof words; text.at += sizeof words)
        hash = with_words(hash, memcpy(words, text.at, sizeof words));
    put_all((uint8_t *)last, text);
    return folded_product(with_words(hash, last), OTHER_BITS);
}

void add_read(const summed_read *read, uint64_t sums[SUM_KINDS]) {
    uint64_t name = hashed(read->mate, read->name);
    sums[SUM_READS]++;
    sums[SUM_NAMES] += name;
    sums[SUM_BASES] += hashed(name, read->bases);
    sums[SUM_UMIS] += hashed(name, read->umi);
    sums[SUM_QUALITIES] += hashed(name, read->qualities);
    sums[SUM_FAILED] += read->failed_filter ? name : 0;
}

/* As in Illumina's ` 1:Y:0:ACGT`. */
static int says_failed(bytes comment) {
    return count_of(comment) > 4 && is_digit(comment.at[1]) && !memcmp(comment.at + 2, ":Y:", 3);
}

void sum_fastq_reads(const tagged_reads *reads, int64_t count, int mate, uint8_t *room,
                     uint64_t sums[SUM_KINDS]) {
    for (int64_t row = 0; row < count; row++) {
        const read_fields *read = reads->fields + row;
        const uint8_t *bases = reads->text + read->bases;
        const uint8_t *qualities = reads->text + read->qualities;
        int length = read->length;
        for (int i = 0; i < length; i++) room[i] = bases[i] == '.' ? 'N' : bases[i] & ~32;
        summed_read summed = {
            .name = name_of(reads->text, read), .bases = {room, room + length},
            .qualities = {qualities, qualities + length}, .umi = {room, room}, .mate = mate,
            .failed_filter = says_failed(comment_of(reads->text, read)),
        };
        if (reads->tags)
            summed.umi = leading_umi((bytes){reads->tags + reads->tag_offsets[row],
                                             reads->tags + reads->tag_offsets[row + 1]});
        add_read(&summed, sums);
    }
}
