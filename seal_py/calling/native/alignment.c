#include "alignment.h"

void clip_gapped(alignment *a, span kept) {
    alignment clipped = {a->bases, a->gaps, 0, 0, a->span};
    int first_index = 0, first_block = 0;
    FOR_BLOCKS(b, a) {
        span part = common_span(block_span(b), kept);
        if (part.start >= part.end) continue;
        if (!clipped.length) {
            first_index = b.index + (int)(part.start - b.position), first_block = b.number;
            clipped.bases += first_index, clipped.gaps += first_block;
            clipped.span.start = part.start;
        }
        clipped.length = b.index + (int)(part.end - b.position) - first_index;
        clipped.gap_count = b.number - first_block;
        clipped.span.end = part.end;
    }
    *a = clipped;
}

int64_t position_at(const alignment *a, int index) {
    FOR_BLOCKS(b, a)
        if (index < b.index + b.length) return b.position + greater(index - b.index, 0);
    return a->span.end;
}

int index_at(const alignment *a, int64_t position, bool *is_deleted) {
    FOR_BLOCKS(b, a) {
        *is_deleted = position < b.position;
        if (position < b.position + b.length)
            return b.index + (int)greater(position - b.position, 0);
    }
    return a->length;
}
