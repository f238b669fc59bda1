/* The hits of one template, chained by read, strand and stretch of the genome. */
#include "search.h"

enum { FEW_HITS = 8 }; /* as most templates have: a walk through them beats the bins */

static int bin_of(int mate, bool reverse, int64_t stretch) {
    return (uint32_t)(stretch * 4 + mate * 2 + reverse) * 0x9e3779b1u / ((1ull << 32) / HIT_BINS);
}

void clear_hits(search *s) {
    if (s->hit_count > FEW_HITS)
        for (int i = 0; i < s->hit_count; i++) s->bins[s->hits[i].bin] = NULL;
    s->hit_count = s->settled_count = s->cigar_count = 0;
}

static inline bool lies_on(const hit *h, int mate, bool reverse, int64_t diagonal) {
    return h->diagonal == diagonal && h->mate == mate && h->reverse == reverse;
}

hit *find_hit(search *s, int mate, bool reverse, int64_t diagonal) {
    if (s->hit_count <= FEW_HITS) {
        for (hit *h = s->hits + s->hit_count; h-- > s->hits;)
            if (lies_on(h, mate, reverse, diagonal)) return h;
        return NULL;
    }
    hit *h = s->bins[bin_of(mate, reverse, diagonal >> HIT_BIN_BITS)];
    while (h && !lies_on(h, mate, reverse, diagonal)) h = h->next_in_bin;
    return h;
}

static void put_in_bin(search *s, hit *h) {
    h->bin = bin_of(h->mate, h->reverse, h->diagonal >> HIT_BIN_BITS);
    h->next_in_bin = s->bins[h->bin], s->bins[h->bin] = h;
}

/* The new hit, or NULL if the diagonal has one already or there is no room. */
hit *add_hit(search *s, int mate, bool reverse, int64_t diagonal) {
    if (find_hit(s, mate, reverse, diagonal) || s->hit_count == MAX_HITS) return NULL;
    if (s->hit_count == FEW_HITS)
        for (int i = 0; i < FEW_HITS; i++) put_in_bin(s, s->hits + i);
    hit *h = s->hits + s->hit_count++;
    /* In halves, or x86 compilers clear it with a string instruction, which is slow to start. */
    memset(h, 0, sizeof *h / 2), memset((char *)h + sizeof *h / 2, 0, sizeof *h / 2);
    h->diagonal = diagonal, h->mate = mate, h->reverse = reverse;
    if (s->hit_count > FEW_HITS) put_in_bin(s, h);
    return h;
}

static inline bool faces(const hit *h, const hit *m, int64_t low, int64_t high) {
    return m->mate != h->mate && m->diagonal >= low && m->diagonal <= high &&
           m->reverse != h->reverse && m->contig == h->contig;
}

/* The mate's measured hits that face `h` from about a fragment's length or less. */
int hits_beside(search *s, const hit *h, hit **mates) {
    int mate = !h->mate, length = s->reads[mate]->length, count = 0;
    int64_t low = h->reverse ? h->end - s->inserts.high - length : h->start - length;
    int64_t high = h->reverse ? h->end : h->start + s->inserts.high;
    if (s->hit_count <= FEW_HITS) {
        for (hit *m = s->hits; m < s->hits + s->hit_count; m++)
            if (faces(h, m, low, high)) mates[count++] = m;
        return count;
    }
    for (int64_t stretch = low >> HIT_BIN_BITS; stretch <= high >> HIT_BIN_BITS; stretch++)
        for (hit *m = s->bins[bin_of(mate, !h->reverse, stretch)]; m; m = m->next_in_bin)
            if (m->diagonal >> HIT_BIN_BITS == stretch && faces(h, m, low, high) &&
                count < MAX_BESIDE)
                mates[count++] = m;
    return count;
}
