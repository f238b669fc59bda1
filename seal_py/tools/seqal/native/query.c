/* Encodes a read and looks up its seeds. */
#include "query.h"

enum {
    FIRST_SEEDS = 3,     /* looked up before any other: two still match after an error */
    MAX_OTHER_BASES = 2, /* in a seed that is passed over as poly-G */
};

static void note_unknown_bases(query *q) {
    for (int strand = 0; strand < 2; strand++)
        for (int i = 0; i < q->length; i += BASES_PER_WORD)
            q->unknown[strand][i / BASES_PER_WORD] = pack_word(q->codes[strand] + i, 2) & EACH_BASE;
    for (int i = 0, clear_from = 0; i < q->length; i++) {
        if (q->codes[0][i] != UNKNOWN_BASE) continue;
        for (int start = max_int(clear_from, i - SEED_LENGTH + 1); start <= i; start++)
            q->seed_starts[start / 64] &= ~(1ull << start % 64);
        clear_from = i + 1;
    }
}

void encode_query(query *q, const kernel_set *kernels, const read_batch *reads, int64_t row) {
    const uint8_t *text = reads->text;
    read_fields fields = reads->fields[row];
    int length = q->length = fields.length;
    q->name = text + fields.name, q->qualities = text + fields.qualities;
    q->name_length = fields.name_length, q->failed_qc = fields.failed_qc;
    q->tags_length = reads->tag_offsets ? reads->tag_offsets[row + 1] - reads->tag_offsets[row] : 0;
    if (q->tags_length) q->tags = reads->tags + reads->tag_offsets[row];
    strand own = {q->codes[0], q->packed[0]}, other = {q->codes[1], q->packed[1]};
    q->has_unknown = kernels->encode(text + fields.bases, length, own, other);
    clear_bits(q->taken, length), q->supported = NULL;
}

void find_seeds(query *q, const kernel_set *kernels) {
    uint8_t ranks[READ_BYTES];
    mark_seeds(kernels, q->codes[0], q->length, ranks, q->seed_starts);
    if (q->has_unknown) note_unknown_bases(q);
}

/* Two-colour instruments call G where there is no signal. */
static inline bool is_poly_g(const query *q, int offset) {
    uint64_t others = differing_bases(bases_at(q->packed[0], offset), EACH_BASE << 1);
    return count_bases(others & first_bases(SEED_LENGTH)) <= MAX_OTHER_BASES;
}

static inline void probe_seed(query *q, const seed_table *table, int offset, burst *lines) {
    if (is_poly_g(q, offset)) return;
    seed_hash hashed = hash_strands(seed_at(q->packed[0], offset),
                                    seed_at(q->packed[1], q->length - SEED_LENGTH - offset));
    seed *seed = q->seeds + q->seed_count++;
    seed->probe = start_probe(table, hashed.hash, lines);
    seed->offset = offset, seed->flipped = hashed.flipped;
}

void probe_first_seeds(query *q, const seed_table *table, burst *lines) {
    int spacing = q->length / FIRST_SEEDS, from = 0;
    q->seed_count = 0, q->has_all_seeds = false;
    for (int i = 0; i < FIRST_SEEDS; i++) {
        int offset = next_start(q, q->seed_starts, max_int(from, i * spacing));
        if (offset < 0) break;
        probe_seed(q, table, offset, lines);
        from = offset + SEED_LENGTH;
    }
}

void probe_second_seeds(query *q, const seed_table *table, burst *lines) {
    enum { USUAL_SPACING = 5 }; /* bases between seeds */
    seed first[FIRST_SEEDS];
    int count = q->seed_count, latest = q->length - SEED_LENGTH - USUAL_SPACING;
    memcpy(first, q->seeds, sizeof first);
    q->seed_count = 0;
    for (int i = 0; i < count; i++) {
        int from = min_int(first[i].offset + (q->length / FIRST_SEEDS - USUAL_SPACING) / 2, latest);
        int offset = next_start(q, q->seed_starts, max_int(from, first[i].offset + 1));
        q->seeds[q->seed_count++] = first[i];
        if (offset >= 0 && (i + 1 == count || offset < first[i + 1].offset))
            probe_seed(q, table, offset, lines);
    }
}

void probe_all_seeds(query *q, const seed_table *table, burst *lines) {
    q->seed_count = 0, q->has_all_seeds = true;
    for (int word = 0; word * 64 + SEED_LENGTH <= q->length; word++)
        for (uint64_t bits = q->seed_starts[word]; bits; bits &= bits - 1)
            probe_seed(q, table, word * 64 + __builtin_ctzll(bits), lines);
}
