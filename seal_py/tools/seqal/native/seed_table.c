/* Builds the shards that seed_table.h describes. */
#include "seed_table.h"

#include <stdlib.h>

enum {
    SCAN_LENGTH = 8192, /* bases searched for seeds at a time: they stay in the first cache */
    LOAD_PERCENT = 85,  /* a key then lies three slots from its home, on average */
    MAX_DISPLACEMENT = 126, /* slots; any further, and 16 bits no longer order the keys */
    DIGIT_BITS = 10,
};

typedef struct {
    const genome *genome;
    int64_t shard_count;
    unsigned first, count;
    entry_list *lists;
    seed_filter *filter; /* if it is wanted, and no shard is */
} collector;

static bool append(entry_list *list, uint64_t entry) {
    if (list->count == list->capacity) {
        int64_t capacity = list->capacity + list->capacity / 2 + 1024;
        uint64_t *items = realloc(list->items, capacity * sizeof *items);
        if (!items) return false;
        list->items = items, list->capacity = capacity;
    }
    list->items[list->count++] = entry;
    return true;
}

static bool collect_window(const collector *c, int64_t start, int length) {
    uint8_t codes[SCAN_LENGTH + KERNEL_SLACK] = {0}, ranks[SCAN_LENGTH + KERNEL_SLACK];
    uint64_t seeds[SCAN_LENGTH / 64 + 2] = {0}, entries[SCAN_LENGTH];
    unsigned shards[SCAN_LENGTH], kept = 0;
    unpack_bases(c->genome->packed, start, length, codes);
    mark_seeds(fastest_kernels(), codes, length, ranks, seeds);
    for (int word = 0; word * 64 + SEED_LENGTH <= length; word++)
        for (uint64_t bits = seeds[word]; bits; bits &= bits - 1) {
            uint64_t position = start + word * 64 + __builtin_ctzll(bits);
            if (c->filter) {
                uint64_t bases = seed_at(c->genome->packed, position);
                add_to_filter(c->filter, bases);
                add_to_filter(c->filter, reverse_complement_seed(bases));
            }
            seed_hash seed = hash_seed(c->genome->packed, position);
            entries[kept] = seed.hash << PLACE_BITS | position << 1 | seed.flipped;
            shards[kept] = shard_of(seed.hash, c->shard_count) - c->first;
            kept += shards[kept] < c->count;
        }
    for (unsigned i = 0; i < kept; i++)
        if (!append(c->lists + shards[i], entries[i])) return false;
    return true;
}

static bool collect_between(const collector *c, int64_t start, int64_t end) {
    for (; start + SEED_LENGTH <= end; start += SCAN_LENGTH - SEED_LENGTH + 1)
        if (!collect_window(c, start, min_int64(end - start, SCAN_LENGTH))) return false;
    return true;
}

static bool collect(const collector *c, int64_t contig_count) {
    const stretch *run = c->genome->ambiguous.items, *contig = c->genome->contigs.items;
    for (; contig < c->genome->contigs.items + contig_count; contig++) {
        int64_t start = contig->start;
        for (; run->start < contig->end; start = run++->end)
            if (!collect_between(c, start, run->start)) return false;
        if (!collect_between(c, start, contig->end)) return false;
    }
    return true;
}

bool collect_seeds(const genome *genome, int64_t contig_count, int64_t shard_count, int first,
                   int count, entry_list *lists) {
    return collect(&(collector){genome, shard_count, first, count, lists}, contig_count);
}

bool fill_seed_filter(const genome *genome, int64_t contig_count, seed_filter *filter) {
    int64_t length = genome->contigs.items[contig_count - 1].end;
    *filter = (seed_filter){NULL, length * FILTER_BITS_PER_BASE};
    if (length > MAX_FILTERED_GENOME) return true;
    filter->bits = calloc(filter->bit_count / 64 + 1, sizeof *filter->bits);
    return filter->bits && collect(&(collector){genome, .filter = filter}, contig_count);
}

static void sort_by_digit(const uint64_t *from, uint64_t *to, int64_t count, int shift) {
    enum { DIGITS = 1 << DIGIT_BITS };
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++) starts[(from[i] >> shift) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++) starts[digit + 1] += starts[digit];
    for (int64_t i = 0; i < count; i++) to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
}

int64_t sort_shard(entry_list *entries) {
    uint64_t *spare = malloc(entries->count * sizeof *spare + 1);
    if (!spare) return -1;
    for (int shift = PLACE_BITS; shift < 64; shift += DIGIT_BITS) {
        uint64_t *sorted = spare;
        sort_by_digit(entries->items, sorted, entries->count, shift);
        spare = entries->items, entries->items = sorted;
    }
    free(spare);
    int64_t distinct = 1;
    for (int64_t i = 1; i < entries->count; i++)
        distinct += (entries->items[i] ^ entries->items[i - 1]) >> PLACE_BITS != 0;
    return distinct * 100 / LOAD_PERCENT;
}

int64_t slot_count(int64_t homes) { return homes + MAX_DISPLACEMENT + 1; }

static int64_t write_list(const uint64_t *entries, int64_t count, uint8_t *list) {
    int64_t kept = count < TOO_MANY ? count : SAMPLED_PLACES;
    for (int64_t i = 0; i < kept; i++)
        store_word(list + i * PLACE_SIZE, entries[i * count / kept] & ((1ull << PLACE_BITS) - 1));
    return kept * PLACE_SIZE;
}

int64_t fill_shard(const entry_list *entries, int64_t homes, slot *slots, uint8_t *lists) {
    for (int64_t i = 0; i < slot_count(homes); i++)
        slots[i] = (slot){.key = ((i + 1) << KEY_EXTRA_BITS) - 1};
    int64_t next_free = 0, used = 0;
    const uint64_t *entry = entries->items;
    for (int64_t left = entries->count, count; left; entry += count, left -= count) {
        uint64_t key = key_of(*entry >> PLACE_BITS, homes);
        for (count = 1; count < left && key_of(entry[count] >> PLACE_BITS, homes) == key;) count++;
        int64_t home = key >> KEY_EXTRA_BITS, at = max_int64(home, next_free);
        if (at - home > MAX_DISPLACEMENT) return -1;
        slots[at] = (slot){key, min_int64(count, TOO_MANY), count == 1 ? *entry : (uint64_t)used};
        if (count > 1) used += write_list(entry, count, lists + used);
        next_free = at + 1;
    }
    return used;
}
