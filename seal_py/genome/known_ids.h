/* The IDs of known variants: an entry for each allele, in order of position within each contig. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* An `id` with this bit is an offset in the texts, and any other is the number after `rs`. */
#define ID_IS_TEXT (1ull << 63)

typedef struct {
    uint32_t position, hash;
    uint64_t id;
} id_entry;

typedef struct {
    const id_entry *entries; /* or NULL */
    const int64_t *ranges; /* each contig's first entry, and the one after its last */
    const char *texts; /* each ends with a NUL */
} known_ids;

/* The same in either case, and whatever bases the two alleles both end with. */
static inline uint32_t allele_hash(const char *ref, int64_t ref_length, const char *alt,
                                   int64_t alt_length) {
    while (ref_length > 1 && alt_length > 1 &&
           (ref[ref_length - 1] | 32) == (alt[alt_length - 1] | 32))
        ref_length--, alt_length--;
    uint64_t hash = ref_length;
    for (int64_t i = 0; i < ref_length + alt_length; i++) {
        hash = (hash ^ ((i < ref_length ? ref[i] : alt[i - ref_length]) | 32)) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

/* Writes the IDs of the entries at a position with any of the hashes, as many as fit before `end`,
 * with semicolons between them. Returns where they end. */
static inline char *put_known_ids(char *start, char *end, const known_ids *ids, int contig,
                                  int64_t position, const uint32_t *hashes, int hash_count) {
    const id_entry *entry = ids->entries + ids->ranges[2 * contig], *written = NULL;
    const id_entry *last = ids->entries + ids->ranges[2 * contig + 1];
    for (const id_entry *high = last; entry < high;) {
        const id_entry *middle = entry + (high - entry) / 2;
        if (middle->position < position) entry = middle + 1;
        else high = middle;
    }
    char *at = start;
    for (; entry < last && entry->position == position; entry++)
        for (int i = 0; i < hash_count; i++) {
            if (entry->hash != hashes[i] || (written && written->id == entry->id)) continue;
            const char *separator = written ? ";" : "";
            int size = entry->id & ID_IS_TEXT
                ? snprintf(at, end - at, "%s%s", separator, ids->texts + (entry->id & ~ID_IS_TEXT))
                : snprintf(at, end - at, "%srs%llu", separator, (unsigned long long)entry->id);
            if (size >= end - at) return at;
            at += size, written = entry;
        }
    return at;
}
