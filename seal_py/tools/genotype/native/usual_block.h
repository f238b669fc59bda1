/* A diploid reference block just as HaplotypeCaller and Seal write it, as 99 lines in 100 are:
 *
 *   chr1  1001  .  A  <NON_REF>  .  .  END=1010  GT:DP:GQ:MIN_DP:PL  0/0:31:81:29:0,81,1215
 *
 * Matching it whole takes 15 ns, against 50 through vcf_split and parse_block, which are its
 * plain reference and take every other line. */
#pragma once
#include "calling/native/numbers.h"
#include "formats/variants/records.h"
#include "track.h"

#define SKIP(at, literal) (!memcmp(at, literal, sizeof literal - 1) && ((at) += sizeof literal - 1))

/* Of the 1 to 4 digits before `end`. */
static inline unsigned small_number(const char *end, int digits) {
    uint32_t word;
    memcpy(&word, end - 4, 4);
    word &= 0x0f0f0f0fu << (32 - 8 * digits);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff;
    return (word * (100 << 16 | 1)) >> 16;
}

/* Moves past a position, if it has `digits` of them, from 1 to 10. Returns it, or else 0. */
static inline int64_t take_position(const char **at, int digits) {
    if (__builtin_ctzll(~vcf_find(*at, 16, '0', '9')) != digits) return 0;
    int leading = digits > 8 ? digits - 8 : 0;
    uint64_t word = (word_at(*at + leading) & 0x0f0f0f0f0f0f0f0f) << 8 * (8 + leading - digits);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
    int64_t number = (word * (10000ull << 32 | 1)) >> 32;
    *at += digits;
    if (digits > 8) number += ((*at)[-9] & 15) * 100000000ll;
    if (digits > 9) number += ((*at)[-10] & 15) * 1000000000ll;
    return number;
}

/* `at` follows CHROM and its tab. `digits` is a guess at POS, which spares the wait for its length.
 * Returns the start of the next line, or NULL if this one is anything else. */
static inline const char *take_usual_block(const char *at, int digits, int64_t *start, int64_t *end,
                                           track_entry *entry) {
    *start = take_position(&at, digits) - 1;
    if (*start < 0 || !SKIP(at, "\t.\t") || *at++ < 'A' || !SKIP(at, "\t<NON_REF>\t.\t.\tEND="))
        return NULL;
    *end = take_position(&at, digits);
    if (*end <= *start || !SKIP(at, "\tGT:DP:GQ:MIN_DP:PL\t0/0:")) return NULL;

    enum { DEPTH, QUALITY, LEAST_DEPTH, NO_COPY, ONE_COPY, TWO_COPIES, NUMBERS };
    uint64_t marks = ~vcf_find(at, 32, '0', '9');
    unsigned numbers[NUMBERS], first = 0, misfits = 0;
#pragma GCC unroll 6
    for (int i = 0; i < NUMBERS; i++, marks &= marks - 1) {
        unsigned mark = __builtin_ctzll(marks), more = mark - first - 1;
        misfits |= (more & ~3) | (at[mark] ^ ":::,,\n"[i]);
        numbers[i] = i == NO_COPY ? more | (at[first] ^ '0')
                                  : small_number(at + mark, (more & 3) + 1);
        first = mark + 1;
    }
    if (misfits | numbers[NO_COPY]) return NULL;
    unsigned depth = numbers[DEPTH] ? numbers[LEAST_DEPTH] : UNSAID;
    *entry = (track_entry){0, DIPLOID_BLOCK, depth, {{numbers[ONE_COPY], numbers[TWO_COPIES]}}};
    return at + first;
}
