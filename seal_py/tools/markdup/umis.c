/* From sorted votes to signatures that know their molecule.
 *
 * A group is the templates with the same ends. Its votes come first, in the order of their UMIs,
 * and leave a tally for each UMI. Those are joined into families by the directional rule of
 * UMI-tools: a UMI takes a near one that has at most half its votes plus a half, and then that
 * one's own such neighbours. The claims follow in the same order, and are passed on one by one.
 * So the memory grows with a group's distinct UMIs, and not with its reads.
 *
 * The sorted tallies serve as a trie, so a search never looks at most of them. */
#include <stdlib.h>

#include "tools/markdup/markdup.h"

#define NONE UINT32_MAX
/* The lowest bit of each letter. */
#define LETTER_BITS ((((umi_code)1 << 3 * UMI_LETTERS) - 1) / 7)

enum { GROUP_BYTES = offsetof(vote_key, is_claim) };
/* So few tallies are compared outright. */
enum { FEW_UMIS = 12 };

typedef struct {
    umi_tally *umis;
    const umi_tally *from;
    int mismatches;
    uint32_t waiting; /* a list of the family's members that have not been searched from */
} search;

/* UMIs of different lengths, or with their dashes in different places, are never near. */
static bool are_near(umi_code a, umi_code b, int mismatches) {
    umi_code differing = a ^ b;
    differing = (differing | differing >> 1 | differing >> 2) & LETTER_BITS;
    umi_code both_bases = (a >> 1 | a >> 2) & (b >> 1 | b >> 2);
    int count = __builtin_popcountll(differing) + __builtin_popcountll(differing >> 64);
    return count <= mismatches && !(differing & ~both_bases);
}

static void consider(search *s, int64_t row) {
    umi_tally *other = s->umis + row;
    if (other->head != NONE || s->from->votes < 2 * (int64_t)other->votes - 1) return;
    if (!are_near(s->from->code, other->code, s->mismatches)) return;
    other->head = s->from->head;
    s->umis[other->head].is_paired |= other->is_paired;
    other->next_to_search = s->waiting;
    s->waiting = row;
}

static int64_t first_from(const umi_tally *umis, int64_t low, int64_t high, umi_code code) {
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (umis[middle].code < code) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* The first row from `low` on that is in no family yet, or one from `high` on. */
static int64_t first_free(umi_tally *umis, int64_t low, int64_t high) {
    int64_t found = low;
    while (found < high && umis[found].head != NONE) found += umis[found].skip;
    for (int64_t next; low < found; low = next) {
        next = low + umis[low].skip;
        umis[low].skip = found - low;
    }
    return found;
}

/* The tallies from `low` to `high` share their first `depth` letters, after which `spare`
 * mismatches are left. */
static void search_among(search *s, int64_t low, int64_t high, int depth, int spare) {
    low = first_free(s->umis, low, high);
    if (high - low <= FEW_UMIS) {
        while (low < high) consider(s, low++);
        return;
    }
    int shift = umi_shift(depth);
    if (!spare) {
        umi_code rest = ((umi_code)8 << shift) - 1;
        umi_code wanted = (s->umis[low].code & ~rest) | (s->from->code & rest);
        int64_t row = first_from(s->umis, low, high, wanted);
        if (row < high) consider(s, row);
        return;
    }
    for (int64_t end; low < high; low = first_free(s->umis, end, high)) {
        umi_code start = s->umis[low].code >> shift;
        end = first_from(s->umis, low, high, (start + 1) << shift);
        search_among(s, low, end, depth + 1, spare - ((start & 7) != (s->from->code >> shift & 7)));
    }
}

static int ascending(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The commonest UMI goes first, and of equals the first in the alphabet. */
static void form_families(open_group *group, int mismatches) {
    umi_tally *umis = group->umis;
    int64_t of_bases = first_from(umis, 0, group->umi_count, UMI_HASHED);
    for (int64_t row = 0; row < group->umi_count; row++)
        group->ranks[row] = (uint64_t)~umis[row].votes << 32 | row;
    qsort(group->ranks, group->umi_count, sizeof *group->ranks, ascending);
    for (int64_t rank = 0; rank < group->umi_count; rank++) {
        uint32_t head = group->ranks[rank];
        if (umis[head].head != NONE) continue;
        umis[head].head = head;
        search s = {umis, NULL, mismatches, mismatches && head < of_bases ? head : NONE};
        while (s.waiting != NONE) {
            s.from = umis + s.waiting;
            s.waiting = s.from->next_to_search;
            search_among(&s, 0, of_bases, 0, mismatches);
        }
    }
}

static void count_vote(open_group *group, umi_code code, bool is_paired) {
    if (!group->umi_count || group->umis[group->umi_count - 1].code != code)
        group->umis[group->umi_count++] =
            (umi_tally){code, .head = NONE, .next_to_search = NONE, .skip = 1, .molecule = NONE};
    umi_tally *tally = group->umis + group->umi_count - 1;
    tally->votes++;
    tally->is_paired |= is_paired;
}

static void add_signature(grouping *out, const signature_key *key, const void *value, size_t size) {
    append(&out->signatures.keys, key, key_size(key));
    append(&out->signatures.values, value, size);
}

static void pass_on(open_group *group, umi_code code, const claim *own, size_t size,
                    grouping *out) {
    while (group->umis[group->claimed].code != code) group->claimed++;
    umi_tally *family = group->umis + group->umis[group->claimed].head;
    bool is_new = family->molecule == NONE;
    if (is_new) family->molecule = group->molecule_count++;
    family->strand_sizes[own->strand]++;

    signature_key key = own->key;
    key.molecule = group->first_molecule + family->molecule + 1;
    const merit *value = (const merit *)(own + 1);
    size -= sizeof *own;
    add_signature(out, &key, value, size);
    key.kind = PAIRED_END;
    if (is_new && family->is_paired) add_signature(out, &key, "", 0);

    for (size_t i = 0; i < (size - sizeof(merit)) / sizeof(uint64_t); i++) {
        out->positions[out->label_count] = __builtin_bswap64(value->positions[i]);
        out->labels[out->label_count++] = 2 * family->molecule + own->strand;
    }
}

void close_group(open_group *group, grouping *out) {
    for (const umi_tally *each = group->umis; each < group->umis + group->umi_count; each++) {
        if (each->molecule == NONE) continue;
        out->families[2 * out->family_count] = each->strand_sizes[0];
        out->families[2 * out->family_count++ + 1] = each->strand_sizes[1];
    }
    group->umi_count = group->claimed = 0;
}

void group_votes(const marking_rules *rules, open_group *group, batch votes, grouping *out) {
    const int64_t *offsets = votes.values.offsets;
    for (int64_t row = 0; row < votes.keys.count; row++) {
        const vote_key *key = (const vote_key *)votes.keys.data + row;
        if (memcmp(key, &group->key, GROUP_BYTES)) close_group(group, out);
        else if (key->is_claim && !group->key.is_claim) form_families(group, rules->umi_mismatches);
        group->key = *key;
        umi_code code =
            (umi_code)__builtin_bswap64(key->umi[0]) << 64 | __builtin_bswap64(key->umi[1]);
        const uint8_t *value = votes.values.data + offsets[row];
        if (!key->is_claim) count_vote(group, code, *value);
        else pass_on(group, code, (const claim *)value, offsets[row + 1] - offsets[row], out);
    }
}
