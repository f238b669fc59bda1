/* A population's alleles, or a panel's: an entry for each, in order of position in each contig. */
#pragma once
#include "genome/known_ids.h"

enum { HASH_BITS = 22, MOST_DELETED = 63, OTHER_KIND = 0, INDEL_KIND = 15 };

typedef struct {
    uint32_t position;
    uint32_t hash : HASH_BITS; /* of `allele_hash` */
    uint32_t deleted : 6; /* bases of REF after the first, as far as this counts */
    uint32_t kind : 4; /* or the base, of a SNP that is its record's only allele */
    float frequency; /* negative if none is stated */
} resource_entry;

typedef struct {
    const resource_entry *entries; /* or NULL */
    const int64_t *ranges; /* each contig's first entry, and the one after its last */
} resource;

typedef struct {
    const resource_entry *next, *end;
} entry_range;

static inline uint32_t entry_hash(const char *ref, int64_t ref_length, const char *alt,
                                  int64_t alt_length) {
    return allele_hash(ref, ref_length, alt, alt_length) >> (32 - HASH_BITS);
}

/* A contig's entries from a position on. */
static inline entry_range entries_from(const resource *table, int contig, int64_t position) {
    if (!table->entries) return (entry_range){0};
    entry_range found = {table->entries + table->ranges[2 * contig],
                         table->entries + table->ranges[2 * contig + 1]};
    for (const resource_entry *high = found.end; found.next < high;) {
        const resource_entry *middle = found.next + (high - found.next) / 2;
        if (middle->position < position) found.next = middle + 1;
        else high = middle;
    }
    return found;
}

static inline int is_at(entry_range range, int64_t position) {
    return range.next != range.end && range.next->position == position;
}

#define FOR_ENTRIES_AT(range, table, contig, position) \
    for (entry_range range = entries_from(table, contig, position); is_at(range, position); \
         range.next++)

/* Whether a record covers the position. If `least_frequency` is not negative, only an indel's. */
static inline int covers(const resource *table, int contig, int64_t position,
                         float least_frequency) {
    for (entry_range range = entries_from(table, contig, position - MOST_DELETED);
         range.next != range.end && range.next->position <= position; range.next++) {
        const resource_entry *e = range.next;
        if ((int64_t)e->position + e->deleted < position) continue;
        if (least_frequency < 0 || (e->kind == INDEL_KIND && e->frequency >= least_frequency))
            return 1;
    }
    return 0;
}
