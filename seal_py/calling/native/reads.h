/* The reads in the window, made ready as HaplotypeCaller does before it assembles: soft clips are
 * aligned again, poor ends and adapters are cut off, and mates that overlap count as one. */
#pragma once
#include "sampling.h"

/* Soft-clipped bases before a read's start that are aligned again. No read reaches further back. */
enum { MAX_RESTORED = 300 };

struct short_read {
    alignment path;
    uint8_t *qualities;
    span mapped; /* as the aligner had it */
    int clipped_before, full_length; /* bases, with all that were ever cut off */
    int copies; /* reads that it stands for */
    int32_t awaited; /* reads that start up to this position may still change it, or -1 */
    uint32_t hash; /* of its name */
    uint32_t earlier; /* see mates.c */
    /* Positions at each end that help to place the read, but where it is no evidence. They are
     * counted on the reference, so that they end alike for reads with and without an indel. */
    int16_t primer_bases[2];
    uint8_t insets[2]; /* bases of its amplicon beyond each end; 255 at most */
    uint8_t yielded[2]; /* those of `primer_bases` that are only guessed to be primer */
    uint8_t mapq, sample;
    bool is_reverse : 1, has_distant_mate : 1, is_f2r1 : 1;
    int32_t fragment_length;
    int32_t shared[2]; /* the start and end of the positions that its mate has too */
};

static inline bool has_primer(const short_read *read) {
    return read->primer_bases[0] | read->primer_bases[1];
}

static inline void replace_path(short_read *read, alignment path) {
    int dropped = (int)(path.bases - read->path.bases);
    read->qualities += dropped, read->clipped_before += dropped;
    read->path = path;
}

/* The positions between its primers. A side without one has no bound. */
static inline span between_primers(const short_read *read) {
    int before = read->primer_bases[0], after = read->primer_bases[1];
    return (span){before ? read->path.span.start + before : INT32_MIN,
                  after ? read->path.span.end - after : INT32_MAX};
}

static inline void mark_primers(short_read *read, span evidence) {
    span own = read->path.span;
    read->primer_bases[0] = lesser(greater(evidence.start - own.start, 0), own.end - own.start);
    read->primer_bases[1] = lesser(greater(own.end - evidence.end, 0), own.end - own.start);
}

/* The positions that it is evidence for, which may be none. */
static inline span evidence_span(const short_read *read) {
    if (!read->path.length) return (span){0};
    return has_primer(read) ? common_span(read->path.span, between_primers(read)) : read->path.span;
}

static inline void clip_read(short_read *read, span kept) {
    alignment path = read->path;
    clip(&path, kept);
    if (!has_primer(read)) return replace_path(read, path);
    span evidence = between_primers(read), own = read->path.span;
    read->insets[0] = lesser(read->insets[0] + path.span.start - own.start, UINT8_MAX);
    read->insets[1] = lesser(read->insets[1] + own.end - path.span.end, UINT8_MAX);
    replace_path(read, path);
    mark_primers(read, evidence);
}

/* A read as the aligner gave it. */
struct mapped_read {
    alignment path; /* without its soft clips */
    const uint8_t *qualities;
    int clipped[2]; /* soft-clipped bases before and after it */
    int restored[2]; /* those of them that are aligned again */
    span insert; /* the part that is not primer, nor adapter if a short insert shows that */
    bool has_clipped_primer[2];
    span evidence; /* the positions between its primers */
    int copies;
};

enum { NAME_SLOTS = 1 << 13 };

/* Reads in order of `mapped.start`. Their bases lie in two arenas that take turns: one is reset
 * when all its reads have been dropped. */
typedef struct {
    LIST(short_read) reads;
    arena arenas[2];
    int filling, in_other; /* the first `in_other` reads lie in the arena that is not filling */
    int64_t longest_span;
    uint32_t dropped; /* reads, ever */
    uint32_t unpaired[NAME_SLOTS]; /* see mates.c */
} read_store;

/* Makes a copy, which `store_add` must be given next. */
void store_unpack(read_store *store, const context *cx, const sampled_record *sampled,
                  mapped_read *read);
/* NULL if nothing is left of it. */
short_read *store_add(read_store *store, const context *cx, const sampled_record *sampled,
                      const mapped_read *mapped);
/* The number of the first read that was mapped at or after `position`. */
int store_find(const read_store *store, int64_t position);
void store_drop(read_store *store, int count);
void store_free(read_store *store);
