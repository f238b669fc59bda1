/* The state of aligning one template (a read or a pair), and the stages that work on it.
 *
 * In the search, each file calls only those below it:
 *
 *   seeding.c     picks seeds, rarest first, until the best placement is beyond doubt
 *   near_seeds.c  changes a base in them, for a read that they do not place
 *   places.c      makes a hit of each place that a seed points to, unless it is hopeless
 *   pairing.c     joins the mates' hits, and spends more on those that could still matter
 *   rescue.c      searches for the mate beside a hit
 *   gapped.c      aligns a hit with gaps
 *   ungapped.c    gives a hit its cost without gaps
 *   support.c     counts the seeds that vouch for a hit
 *   hits.c        keeps the hits, one for each diagonal
 *
 * The later stages call those, and are never called by them:
 *
 *   penalties.c   says how unlikely each hit is, going by the qualities of its mismatches
 *   mapq.c        chooses the placement and weighs it against the others
 *   evidence.c      and against those not seen, by the model in doubt.h
 *   split.c       places what that leaves clipped
 *   alternatives.c finds its better place on an ALT contig, and seeks its near-equal ones
 *   copies.c      picks the seeds for that
 *   records.c     writes BAM
 *
 * Offsets in a hit are along the strand that it aligns, so they grow with genome positions. */
#pragma once
#include "aligner.h"
#include "formats/bam_record.h"

enum {
    /* Points. A placement that costs this much more than the best leaves MAPQ at 60. */
    MARGIN = 12,
    /* In a common repeat, only those within one mismatch are pursued, and MAPQ is capped. */
    NARROW_MARGIN = 7,
    PHRED_PER_POINT = 5,
    USUAL_DIVERGENCE = 15, /* see penalties.c: errors and variants alone seldom give more */

    PLAIN_SUPPORT = 2, /* disjoint seeds with which a read of a pair does not lean on its mate */

    MIN_CLIP = 20, /* bases; a part that scores MIN_SCORE may share the rest with the primary */

    NO_PLACEMENT = INT16_MAX, /* as a cost */

    MAX_HITS = 4096,
    MAX_CIGAR = 192,     /* operations: two extensions, each of at most 37 gaps */
    CIGAR_POOL = 32768,  /* operations, for all hits */
    MAX_PARTS = 4,       /* of a split read */
    MAX_PIECES = MAX_PARTS + 1, /* records of one read: one more is for an ALT contig */
    MAX_OTHER_PLACES = 5,
    NEAR_EQUAL_PERCENT = 80, /* of a read's own score: XA lists such places, as in bwa mem */
    MAX_NEAR_MISSES = 16,
    HIT_BINS = 4096,
    HIT_BIN_BITS = 10,   /* diagonals in a bin: most windows for a mate touch two bins */
    RESCUE_BUCKETS = 4096,
    REGIONS = 512,   /* see recall_stretch */
    REGION_BITS = 23, /* of a position: a human genome then has fewer regions than that */
};

typedef struct {
    int start, end;
} span;

/* How an alignment goes on from one end of its anchor: over so many bases, and then clipped. */
typedef struct {
    int16_t bases, cost;
} reach;

/* Which gaps are sought: see gapped.c. Each kind includes those before it. */
typedef enum { LIKELY_GAPS, SHORT_GAPS, LONG_GAPS } gap_kind;

typedef struct hit {
    int64_t diagonal;   /* the genome position under offset 0, going by the seed */
    int64_t start, end; /* in the genome */
    const stretch *contig; /* NULL until it is measured */
    struct hit *next_in_bin;
    const uint32_t *cigar; /* without clips; NULL if there is no gap */
    int16_t cigar_count;
    int16_t read_start, read_end;
    int16_t anchor_start, anchor_end; /* the longest exact match on the diagonal */
    reach ungapped[2];                /* to the right of that, and to the left */
    int16_t crossed_start, crossed_end; /* where another hit's gaps lead along this diagonal */
    int16_t score;
    int16_t peak;  /* the score without ends that are kept only as a clip would cost more */
    int16_t cost;  /* with an ALT contig's handicap */
    int16_t floor; /* the least cost that gaps are likely to bring it to */
    int16_t penalty; /* Phred; set by penalties.c */
    uint16_t bin;
    uint8_t mate; /* which read: 0 or 1 */
    bool reverse, measured, rescued, nearly_seeded;
    bool searched_beside; /* whether its mate has been searched for */
    bool postponed;       /* whether only its cheap gaps have been tried, until seeding ends */
    bool fully_gapped;    /* whether no gap can improve it */
    uint8_t gaps_tried;   /* the gap_kind of which that is known */
    bool superseded;      /* whether another hit gives the same placement as well, or better */
} hit;

/* A hit for each read; NULL leaves it unmapped. */
typedef struct {
    hit *hits[2];
    int cost;
    bool paired;
} placement;

typedef struct {
    const hit *hit;
    int mapq, rival_score, other_count;
    int rivals; /* as in `evidence` */
    const hit *others[MAX_OTHER_PLACES + 1]; /* for XA, and room for one too many */
} piece;

/* The 10-mers of one strand of a read, chained by hash. Offsets are stored plus one. */
typedef struct {
    uint16_t first[RESCUE_BUCKETS], next[MAX_READ], buckets[MAX_READ];
    int count;
    bool current;
} word_table;

/* Stretches of one strand of a read that do not overlap, as `sieve` in kernels.h seeks them. */
typedef struct {
    uint8_t tables[SIEVE_NIBBLES][16];
    bool current;
} tile_sieve;

/* The seeds that copies.c may yet take, and how many places it has examined. */
typedef struct {
    int seed_count, places;
    int32_t keys[MAX_READ], offsets[MAX_READ];
} copy_search;

typedef struct {
    const genome *genome;
    const seed_table *table;
    const kernel_set *kernels;
    insert_sizes inserts;
    aligner_options options;
    int read_count;

    query *reads[2];
    uint64_t name_hash;
    int hit_count, settled_count, cigar_count;
    int margin, rescues_left, band_cells; /* effort: see pairing.c */
    bool plain;                           /* see admit_plain_hits */
    bool seeding;                         /* whether better hits may yet come */
    int neglected_cost; /* the least that a pair might cost, of those there was no time to seek */
    int close_rivals;   /* see note_rival */
    int crowded_cost;   /* that of the best placement when it last had too many */
    bool out_of_cells[2]; /* whether a read has a rival that there was no time to try gaps for */
    int sifted_out[2];    /* places that did not become hits */
    hit *best_alone[2];
    int second_cost[2]; /* of each read at another place than its best */
    placement best_pair, best; /* so far, by cost */

    int divergence; /* see penalties.c */
    int places_weighed; /* those seen when the placement was chosen */
    placement chosen;
    piece pieces[2][MAX_PIECES]; /* the result: each read's primary, then its supplementaries */
    int piece_counts[2];
    evidence *evidence; /* where that of the primaries is wanted, or NULL */

    candidate near_misses[2][MAX_NEAR_MISSES + 1]; /* sifted out, but perhaps good enough for XA */
    int near_miss_counts[2];
    burst lines; /* what new hits will need, until it is asked for */
    const stretch *last_contigs[REGIONS], *last_runs[REGIONS];
    hit *bins[HIT_BINS];
    hit hits[MAX_HITS];
    uint32_t cigars[CIGAR_POOL];
    word_table words[2][2];
    tile_sieve tiles[2][2];
    uint8_t band_costs[MAX_READ + 1][BAND_STRIDE];
} search;

/* seeding.c */
STAGE void find_placement(search *s);
STAGE void look_up_other_seeds(search *s, int mate);
STAGE void seed_alts(search *s, int mate);
STAGE void seed_part(search *s, int mate, span part, int shared);

/* near_seeds.c */
STAGE void add_near_places(search *s, int mate, int depth);

/* places.c */
STAGE void finish_probes(const genome *genome, query *q, burst *lines);
STAGE void take_unique_seeds(search *s, int mate);
STAGE void add_places(search *s, int mate, const seed *seed);
STAGE void sift_places(search *s, int mate, const seed *seed, int first, int end);
STAGE void add_places_like(search *s, int mate, const seed *seed, span sample);
STAGE void add_alt_places(search *s, int mate, const seed *seed);
STAGE void add_copies_from_seeds(search *s, int mate, const seed *const *seeds, int highest_cost);
STAGE void add_copies_from_near_misses(search *s, int mate, int highest_cost);

/* support.c */
STAGE int next_support(const search *s, const hit *h, int from);
STAGE int seed_support(const search *s, const hit *h);
STAGE int weak_support(const search *s, const hit *h);
STAGE int disjoint_seeds_taken(const query *q);
STAGE int commonest_seed(const search *s, const hit *h);

/* hits.c */
STAGE void clear_hits(search *s);
STAGE hit *find_hit(search *s, int mate, bool reverse, int64_t diagonal);
STAGE hit *add_hit(search *s, int mate, bool reverse, int64_t diagonal);
STAGE int hits_beside(search *s, const hit *h, hit **mates);

/* ungapped.c, gapped.c, rescue.c */
STAGE void measure_hit(search *s, hit *h);
STAGE void try_gaps(search *s, hit *h, int highest_cost, gap_kind kind);
STAGE void want_mate(search *s, const query *q, candidate c);
STAGE void rescue_mate(search *s, hit *h, int highest_cost, bool closely);

/* pairing.c */
STAGE uint64_t hash_name(const query *q);
STAGE void start_search(search *s);
STAGE int highest_read_cost(const search *s, int mate);
STAGE void admit_hit(search *s, hit *h);
STAGE void settle_hits(search *s);
STAGE bool admit_plain_hits(search *s);
STAGE void finish_search(search *s);
STAGE int insert_size(const search *s, const hit *a, const hit *b);
STAGE int insert_penalty(const insert_sizes *inserts, int size);

/* penalties.c */
STAGE int points_unexplained(const search *s, const hit *h);
STAGE void set_penalties(search *s);

/* evidence.c, mapq.c, split.c, alternatives.c, copies.c, records.c */
STAGE evidence gather_evidence(const search *s, const piece *const *pieces, int count, int room,
                               int places);
STAGE void choose_primaries(search *s);
STAGE void set_primary_mapqs(search *s);
STAGE void add_supplementary(search *s, const hit *h);
STAGE void split_reads(search *s);
STAGE void add_alt_piece(search *s, int mate);
STAGE void list_other_places(search *s, piece *p);
STAGE bool add_more_copies(search *s, int mate, copy_search *c, int highest_cost);
STAGE int64_t most_record_bytes(const search *s, int read_group_length);
STAGE void write_records(search *s, const char *read_group, int read_group_length, output *out);

enum { MAX_BESIDE = 32 }; /* of a mate's hits beside one hit: only tandem repeats have more */

static inline uint32_t cigar_op(int kind, int length) { return (uint32_t)length << 4 | kind; }

/* As stretch_from. A large genome's blocks leave the caches, but each region's last stays. */
static inline const stretch *recall_stretch(const stretches *all, const stretch **by_region,
                                            int64_t position) {
    const stretch **last = by_region + (uint64_t)position / (1 << REGION_BITS) % REGIONS;
    if (!*last || position >= (*last)->end || (*last > all->items && position < (*last)[-1].end))
        *last = stretch_from(all, position);
    return *last;
}

static inline const stretch *contig_at(search *s, int64_t position) {
    return recall_stretch(&s->genome->contigs, s->last_contigs, position);
}

static inline bool is_alt(const hit *h) { return h->contig->label; }

/* A hit on an ALT contig wins only where the primary assembly has nothing half as good. */
static inline int handicap(const search *s, const hit *h) {
    return is_alt(h) ? s->reads[h->mate]->length / 2 : 0;
}

/* To mismatches and gaps, and not to clips. */
static inline int points_lost(const hit *h) {
    return h ? h->read_end - h->read_start - h->score : 0;
}

/* Whether much of the sample is far from the reference, so that a poor fit is no bad sign. */
static inline bool is_diverged(const search *s) { return s->inserts.diverged; }

static inline int places_seen(const search *s) {
    return s->hit_count + s->sifted_out[0] + s->sifted_out[1];
}

/* What leaving a read unmapped costs: as much as the poorest hit that could be written. */
static inline int unplaced_cost(const search *s, int mate) {
    return max_int(s->reads[mate]->length - MIN_PAIRED_SCORE + CLIP_COST, 0);
}

static inline int64_t first_diagonal(const hit *h) { return h->start - h->read_start; }
static inline int64_t last_diagonal(const hit *h) { return h->end - h->read_end; }

/* Whether two hits of a read are one placement, perhaps with different gaps. */
static inline bool same_place(const hit *a, const hit *b) {
    return a->reverse == b->reverse &&
           (first_diagonal(a) == first_diagonal(b) || last_diagonal(a) == last_diagonal(b) ||
            first_diagonal(a) == last_diagonal(b) || last_diagonal(a) == first_diagonal(b));
}

/* Whether another hit's alignment runs through this one's anchor, where gaps would only find the
 * same alignment again. */
static inline bool is_crossed(const hit *h) {
    int middle = (h->anchor_start + h->anchor_end) / 2;
    return h->crossed_start <= middle && middle < h->crossed_end;
}

static inline bool lies_in(const seed *seed, span part) {
    return seed->offset >= part.start && seed->offset + SEED_LENGTH <= part.end;
}

/* The part of the read that a hit aligns, as it was sequenced. */
static inline span sequenced_span(const search *s, const hit *h) {
    int length = s->reads[h->mate]->length;
    return h->reverse ? (span){length - h->read_end, length - h->read_start}
                      : (span){h->read_start, h->read_end};
}

/* Whether two hits of a read claim the same bases: half of the shorter one's, or more. */
static inline bool claim_same_bases(const search *s, const hit *a, const hit *b) {
    span x = sequenced_span(s, a), y = sequenced_span(s, b);
    int shared = min_int(x.end, y.end) - max_int(x.start, y.start);
    return 2 * shared >= min_int(x.end - x.start, y.end - y.start);
}
