/* Writing the verdicts into records, whose keys end in their input positions. */
#include "formats/consensus_tags.h"
#include "tools/markdup/markdup.h"

/* The byte at which a record's bits start in `table`, or NULL if it has none there. */
static const uint8_t *look_up(position_table table, column keys, int64_t row, int bits,
                              int *first_bit) {
    uint64_t position;
    memcpy(&position, keys.data + keys.offsets[row + 1] - sizeof position, sizeof position);
    position = __builtin_bswap64(position);
    int64_t split = position >> 32, bit = (int64_t)(uint32_t)position * bits;
    if (split >= table.splits || table.starts[split] + bit / 8 >= table.starts[split + 1])
        return NULL;
    *first_bit = bit % 8;
    return table.bytes + table.starts[split] + bit / 8;
}

void set_flags(position_table duplicates, batch records, bool *marked) {
    enum { ROWS_AHEAD = 24 }; /* Sorted records have their bits all over the table. */
    for (int64_t row = 0; row < records.keys.count; row++) {
        int bit;
        if (row + ROWS_AHEAD < records.keys.count)
            __builtin_prefetch(look_up(duplicates, records.keys, row + ROWS_AHEAD, 1, &bit));
        const uint8_t *byte = look_up(duplicates, records.keys, row, 1, &bit);
        marked[row] = byte && *byte >> bit & 1;
        bam_prefetch_start(records.values.data, records.values.offsets, row, records.keys.count);
        bam_record *r = (bam_record *)(records.values.data + records.values.offsets[row]);
        r->flag = (r->flag & ~BAM_DUPLICATE) | (marked[row] ? BAM_DUPLICATE : 0);
    }
}

static void add_mi_tag(column *out, uint32_t label, bool duplex) {
    char tag[MI_TAG_BYTES], *at = tag + sizeof tag;
    *--at = '\0';
    if (duplex) *--at = "AB"[label % 2], *--at = '/', label /= 2;
    do *--at = '0' + label % 10;
    while (label /= 10);
    at = memcpy(at - 3, "MIZ", 3);
    extend(out, at, tag + sizeof tag - at);
}

/* An old MI is dropped even from a record that gets none, since it may equal a new one. A consensus
 * read keeps its own, which leads back to its raw reads. */
void tag_molecules(position_table molecules, batch records, bool duplex, column *out) {
    for (int64_t row = 0; row < records.keys.count; row++) {
        const bam_record *r = (bam_record *)(records.values.data + records.values.offsets[row]);
        const uint8_t *end = bam_end(r), *old = bam_find_tag(r, "MI");
        if (old && is_consensus(r)) {
            append(out, r, end - (const uint8_t *)r);
            continue;
        }
        const uint8_t *after = old ? bam_next_tag(old, end) : NULL;
        append(out, r, (after ? old : end) - (const uint8_t *)r);
        if (after) extend(out, after, end - after);

        int bit;
        uint32_t label_plus_one = 0;
        const uint8_t *found = look_up(molecules, records.keys, row, 32, &bit);
        if (found) memcpy(&label_plus_one, found, sizeof label_plus_one);
        if (label_plus_one) add_mi_tag(out, label_plus_one - 1, duplex);
        const int64_t *bounds = out->offsets + out->count - 1;
        ((bam_record *)(out->data + bounds[0]))->block_size = bounds[1] - bounds[0] - 4;
    }
}
