/* A track: all that one sample's gVCF says of one window of the genome. It is a row of the shuffle.
 *
 *   track_head   track_entry ...   full_record ...
 *
 * The entries cover the window without gaps or overlaps. A plain reference block fits in its entry.
 * Anything else is a full record, which is copied into each window that it reaches. All sizes are
 * multiples of 8. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
    MOST_WINDOW = 1 << 13, /* bases; a window's width is a power of two that divides its start */
    UNKNOWN = -1,
    UNSAID = UINT16_MAX,
};

typedef struct {
    uint32_t sample;
    uint16_t entry_count, record_count;
} track_head;

enum { NOTHING, HAPLOID_BLOCK, DIPLOID_BLOCK, FULL_RECORD }; /* a block's kind is its ploidy */

typedef struct {
    uint16_t end : 14, kind : 2; /* from the window's start */
    uint16_t depth; /* the least in the block, or UNSAID if none of its bases has a read */
    union {
        /* Of one and of two copies of another allele. Without PL: GQ, and UNSAID. */
        uint16_t phreds[2];
        uint32_t offset; /* of a full record, from the first of them */
    };
} track_entry;

/* A block that covers many whole windows is kept once, and those get no track. */
typedef struct {
    int64_t start, end, sample;
    track_entry entry;
} long_block;

/* Without the last bases that it shares with REF. `*` counts as a sequence of one letter. */
typedef struct {
    int32_t replaced; /* bases of REF, or 0 for REF itself and for a symbol */
    int32_t length, text_offset;
    uint32_t hash;
} record_allele;

enum { BASE_QUALITY_RANK, MAPQ_RANK, POSITION_RANK, RANKS };

typedef struct {
    int64_t start; /* a locus */
    double squared_mapqs, ranks[RANKS]; /* NAN if not given */
    int32_t mapq_reads, site_depth, depth, quality, strands[4]; /* may be UNKNOWN */
    int32_t size;
    int32_t spanning_size; /* without the bases at its end, which later windows don't need */
    int32_t ploidy, length, allele_count;
    int32_t other; /* the number of <NON_REF> */
    int32_t deletion; /* the number of the likeliest, or 0 */
    /* Offsets from the record's start, or 0 for what it lacks. REF and the texts are bytes. */
    int32_t genotype, allele_depths, phreds, reference, phase_id;
    int32_t phase_id_length, phase_set;
    char phased_genotype[2]; /* of PGT, or zeros */
    bool is_phased, has_no_reads;
    record_allele alleles[];
} full_record;

static inline const char *text_in(const full_record *r, int32_t offset) {
    return (const char *)r + offset;
}

static inline const int32_t *numbers_in(const full_record *r, int32_t offset) {
    return offset ? (const int32_t *)text_in(r, offset) : NULL;
}
