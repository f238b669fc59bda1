/* Which reads make a template.
 *
 * A name may recur, as when two lanes number their reads from 1, or a file was merged with itself.
 * Mates are then the reads that give each other's positions, first with first. That depends only
 * on the input's order, and not on how it was cut into batches. */
#include "tools/markdup/markdup.h"

enum { NOBODY = -1 };

static inline bool is_same(const template_id *a, const template_id *b) {
    return !memcmp(a, b, sizeof *a);
}

static inline int half_of(const read_facts *r) { return r->flag & (BAM_FIRST | BAM_SECOND); }

static bool may_be_mates(const read_facts *a, const read_facts *b) {
    int shared = half_of(a) & half_of(b);
    return is_primary(a) && is_primary(b) && a->flag & b->flag & BAM_PAIRED &&
           shared != BAM_FIRST && shared != BAM_SECOND;
}

static bool name_each_other(const read_facts *a, const read_facts *b) {
    return may_be_mates(a, b) && a->mate_contig == b->contig && a->mate_start == b->start &&
           b->mate_contig == a->contig && b->mate_start == a->start;
}

/* How many of the reads have the first one's name, and no primary record but it and its mate. */
static int64_t template_size(const template_id *ids, const read_facts *reads, int64_t count) {
    const read_facts *first = NULL;
    int64_t size = 0;
    for (int primaries = 0; size < count && is_same(ids, ids + size); size++) {
        if (!is_primary(reads + size)) continue;
        if (!primaries++) first = reads + size;
        else if (primaries > 2 || !may_be_mates(first, reads + size)) break;
    }
    return size;
}

/* For an aligner's output, in which each template lies together. */
void sign_in_order(const marking_rules *rules, const template_id *ids, const read_facts *reads,
                   int64_t count, signed_reads *out) {
    for (int64_t used = 0, size; used < count; used += size) {
        size = template_size(ids + used, reads + used, count - used);
        sign_template(rules, reads + used, size, out);
    }
}

static void pair_up(const read_facts *reads, int count, int *owners,
                    bool (*fit)(const read_facts *, const read_facts *)) {
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count && owners[i] == NOBODY; j++)
            if (owners[j] == NOBODY && fit(reads + i, reads + j)) owners[i] = owners[j] = i;
}

/* The primary record of a secondary or supplementary one: the last before it of those that give
 * the same mate, since that is how aligners write them. */
static int primary_of(const read_facts *reads, int count, int follower) {
    const read_facts *own = reads + follower;
    int best = NOBODY, best_fit = -1;
    for (int i = 0; i < count; i++) {
        const read_facts *r = reads + i;
        bool same_mate = r->mate_contig == own->mate_contig && r->mate_start == own->mate_start;
        int fit = 2 * (half_of(r) == half_of(own)) + same_mate;
        if (is_primary(r) && (fit > best_fit || (fit == best_fit && i < follower)))
            best = i, best_fit = fit;
    }
    return best;
}

static void sign_namesakes(const marking_rules *rules, const read_facts *reads, int count,
                           signed_reads *out) {
    int owners[MOST_NAMESAKES]; /* the row of the template's first primary record */
    for (int i = 0; i < count; i++) owners[i] = NOBODY;
    pair_up(reads, count, owners, name_each_other);
    pair_up(reads, count, owners, may_be_mates);
    for (int i = 0; i < count; i++)
        if (is_primary(reads + i) && owners[i] == NOBODY) owners[i] = i;
    for (int i = 0; i < count; i++)
        if (!is_primary(reads + i)) owners[i] = owners[primary_of(reads, count, i)];

    read_facts template[MOST_NAMESAKES];
    for (int owner = 0; owner < count; owner++) {
        if (owners[owner] != owner) continue;
        int size = 0;
        for (int i = 0; i < count; i++)
            if (owners[i] == owner) template[size++] = reads[i];
        sign_template(rules, template, size, out);
    }
}

/* For reads that lie together by name. Returns how many it used: unless `last`, not those of a name
 * that may go on. At a name that has too many, it returns -1 - row. */
int64_t sign_by_name(const marking_rules *rules, const template_id *ids, const read_facts *reads,
                     int64_t count, bool last, signed_reads *out) {
    int64_t used = 0;
    for (int64_t size; used < count; used += size) {
        int64_t first_size = size = template_size(ids + used, reads + used, count - used);
        while (used + size < count && is_same(ids + used, ids + used + size)) size++;
        if (size > first_size && size > MOST_NAMESAKES) return -1 - used;
        if (used + size == count && !last) break;
        if (size == first_size) sign_template(rules, reads + used, size, out);
        else sign_namesakes(rules, reads + used, size, out), out->repeated_names++;
    }
    return used;
}

static bool is_at(const read_facts *r, const read_facts *other) {
    return r->contig == other->contig && r->start == other->start;
}

/* For primary mapped reads in coordinate order. Signs the templates that are surely whole, moves
 * the other reads to the front, and returns how many they are.
 *
 * `room` is zeros: a hash table of `slots`, a power of two above `count`, and then a partner for
 * each read. Both hold rows plus one. */
int64_t sign_neighbours(const marking_rules *rules, template_id *ids, read_facts *reads,
                        int64_t count, uint32_t *room, int64_t slots, signed_reads *out) {
    const uint32_t SEVERAL = UINT32_MAX;
    uint32_t *partners = room + slots;
    for (int64_t row = 0; row < count; row++) {
        if (!reads[row].mate_is_placed) {
            sign_template(rules, reads + row, 1, out);
            continue;
        }
        uint64_t slot = ids[row].halves[0] & (slots - 1);
        while (room[slot] && !is_same(ids + room[slot] - 1, ids + row))
            slot = (slot + 1) & (slots - 1);
        if (!room[slot]) room[slot] = row + 1;
        else partners[room[slot] - 1] = partners[room[slot] - 1] ? SEVERAL : row + 1;
    }
    for (int64_t row = 0; row < count; row++) {
        if (!partners[row] || partners[row] == SEVERAL) continue;
        read_facts *a = reads + row, *b = reads + partners[row] - 1;
        /* A namesake at the batch's first or last position may lie in another batch. */
        if (!name_each_other(a, b) || is_at(a, reads) || is_at(b, reads + count - 1)) continue;
        sign_template(rules, (read_facts[]){*a, *b}, 2, out);
        a->mate_is_placed = b->mate_is_placed = false;
    }
    int64_t left = 0; /* Only the reads that still await a mate have kept `mate_is_placed`. */
    for (int64_t row = 0; row < count; row++)
        if (reads[row].mate_is_placed) ids[left] = ids[row], reads[left++] = reads[row];
    return left;
}
