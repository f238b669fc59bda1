/* Mutect2's phasing, by the assembled haplotypes. The filter `haplotype` uses it. */
#include "candidates.h"

enum { WORDS = MAX_HAPLOTYPES / 64 + 1 };

typedef struct {
    uint64_t bits[WORDS];
} haplotype_set;

static int count_shared(const haplotype_set *a, const haplotype_set *b) {
    int count = 0;
    for (int i = 0; i < WORDS; i++) count += __builtin_popcountll(a->bits[i] & b->bits[i]);
    return count;
}

static int size_of(const haplotype_set *set) { return count_shared(set, set); }

/* Empty for a site with several alleles, which PGT can't tell apart. */
static haplotype_set carriers_of(const region *r, const candidate *c) {
    haplotype_set set = {0};
    for (int h = 0; c->alleles.count == 2 && h < r->haplotypes.count; h++)
        set.bits[h / 64] |= (uint64_t)carries(c, 1, h) << h % 64;
    return set;
}

/* False if the two can't be joined without contradicting an earlier set. */
static bool join(candidate *first, candidate *second, bool is_flipped) {
    if (second->phase_set) return first->phase_set;
    if (!first->phase_set) first->phase_set = first;
    second->phase_set = first->phase_set, second->is_flipped = first->is_flipped != is_flipped;
    return true;
}

static bool join_all(candidate_list candidates, const haplotype_set *sets, int all) {
    for (int i = 0; i < candidates.count; i++) {
        int ours = size_of(&sets[i]);
        haplotype_set open = sets[i];
        for (int j = i + 1; ours && j < candidates.count; j++) {
            int theirs = size_of(&sets[j]), shared = count_shared(&sets[i], &sets[j]);
            bool is_with = (ours == theirs && shared == ours) || theirs == all ||
                           (ours == all && count_shared(&open, &sets[j]) == theirs);
            if (!theirs || !(is_with || (ours + theirs == all && !shared))) continue;
            for (int w = 0; is_with && !candidates.items[i]->phase_set && w < WORDS; w++)
                open.bits[w] &= sets[j].bits[w];
            if (!join(candidates.items[i], candidates.items[j], !is_with)) return false;
        }
    }
    return true;
}

void phase_candidates(region *r, candidate_list candidates) {
    haplotype_set *sets = TAKE(&r->arena, haplotype_set, candidates.count), all = {0};
    for (int i = 0; i < candidates.count; i++) {
        sets[i] = carriers_of(r, candidates.items[i]);
        for (int w = 0; w < WORDS; w++) all.bits[w] |= sets[i].bits[w];
    }
    if (!join_all(candidates, sets, size_of(&all))) FOR_EACH(c, candidates) (*c)->phase_set = NULL;
}
