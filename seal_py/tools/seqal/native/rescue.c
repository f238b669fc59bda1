/* Searches for a read in the stretch of genome where its mate says that it should be.
 *
 * Every fourth 10-mer of the stretch is looked up among all the read's 10-mers, which finds any
 * exact match of 13 bases; a close search looks up every one. The diagonals with the most matches
 * become hits.
 *
 * Mostly the read must fit well to matter. It is then cut into more tiles than it can have edits,
 * so that some match exactly, and seeking only those is several times quicker. */
#include "search.h"

enum {
    WORD_LENGTH = 10,
    WORD_STEP = 4,      /* a byte of the packed genome */
    VOTES_PER_RESCUE = 256, /* a microsatellite casts thousands, which count as more effort */
    MAX_DIAGONALS = 12, /* that become hits */
    TILE_LENGTH = 2 * SIEVE_NIBBLES + WORD_STEP - 1, /* holds whole bytes for any alignment */
    MAX_TILES = 8,      /* a bit for each */
    LINE_BASES = WORD_STEP * CACHE_LINE,
    MAX_WINDOW = MAX_INSERT + 2 * WORD_STEP,
};

static uint32_t word_at(const uint64_t *packed, int64_t position) {
    return load_word((const uint8_t *)packed + (position >> 2)) >> (position & 3) * 2 &
           first_bases(WORD_LENGTH);
}

static int bucket_of(uint32_t word) { return word * 0x9e3779b1u / ((1ull << 32) / RESCUE_BUCKETS); }

static void fill_word_table(word_table *table, const uint64_t *packed, int length) {
    for (int i = 0; i < table->count; i++) table->first[table->buckets[i]] = 0;
    table->count = max_int(length - WORD_LENGTH + 1, 0), table->current = true;
    for (int offset = 0; offset < table->count; offset++) {
        int bucket = table->buckets[offset] = bucket_of(word_at(packed, offset));
        table->next[offset] = table->first[bucket];
        table->first[bucket] = offset + 1;
    }
}

/* Diagonals are counted from MAX_READ before the window's start. */
typedef struct {
    uint8_t votes[MAX_READ + MAX_WINDOW];
    struct {
        uint16_t diagonal, offset;
    } voted[MAX_READ + MAX_WINDOW];
    int count, cast;
} diagonal_votes;

static void vote(const search *s, const word_table *table, const uint64_t *read, int64_t start,
                 int length, int step, diagonal_votes *tally) {
    uint16_t found[MAX_WINDOW];
    int found_count = 0;
    for (int i = 0; i + WORD_LENGTH <= length; i += step) {
        found[found_count] = i;
        found_count += table->first[bucket_of(word_at(s->genome->packed, start + i))] != 0;
    }
    memset(tally->votes + MAX_READ - table->count, 0, table->count + length);
    tally->count = tally->cast = 0;
    for (int i = 0; i < found_count; i++) {
        uint32_t word = word_at(s->genome->packed, start + found[i]);
        for (int link = table->first[bucket_of(word)]; link; link = table->next[link - 1]) {
            tally->cast++;
            int offset = link - 1, diagonal = MAX_READ + found[i] - offset;
            if (word_at(read, offset) != word || tally->votes[diagonal]++) continue;
            tally->voted[tally->count].diagonal = diagonal;
            tally->voted[tally->count++].offset = offset;
        }
    }
}

/* The votes that a diagonal needs: a share of the winner's, and more if too many have that. */
static int votes_needed(const diagonal_votes *tally) {
    int most = 0;
    for (int i = 0; i < tally->count; i++)
        most = max_int(most, tally->votes[tally->voted[i].diagonal]);
    for (int needed = (most + 2) / 3;; needed += (most - needed + 3) / 4) {
        int elected = 0;
        for (int i = 0; i < tally->count; i++)
            elected += tally->votes[tally->voted[i].diagonal] >= needed;
        if (elected <= MAX_DIAGONALS || needed == most) return needed;
    }
}

static int tile_count(const query *q) { return min_int(q->length / TILE_LENGTH, MAX_TILES); }

static void fill_tile_sieve(tile_sieve *sieve, const uint64_t *packed, int count, int spacing) {
    sieve->current = true;
    memset(sieve->tables, 0, sizeof sieve->tables);
    for (int tile = 0; tile < count; tile++) {
        uint64_t bases = bases_at(packed, tile * spacing);
        for (int shift = 0; shift < WORD_STEP; shift++)
            for (int n = 0; n < SIEVE_NIBBLES; n++)
                sieve->tables[n][bases >> (2 * shift + 4 * n) & 15] |= 1 << tile;
    }
}

/* The diagonals on which tiles match. */
typedef struct {
    struct {
        int diagonal, offset, tiles;
    } items[MAX_DIAGONALS];
    int count;
} tile_matches;

static bool add_tile_match(tile_matches *matches, int diagonal, int offset) {
    int i = 0;
    while (i < matches->count && matches->items[i].diagonal != diagonal) i++;
    if (i == MAX_DIAGONALS) return false;
    if (i == matches->count) {
        matches->items[i].diagonal = diagonal, matches->items[i].offset = offset;
        matches->items[matches->count++].tiles = 0;
    }
    matches->items[i].tiles++;
    return true;
}

/* False if they match on too many diagonals, as in a microsatellite. */
static bool match_tiles(search *s, int mate, bool reverse, int64_t start, int length,
                        tile_matches *matches) {
    const query *q = s->reads[mate];
    tile_sieve *sieve = &s->tiles[mate][reverse];
    int spacing = q->length / tile_count(q), count = length / WORD_STEP - SIEVE_NIBBLES / 2 + 1;
    if (!sieve->current) fill_tile_sieve(sieve, q->packed[reverse], tile_count(q), spacing);
    const uint8_t *window = (const uint8_t *)s->genome->packed + start / WORD_STEP;
    uint8_t tiles[MAX_WINDOW / WORD_STEP + KERNEL_SLACK];
    uint64_t any[MAX_WINDOW / WORD_STEP / 64 + 2];
    s->kernels->sieve(window, max_int(count, 0), sieve->tables, tiles, any);
    matches->count = 0;
    for (int at = 0; (at = next_bit(any, at, count - 1)) >= 0 && at < count; at++)
        for (unsigned left = tiles[at]; left; left &= left - 1) {
            int offset = __builtin_ctz(left) * spacing;
            uint64_t bases = bases_at(q->packed[reverse], offset);
            unsigned shifts = 0;
            for (int shift = 0; shift < WORD_STEP; shift++)
                shifts |= !(uint32_t)(bases >> 2 * shift ^ load_word(window + at)) << shift;
            for (; shifts; shifts &= shifts - 1) {
                int exact = offset + __builtin_ctz(shifts);
                if (!add_tile_match(matches, at * WORD_STEP - exact, exact)) return false;
            }
        }
    return true;
}

static void add_rescued(search *s, int mate, bool reverse, int64_t diagonal, int offset) {
    hit *found = add_hit(s, mate, reverse, diagonal);
    if (found) found->anchor_start = offset, found->rescued = true;
}

/* False if tiles can't be relied on. */
static bool rescue_by_tiles(search *s, int mate, bool reverse, int64_t start, int length,
                            int highest_cost) {
    const query *q = s->reads[mate];
    int exact = tile_count(q) - max_int(highest_cost, 0) / MISMATCH_COST;
    tile_matches matches;
    if (exact < 1 || q->has_unknown || !match_tiles(s, mate, reverse, start, length, &matches))
        return false;
    s->rescues_left--;
    for (int i = 0; i < matches.count; i++)
        if (2 * matches.items[i].tiles >= exact) /* A gap shares them between two diagonals. */
            add_rescued(s, mate, reverse, start + matches.items[i].diagonal,
                        matches.items[i].offset);
    return true;
}

/* Asks memory for where the mate of a read at `c` would be sought. */
void want_mate(search *s, const query *q, candidate c) {
    int size = min_int(s->inserts.high, GENOME_MARGIN / 2);
    int64_t start = diagonal_of(c) + is_reverse(c) * (q->length - size);
    for (int at = 0; at < size + LINE_BASES; at += LINE_BASES)
        add_to_burst_if(&s->lines, word_of(s->genome, max_int64(start + at, 0)), true);
}

void rescue_mate(search *s, hit *h, int highest_cost, bool closely) {
    int mate = !h->mate;
    bool reverse = !h->reverse;
    const query *q = s->reads[mate];
    int64_t start = h->reverse ? max_int64(h->end - s->inserts.high, h->contig->start) : h->start;
    int64_t end = h->reverse ? h->end : min_int64(h->start + s->inserts.high, h->contig->end);
    start = (start + WORD_STEP - 1) & -WORD_STEP;
    h->searched_beside = true;
    if (end - start < WORD_LENGTH) return;
    for (int64_t position = start; position < end + LINE_BASES; position += LINE_BASES)
        prefetch(word_of(s->genome, position));
    if (!closely && rescue_by_tiles(s, mate, reverse, start, end - start, highest_cost)) return;

    word_table *table = &s->words[mate][reverse];
    if (!table->current) fill_word_table(table, q->packed[reverse], q->length);
    diagonal_votes tally;
    vote(s, table, q->packed[reverse], start, end - start, closely ? 1 : WORD_STEP, &tally);
    s->rescues_left -= 1 + tally.cast / VOTES_PER_RESCUE;
    int needed = votes_needed(&tally);
    for (int i = 0, elected = 0; i < tally.count && elected < MAX_DIAGONALS; i++) {
        if (tally.votes[tally.voted[i].diagonal] < needed) continue;
        int64_t diagonal = start - MAX_READ + tally.voted[i].diagonal;
        add_rescued(s, mate, reverse, diagonal, tally.voted[i].offset);
        elected++;
    }
}
