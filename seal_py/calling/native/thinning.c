/* Samples of a deep region's reads, in which each allele keeps its share. */
#include "region.h"

const int *depths_of(region *r) {
    int *depths = TAKE_ZEROS(&r->arena, int, r->padded.end - r->padded.start + 1) - r->padded.start;
    FOR_EACH(read, r->reads) {
        span own = evidence_span(read);
        if (own.start >= own.end) continue;
        depths[own.start] += read->copies, depths[own.end] -= read->copies;
    }
    for (int64_t at = r->padded.start; at < r->padded.end; at++) depths[at + 1] += depths[at];
    return depths;
}

sampled_copies sample_read(const region *r, const int *depths, int number, int depth) {
    const short_read *read = &r->reads.items[number];
    span own = evidence_span(read);
    if (own.start >= own.end) return (sampled_copies){0};
    int least = depths[own.start];
    if (least <= depth) return (sampled_copies){read->copies, 1};
    for (int64_t at = own.start; at < own.end; at++)
        least = depths[at] < least ? depths[at] : least;
    double weight = fmax((double)least / depth, 1);
    double chance = (mix(mix(read->hash, 1), number) >> 32) * 0x1p-32;
    return (sampled_copies){read->copies / weight + chance, weight};
}
