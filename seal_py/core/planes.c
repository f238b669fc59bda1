/* Neighbouring sizes and sorted keys differ in few of their bytes. Laid out as planes, the others
 * are long runs, so zstd has a few repeats to code in a block, and not several in each row. */
#include <stdbool.h>
#include <string.h>

#include "core/rows.h"

#define INLINE static inline __attribute__((always_inline))

/* That of a coordinate with its input position. */
enum { USUAL_KEY_BYTES = 16 };

/* Compilers make vector shuffles of it where they know the width. */
INLINE void transpose(uint8_t *restrict to, const uint8_t *restrict from, int64_t count,
                      int64_t width, bool back) {
#pragma GCC ivdep
    for (int64_t i = 0; i < count; i++)
        for (int64_t byte = 0; byte < width; byte++) {
            if (back) to[i * width + byte] = from[byte * count + i];
            else to[byte * count + i] = from[i * width + byte];
        }
}

INLINE void transpose_block(uint8_t *to, const uint8_t *from, int64_t size, bool back) {
    int64_t count = size < 4 ? 0 : *(const uint32_t *)from, head = 4 + 8 * count;
    if (!count || head > size) {
        memcpy(to, from, size);
        return;
    }
    memcpy(to, from, 4);
    transpose(to + 4, from + 4, 2 * count, 4, back);
    const uint32_t *key_sizes = (const uint32_t *)(back ? to : from) + 1;
    uint32_t width = key_sizes[0], others = 0;
    for (int64_t i = 0; i < count; i++) others |= key_sizes[i] ^ width;
    if (others || count * width != size - head) memcpy(to + head, from + head, size - head);
    else if (width == USUAL_KEY_BYTES)
        transpose(to + head, from + head, count, USUAL_KEY_BYTES, back);
    else transpose(to + head, from + head, count, width, back);
}

void to_planes(uint8_t *planes, const uint8_t *block, int64_t size) {
    transpose_block(planes, block, size, false);
}

void from_planes(uint8_t *block, const uint8_t *planes, int64_t size) {
    transpose_block(block, planes, size, true);
}
