/* From a seed's hash to where it occurs, in one cache miss for a seed that occurs once.
 *
 * The hash picks a shard, and in it a key: a home slot and eight more bits. A shard is an open
 * table with its keys in order, each at its home or soon after, and then the lists of the seeds
 * that occur more than once. One seed in 300 shares its key with another, so a place is only a
 * candidate. A place is `position << 1 | flipped`, and takes five bytes in a list. */
#pragma once
#include "genome.h"
#include "seed_filter.h"

enum {
    PLACE_BITS = 36, /* genomes of up to 34 Gb */
    PLACE_SIZE = 5,
    SHARD_HASH_BITS = 64 - PLACE_BITS,
    KEY_EXTRA_BITS = 8,
    TOO_MANY = 4095,     /* the count of a seed with this many places or more */
    USUAL_WALK = 7,      /* slots past its home, within which most keys lie */
    SAMPLED_PLACES = 64, /* how many of them its list keeps */
};

typedef struct {
    uint64_t key : 16; /* its low bits */
    uint64_t count : 12;
    uint64_t value : PLACE_BITS; /* the only place, or where the list starts */
} slot;

typedef struct {
    int64_t slots, lists; /* byte offsets into the file */
    int64_t homes;
} shard;

typedef struct {
    const uint8_t *file;
    const shard *shards;
    int64_t shard_count;
    seed_filter filter; /* made when the index is opened */
} seed_table;

static inline int shard_of(uint64_t hash, int64_t shard_count) {
    return (hash >> 32) * shard_count >> 32;
}

static inline uint32_t hash_in_shard(uint64_t hash) { return hash & ((1u << SHARD_HASH_BITS) - 1); }

static inline uint64_t key_of(uint32_t hash_in_shard, int64_t homes) {
    return hash_in_shard * homes >> (SHARD_HASH_BITS - KEY_EXTRA_BITS);
}

/* A look-up in two steps, so that the caller can do other work while memory answers. */
typedef struct {
    const slot *home;
    const uint8_t *lists;
    uint16_t key;
} probe;

static inline probe start_probe(const seed_table *table, uint64_t hash, burst *lines) {
    const shard *shard = table->shards + shard_of(hash, table->shard_count);
    uint64_t key = key_of(hash_in_shard(hash), shard->homes);
    const slot *home = (const slot *)(table->file + shard->slots) + (key >> KEY_EXTRA_BITS);
    add_to_burst(lines, home, home + USUAL_WALK);
    return (probe){home, table->file + shard->lists, key};
}

/* An empty slot holds the last key of its own home and a count of 0, so it ends the walk. */
static inline slot finish_probe(probe probe) {
    uint64_t before = 0, later = 1 << 15; /* the sign of a difference of keys */
    for (int i = 0; i < USUAL_WALK; i++) before += (load_word(probe.home + i) - probe.key) & later;
    const slot *at = probe.home + before / later;
    while ((load_word(at) - probe.key) & later) at++;
    uint64_t word = load_word(at);
    word &= -(uint64_t)((uint16_t)word == probe.key);
    slot found;
    memcpy(&found, &word, sizeof found);
    return found;
}

static inline uint64_t place_in_list(const uint8_t *list, int index) {
    return load_word(list + index * PLACE_SIZE) & ((1ull << PLACE_BITS) - 1);
}

/* Building. An entry is `hash_in_shard << PLACE_BITS | place`. */
typedef struct {
    uint64_t *items;
    int64_t count, capacity;
} entry_list;

/* Appends every seed of shards [first, first + count) to its list. False if memory runs out. */
bool collect_seeds(const genome *genome, int64_t contig_count, int64_t shard_count, int first,
                   int count, entry_list *lists);

/* Makes a small genome's filter, whose bits the caller frees. False if memory runs out. */
bool fill_seed_filter(const genome *genome, int64_t contig_count, seed_filter *filter);

/* Sorts a shard's entries by key. Returns its number of homes, or -1 if memory runs out. */
int64_t sort_shard(entry_list *entries);
int64_t slot_count(int64_t homes);
/* `lists` has room for every entry and a word more. Returns the bytes used there, or -1 if keys
 * crowd so that the table needs more homes. */
int64_t fill_shard(const entry_list *entries, int64_t homes, slot *slots, uint8_t *lists);
