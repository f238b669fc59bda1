/* The tags of fgbio's consensus reads. Those with a value for each base follow the bases as the
 * record holds them, so they turn with the read and are clipped with it. */
#pragma once
#include <stdbool.h>

#include "formats/bam_record.h"

/* The depth of raw reads, over the read or at each base, which only a consensus read has. */
static inline bool marks_consensus(const uint8_t *tag) {
    return tag[0] == 'c' && (tag[1] == 'D' || (tag[1] == 'd' && tag[2] == 'B'));
}

static inline bool is_consensus(const bam_record *r) {
    const uint8_t *end = bam_end(r);
    for (const uint8_t *tag = bam_tags(r); tag && tag < end; tag = bam_next_tag(tag, end))
        if (marks_consensus(tag)) return true;
    return false;
}

/* Bytes for each base in a tag of a read of `length` bases, or 0 if it is another kind of tag.
 * These are the depths and errors of both strands (c) or of one (a, b), and one's bases and
 * qualities. */
static inline size_t bytes_per_base(const uint8_t *tag, const uint8_t *next, int length) {
    if (tag[0] < 'a' || tag[0] > 'c') return 0;
    if (tag[2] == 'B' && (tag[1] == 'd' || tag[1] == 'e')) {
        size_t size = bam_type_size(tag[3]);
        return (size_t)(next - tag) == 8 + length * size ? size : 0;
    }
    bool is_text = tag[2] == 'Z' && tag[0] != 'c' && (tag[1] == 'c' || tag[1] == 'q');
    return is_text && next - tag == 4 + length;
}

static inline uint8_t complement_letter(uint8_t base) {
    return base == 'A' ? 'T' : base == 'T' ? 'A' : base == 'C' ? 'G' : base == 'G' ? 'C' : base;
}

/* Copies a read's tags for its bases from `first` to before `stop`, counted after any reversal. */
static inline uint8_t *put_read_tags(uint8_t *to, const uint8_t *tag, const uint8_t *end,
                                     int length, bool reverse, int first, int stop) {
    for (const uint8_t *next; (next = bam_next_tag(tag, end)); tag = next) {
        size_t size = bytes_per_base(tag, next, length);
        size_t head = !size ? (size_t)(next - tag) : tag[2] == 'B' ? 8 : 3;
        to = (uint8_t *)memcpy(to, tag, head) + head;
        if (!size) continue;
        if (tag[2] == 'B') memcpy(to - 4, &(uint32_t){stop - first}, 4);
        for (int i = first; i < stop; i++, to += size) {
            memcpy(to, tag + head + (reverse ? length - 1 - i : i) * size, size);
            if (reverse && tag[1] == 'c') *to = complement_letter(*to);
        }
        if (tag[2] == 'Z') *to++ = 0;
    }
    return to;
}
