/* Deflate that knows where BAM's repeats are, and so doesn't search everywhere for them:
 *
 *     fixed fields, name, CIGAR, tags   in earlier records, found by a hash of four bytes
 *     bases                             in the last read that starts an even number of bases
 *                                       before, as two bases share a byte; else by the hash
 *     qualities                         in runs of one value */
#include "formats/bam_record.h"
#include "formats/repeats.h"

/* Bytes between those of a read's bases that the hash table gets. Most bases are in many reads. */
enum { BASES_STRIDE = 9 };

INLINE int64_t unclipped_start(const bam_record *r) {
    uint32_t op = r->cigar_count ? bam_cigar(r)[0] : 0;
    return (int64_t)r->position - (cigar_kind(op) == CIGAR_SOFT_CLIP ? cigar_length(op) : 0);
}

/* The distance to the same bases in an earlier read, or 0. */
INLINE ptrdiff_t overlap_distance(const bam_record *r, const bam_record *earlier) {
    int64_t shift = (unclipped_start(r) - unclipped_start(earlier)) / 2;
    ptrdiff_t distance = bam_bases(r) - bam_bases(earlier) - shift;
    /* A clipped read may start a little before the earlier one. */
    int overlaps = shift >= -(int64_t)sizeof *r && shift < earlier->length / 2;
    return overlaps && distance <= MAX_DISTANCE ? distance : 0;
}

INLINE void find_in_records(encoder *e) {
    const bam_record *latest_by_parity[2] = {NULL, NULL};
    for (const uint8_t *at = e->first; at < e->end;) {
        const bam_record *r = (const bam_record *)at;
        const bam_record **latest = latest_by_parity + (unclipped_start(r) & 1);
        const uint8_t *bases = bam_bases(r), *qualities = bam_qualities(r);
        find_by_hash(e, at, bases, 0);
        find_by_hash(e, bases, qualities, *latest ? overlap_distance(r, *latest) : 0);
        for (at = bases; at + WORD <= qualities; at += BASES_STRIDE)
            *slot_of(e, at) = at - e->first;
        *latest = r;
        find_at_distance(e, qualities + 1, bam_tags(r), 1);
        find_by_hash(e, bam_tags(r), at = bam_end(r), 0);
    }
}

size_t deflate_records(quick_deflater *d, const uint8_t *records, size_t size, uint8_t *out) {
    const uint8_t *end = records;
    while (d->blocks % BLOCKS_PER_SAMPLE == 0 && end < records + size && end - records < SAMPLE_BYTES)
        end = bam_end((const bam_record *)end);
    return deflate_with(find_in_records, d, records, size, end - records, out);
}
