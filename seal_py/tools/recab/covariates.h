/* A read's covariates, as arrays with an entry for each base, in the reference's direction.
 *
 * The loops are plain C for the compiler to vectorise. They run to a whole number of vectors, so
 * every array has SLACK entries to spare. */
#pragma once
#include "tools/recab/recab.h"

#define INLINE static inline __attribute__((always_inline))

/* A kernel's entry point is compiled twice on x86-64, and the CPU picks one. */
#if defined(__x86_64__)
#define FOR_AVX2 static __attribute__((target("avx2,bmi,bmi2"), flatten))
#define cpu_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define FOR_AVX2 static
#define cpu_has_avx2() false
#endif

enum { VECTOR = 32, SLACK = 2 * VECTOR, ROOM = MAX_READ_LENGTH + 2 * SLACK };
enum { PREFETCH_DISTANCE = 6 /* records */, RECORD_BYTES = 384 /* of a usual one */ };
enum { NO_GROUP = -1, MISSING_QUALITY = 0xff, PHRED_OFFSET = 33 };

INLINE size_t whole_vectors(size_t count) { return (count + VECTOR - 1) & -(size_t)VECTOR; }
INLINE int context_columns(int size) { return (1 << 2 * size) + 1; }

INLINE bool is_second_mate(const bam_record *r) {
    return (r->flag & (BAM_PAIRED | BAM_SECOND)) == (BAM_PAIRED | BAM_SECOND);
}

INLINE const char *text_of(const uint8_t *tag) {
    return tag && tag[2] == 'Z' ? (const char *)tag + 3 : NULL;
}

INLINE int group_called(const read_groups *known, const char *id) {
    for (int low = 0, high = id ? known->count : 0; low < high;) {
        int middle = (low + high) / 2;
        int order = strcmp(id, (const char *)known->ids + known->offsets[middle]);
        if (order == 0) return known->groups[middle];
        if (order < 0) high = middle; else low = middle + 1;
    }
    return NO_GROUP;
}

/* Qualities from a tag's text, which must have one for each base. */
INLINE bool decode_qualities(uint8_t *qualities, const char *text, int length) {
    if (strlen(text) != (size_t)length) return false;
    for (int i = 0; i < length; i++) {
        if (text[i] < '!' || text[i] > '~') return false;
        qualities[i] = text[i] - PHRED_OFFSET;
    }
    return true;
}

/* 1 to 4 for A, C, G and T, as in the mask; 0 for any other of BAM's codes. */
INLINE uint8_t base_of(uint8_t code) {
    return (-(code == 1) & 1) | (-(code == 2) & 2) | (-(code == 4) & 3) | (-(code == 8) & 4);
}

INLINE void unpack_bases(uint8_t *restrict bases, uint8_t *restrict spare, const bam_record *r) {
    int size = (r->length + 1) / 2;
    memcpy(spare, bam_bases(r), size); /* A whole vector might pass the end of the batch. */
    for (size_t i = 0; i < whole_vectors(size); i++) {
        bases[2 * i] = base_of(spare[i] >> 4);
        bases[2 * i + 1] = base_of(spare[i] & 15);
    }
}

/* No context reaches past the read's ends, or into the runs of low quality at them. */
INLINE void blank_ends(uint8_t *bases, const uint8_t *qualities, int length, int low_quality) {
    memset(bases - VECTOR, 0, VECTOR);
    memset(bases + length, 0, VECTOR);
    for (int i = 0; i < length && qualities[i] <= low_quality; i++) bases[i] = 0;
    for (int i = length - 1; i >= 0 && qualities[i] <= low_quality; i--) bases[i] = 0;
}

INLINE void find_pairs(uint16_t *restrict contexts, const uint8_t *restrict bases, int length,
                       bool reverse) {
    const uint8_t *before = reverse ? bases + 1 : bases - 1;
    uint8_t complement = reverse ? 15 : 0;
    for (size_t i = 0; i < whole_vectors(length); i++) {
        uint8_t pair = (uint8_t)(4 * before[i] + bases[i] - 5) ^ complement;
        contexts[i] = (uint8_t)((before[i] == 0) | (bases[i] == 0) ? 16 : pair);
    }
}

INLINE void find_contexts(uint16_t *restrict contexts, const uint8_t *restrict bases, int length,
                          bool reverse, int size) {
    if (size == 2) return find_pairs(contexts, bases, length, reverse);
    int none = context_columns(size) - 1;
    for (int i = 0; i < length; i++) {
        int context = 0;
        for (int back = size - 1; back >= 0 && context != none; back--) {
            int base = bases[reverse ? i + back : i - back];
            context = base == 0 ? none : 4 * context + (reverse ? 4 - base : base - 1);
        }
        contexts[i] = context;
    }
}

/* Turns each dinucleotide into its cell in a table of [quality][dinucleotide]. */
INLINE void add_rows(uint16_t *restrict contexts, const uint8_t *restrict rows, int length) {
    for (size_t i = 0; i < whole_vectors(length); i++) contexts[i] += rows[i] * DINUCLEOTIDES;
}

/* A batch is larger than the cache, and a kernel reads all of a record at once. */
INLINE void prefetch_record(const uint8_t *record, int bytes) {
    for (int at = 0; at < bytes; at += 64) __builtin_prefetch(record + at);
}
