/* Which 19-mers are seeds, and how they are hashed.
 *
 * A 19-mer is a seed if its middle nine bases are a syncmer (see kernels.h), or if it holds no
 * syncmer at all. So a fifth of all 19-mers are seeds, and any 29 bases hold one. The rule looks
 * only inside the 19-mer and treats both strands alike: wherever a read's seed occurs in the
 * genome, it is in the index. */
#pragma once
#include "kernels.h"

enum { SEED_LENGTH = 19, SEED_FLANK = (SEED_LENGTH - SYNCMER_LENGTH) / 2 };

/* Sets bit i if a seed starts at i. Needs a bit for each base, and one word more. */
static inline void mark_seeds(const kernel_set *kernels, const uint8_t *codes, int length,
                              uint8_t *scratch, uint64_t *seeds) {
    enum { SYNCMERS = SEED_LENGTH - SYNCMER_LENGTH + 1 };
    int starts = max_int(length - SEED_LENGTH + 1, 0);
    kernels->mark_syncmers(codes, length, scratch, seeds);
    for (int word = 0; word * 64 < starts; word++) {
        unsigned __int128 here = seeds[word] | (unsigned __int128)seeds[word + 1] << 64, any = here;
        any |= any >> 1, any |= any >> 2, any |= any >> 4, any |= any >> (SYNCMERS - 8);
        seeds[word] = here >> SYNCMERS / 2 | ~any;
    }
    seeds[starts / 64] &= (1ull << starts % 64) - 1;
}

typedef struct {
    uint64_t hash; /* the same on both strands */
    bool flipped;  /* whether the other strand was hashed: the one with A or C in the middle */
} seed_hash;

static inline uint64_t seed_at(const uint64_t *packed, int64_t start) {
    return bases_at(packed, start) & first_bases(SEED_LENGTH);
}

static inline uint64_t reverse_complement_seed(uint64_t bases) {
    return reverse_complement_word(bases) >> 2 * (BASES_PER_WORD - SEED_LENGTH);
}

static inline seed_hash hash_strands(uint64_t bases, uint64_t other) {
    bool flipped = bases >> SEED_LENGTH & 1;
    uint64_t hashed = bases ^ ((bases ^ other) & -(uint64_t)flipped); /* No branch could guess. */
    return (seed_hash){mix(hashed + 1), flipped};
}

static inline seed_hash hash_seed(const uint64_t *packed, int64_t start) {
    uint64_t bases = seed_at(packed, start);
    return hash_strands(bases, reverse_complement_seed(bases));
}
