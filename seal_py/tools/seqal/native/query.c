/* Encodes a read and looks up its seeds. */
#include "query.h"

enum {
    FIRST_SEEDS = 3,   /* looked up before any other: two still match after an error */
    MAX_LIT_BASES = 2, /* in a seed that is passed over as poly-G */
};

static void reverse_complement(const uint8_t *codes, int length, uint8_t *other) {
    for (int i = 0; i < length; i += 8) {
        int start = length - 8 - i;
        uint64_t eight = start < 0 ? load_word(codes) << -8 * start : load_word(codes + start);
        eight = __builtin_bswap64(eight);
        store_word(other + i, eight ^ (~eight >> 2 & EACH_BYTE(1)) * 3);
    }
}

static void pack_strands(query *q) {
    int words = (q->length + BASES_PER_WORD - 1) / BASES_PER_WORD;
    for (int i = 0; i < words; i++)
        q->packed[0][i] = pack_word(q->codes[0] + i * BASES_PER_WORD, 0);
    for (int i = 0, start = q->length - BASES_PER_WORD; i < words; i++, start -= BASES_PER_WORD)
        q->packed[1][i] = reverse_complement_word(start < 0 ? q->packed[0][0] << -2 * start
                                                            : bases_at(q->packed[0], start));
}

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

void prepare_query(query *q, const kernel_set *kernels, const read_batch *reads, int64_t row) {
    const uint8_t *text = reads->text;
    read_fields fields = reads->fields[row];
    int length = q->length = fields.length;
    q->name = text + fields.name, q->qualities = text + fields.qualities;
    q->name_length = fields.name_length, q->failed_qc = fields.failed_qc;
    q->tags_length = reads->tag_offsets ? reads->tag_offsets[row + 1] - reads->tag_offsets[row] : 0;
    if (q->tags_length) q->tags = reads->tags + reads->tag_offsets[row];
    prefetch(q->qualities), prefetch(q->qualities + length / 2), prefetch(q->qualities + length);
    memcpy(q->codes[0], text + fields.bases, length);
    memset(q->codes[0] + length, 'A', 32);
    q->has_unknown = kernels->encode(q->codes[0], length);
    mark_seeds(kernels, q->codes[0], length, q->codes[1], q->seed_starts);
    reverse_complement(q->codes[0], length, q->codes[1]);
    pack_strands(q);
    if (q->has_unknown) note_unknown_bases(q);
    memset(q->taken, 0, sizeof q->taken), q->supported = NULL;
}

/* Two-colour instruments call G where there is no signal. */
static inline bool is_dark(const query *q, int offset) {
    uint64_t others = differing_bases(bases_at(q->packed[0], offset), EACH_BASE << 1);
    return count_bases(others & first_bases(SEED_LENGTH)) <= MAX_LIT_BASES;
}

static inline void probe_seed(query *q, const seed_table *table, int offset) {
    if (is_dark(q, offset)) return;
    seed_hash hashed = hash_seed(q->packed[0], offset);
    seed *seed = q->seeds + q->seed_count++;
    seed->probe = start_probe(table, hashed.hash);
    seed->offset = offset, seed->flipped = hashed.flipped;
}

void probe_first_seeds(query *q, const seed_table *table) {
    int spacing = q->length / FIRST_SEEDS, from = 0;
    q->seed_count = 0, q->has_all_seeds = false;
    for (int i = 0; i < FIRST_SEEDS; i++) {
        int offset = next_start(q, q->seed_starts, max_int(from, i * spacing));
        if (offset < 0) break;
        probe_seed(q, table, offset);
        from = offset + SEED_LENGTH;
    }
}

void probe_all_seeds(query *q, const seed_table *table) {
    q->seed_count = 0, q->has_all_seeds = true;
    for (int word = 0; word * 64 + SEED_LENGTH <= q->length; word++)
        for (uint64_t bits = q->seed_starts[word]; bits; bits &= bits - 1)
            probe_seed(q, table, word * 64 + __builtin_ctzll(bits));
}

void finish_probes(query *q) {
    for (seed *seed = q->seeds; seed < q->seeds + q->seed_count; seed++)
        seed->found = finish_probe(seed->probe);
}
