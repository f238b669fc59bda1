/* Deflate for text such as VCF, whose lines are much like the one above. On a gVCF it is half as
 * fast again as libdeflate's level 1, and a tenth smaller. */
#include "formats/repeats.h"

INLINE void find_in_lines(encoder *e) {
    ptrdiff_t above = 0;
    for (const uint8_t *at = e->first, *stop; at < e->end; above = stop - at, at = stop) {
        stop = memchr(at + 1, '\n', e->end - at - 1);
        stop = stop ? stop : e->end;
        find_by_hash(e, at, stop, above <= MAX_DISTANCE ? above : 0);
    }
}

size_t deflate_lines(quick_deflater *d, const uint8_t *text, size_t size, uint8_t *out) {
    return deflate_with(find_in_lines, d, text, size, size < SAMPLE_BYTES ? size : SAMPLE_BYTES, out);
}
