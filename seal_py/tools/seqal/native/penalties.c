/* Turns each hit's cost into a penalty in Phred units: five for each point, but less for a
 * mismatch that a sequencing error explains more easily. */
#include "search.h"

enum {
    MISMATCH_PENALTY = MISMATCH_COST * PHRED_PER_POINT,
    LEAST_MISMATCH_PENALTY = 17, /* at 5% of mismatches */
    PHRED_FOR_ONE_OF_THREE = 5,  /* that a miscalled base is one particular other base */
};

/* What the mismatches in one stretch without gaps are let off, if none weighs more than `most`. */
static int discount(const search *s, const hit *h, span part, int64_t diagonal, int most) {
    const query *q = s->reads[h->mate];
    int total = 0;
    for (int from = part.start; from < part.end; from += BASES_PER_WORD) {
        uint64_t bits =
            mismatches_at(q, h->reverse, from, s->genome, diagonal + from, part.end - from);
        for (; bits; bits &= bits - 1) {
            int at = from + __builtin_ctzll(bits) / 2;
            int quality = q->qualities[h->reverse ? q->length - 1 - at : at] - '!';
            if (q->codes[h->reverse][at] != UNKNOWN_BASE)
                total += MISMATCH_PENALTY - min_int(quality + PHRED_FOR_ONE_OF_THREE, most);
        }
    }
    return total;
}

static int discount_of(const search *s, const hit *h, int most) {
    if (!h->cigar) return discount(s, h, (span){h->read_start, h->read_end}, h->diagonal, most);
    int total = 0, offset = h->read_start;
    int64_t position = h->start;
    for (const uint32_t *op = h->cigar; op < h->cigar + h->cigar_count; op++) {
        int length = cigar_length(*op);
        if (cigar_kind(*op) == CIGAR_MATCH)
            total += discount(s, h, (span){offset, offset + length}, position - offset, most);
        if (cigar_uses_read(*op)) offset += length;
        if (cigar_uses_reference(*op)) position += length;
    }
    return total;
}

/* Points that mismatches and gaps cost a hit, less those that poor qualities explain. */
int points_unexplained(const search *s, const hit *h) {
    if (!points_lost(h)) return 0;
    return points_lost(h) - discount_of(s, h, MISMATCH_PENALTY) / PHRED_PER_POINT;
}

/* Such points in 100 aligned bases of the best placement: 10 for 2% of sure mismatches. */
static int divergence(const search *s) {
    int aligned = 1, lost = 0;
    for (int mate = 0; mate < 2; mate++) {
        const hit *h = s->best.hits[mate];
        aligned += h ? h->read_end - h->read_start : 0, lost += points_unexplained(s, h);
    }
    return lost * 100 / aligned;
}

void set_penalties(search *s) {
    s->divergence = divergence(s);
    /* A mismatch says less about where a template belongs, the more it has even at its best. */
    int most = max_int(MISMATCH_PENALTY - s->divergence / 3, LEAST_MISMATCH_PENALTY);
    bool contested = s->hit_count > s->read_count;
    for (hit *h = s->hits; h < s->hits + s->hit_count; h++) {
        bool contends = contested && h->cost <= highest_read_cost(s, h->mate);
        h->penalty = h->cost * PHRED_PER_POINT - (contends ? discount_of(s, h, most) : 0);
    }
}
