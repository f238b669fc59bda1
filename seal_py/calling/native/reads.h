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
    int32_t awaited_mate; /* where a mate that may overlap it starts, or -1 */
    uint32_t hash;
    uint8_t mapq, sample;
    bool is_reverse, has_distant_mate;
};

static inline void replace_path(short_read *read, alignment path) {
    int dropped = (int)(path.bases - read->path.bases);
    read->qualities += dropped, read->clipped_before += dropped;
    read->path = path;
}

static inline void clip_read(short_read *read, span kept) {
    alignment path = read->path;
    clip(&path, kept);
    replace_path(read, path);
}

/* A read as the aligner gave it. */
typedef struct {
    alignment path; /* without its soft clips */
    const uint8_t *qualities;
    int clipped[2]; /* soft-clipped bases before and after it */
    span insert; /* the part that is not adapter, if a short insert shows that */
} mapped_read;

/* Reads in order of `mapped.start`. Their bases lie in two arenas that take turns: one is reset
 * when all its reads have been dropped. */
typedef struct {
    LIST(short_read) reads;
    arena arenas[2];
    int filling, in_other; /* the first `in_other` reads lie in the arena that is not filling */
    int64_t longest_span;
} read_store;

/* Makes a copy, which `store_add` must be given next. */
mapped_read store_unpack(read_store *store, const context *cx, const bam_record *record);
void store_add(read_store *store, const context *cx, sampled_record record, mapped_read mapped);
/* The number of the first read that was mapped at or after `position`. */
int store_find(const read_store *store, int64_t position);
void store_drop(read_store *store, int count);
void store_free(read_store *store);
