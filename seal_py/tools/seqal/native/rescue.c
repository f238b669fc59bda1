/* Searches for a read in the stretch of genome where its mate says that it should be.
 *
 * Every fourth 10-mer of the stretch is looked up among all the read's 10-mers, which finds any
 * exact match of 13 bases; a close search looks up every one. The diagonals with the most matches
 * become hits. */
#include "search.h"

enum {
    WORD_LENGTH = 10,
    WORD_STEP = 4,      /* a byte of the packed genome */
    VOTES_PER_RESCUE = 256, /* a microsatellite casts thousands, which count as more effort */
    MAX_DIAGONALS = 12, /* that become hits */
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

void rescue_mate(search *s, hit *h, bool closely) {
    int mate = !h->mate;
    bool reverse = !h->reverse;
    const query *q = s->reads[mate];
    int64_t start = h->reverse ? max_int64(h->end - s->inserts.high, h->contig->start) : h->start;
    int64_t end = h->reverse ? h->end : min_int64(h->start + s->inserts.high, h->contig->end);
    start = (start + WORD_STEP - 1) & -WORD_STEP;
    h->searched_beside = true;
    if (end - start < WORD_LENGTH) return;
    for (int64_t position = start; position < end + 256; position += 256)
        prefetch(word_of(s->genome, position));

    word_table *table = &s->words[mate][reverse];
    if (!table->current) fill_word_table(table, q->packed[reverse], q->length);
    diagonal_votes tally;
    vote(s, table, q->packed[reverse], start, end - start, closely ? 1 : WORD_STEP, &tally);
    s->rescues_left -= 1 + tally.cast / VOTES_PER_RESCUE;
    int needed = votes_needed(&tally);
    for (int i = 0, elected = 0; i < tally.count && elected < MAX_DIAGONALS; i++) {
        if (tally.votes[tally.voted[i].diagonal] < needed) continue;
        hit *found = add_hit(s, mate, reverse, start - MAX_READ + tally.voted[i].diagonal);
        if (found) found->anchor_start = tally.voted[i].offset, found->rescued = true;
        elected++;
    }
}
