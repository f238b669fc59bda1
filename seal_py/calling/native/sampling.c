#include "sampling.h"

#include <stdlib.h>

enum {
    UNKNOWN_MAPQ = 255, NO_QUALITY = 255,
    LEFT_OUT = BAM_UNMAPPED | BAM_SECONDARY | BAM_QC_FAIL | BAM_DUPLICATE,
};

/* Whether the CIGAR fits the bases, aligns some, skips no intron, and has clips only at its ends.
 */
static bool has_good_cigar(const bam_record *r) {
    const bam_cigar_op *cigar = bam_cigar(r);
    if (r->cigar_count == 1 && cigar[0] == (uint32_t)r->length << 4) return true;
    int64_t bases = 0, reach = 0, aligned = 0;
    bool has_ended = false;
    for (int i = 0; i < r->cigar_count; i++) {
        int kind = cigar_kind(cigar[i]);
        int64_t length = cigar_length(cigar[i]);
        if (kind == CIGAR_SKIP || kind > CIGAR_DIFFERENT) return false;
        if (kind == CIGAR_SOFT_CLIP || kind == CIGAR_HARD_CLIP) has_ended = aligned > 0;
        else if (has_ended) return false;
        if (cigar_uses_read(cigar[i])) bases += length;
        if (cigar_uses_reference(cigar[i]) || kind == CIGAR_SOFT_CLIP) reach += length;
        if (cigar_uses_read(cigar[i]) && cigar_uses_reference(cigar[i])) aligned += length;
    }
    return bases == r->length && aligned && reach <= MAX_READ_SPAN;
}

bool is_usable(const context *cx, const bam_record *r) {
    if (r->flag & LEFT_OUT || r->mapq < cx->model->least_mapq || r->mapq == UNKNOWN_MAPQ)
        return false;
    if (r->contig < 0 || r->position < 0 || !r->length) return false;
    const contig_row *contig = &cx->settings.contigs[r->contig];
    if (contig->offset < 0) fail(CALL_UNKNOWN_CONTIG);
    if (r->length > MAX_READ_LENGTH) fail(CALL_LONG_READ);
    if (bam_qualities(r)[0] == NO_QUALITY) fail(CALL_NO_QUALITIES);
    return r->position < contig->length && has_good_cigar(r);
}

/* Of the name, and of where the template starts, for files whose reads have no names. */
static uint32_t template_hash(const bam_record *r) {
    const uint8_t *name = (const uint8_t *)bam_name(r);
    uint8_t padded[8] = {0};
    if (r->name_size < sizeof padded) name = memcpy(padded, name, r->name_size);
    int64_t start =
        r->mate_contig == r->contig ? lesser(r->position, r->mate_position) : r->position;
    return mix(hash_of(name, greater(r->name_size, sizeof padded)), start);
}

static void release(sampled_record *sampled) {
    if (sampled->is_copy) free((void *)sampled->record);
}

void group_add(start_group *group, const bam_record *record, int sample) {
    sampled_record added = {record, template_hash(record), sample}, *records = group->records;
    if (group->count == MAX_READS_PER_START) {
        int highest = 0;
        for (int i = 1; i < group->count; i++)
            if (records[i].hash >= records[highest].hash) highest = i;
        if (added.hash >= records[highest].hash) return;
        release(&records[highest]);
        memmove(records + highest, records + highest + 1,
                (--group->count - highest) * sizeof added);
    }
    records[group->count++] = added;
}

void group_copy_records(start_group *group) {
    for (sampled_record *each = group->records; each < group->records + group->count; each++) {
        if (each->is_copy) continue;
        size_t bytes = bam_tags(each->record) - (const uint8_t *)each->record;
        each->record = memcpy(resize(NULL, bytes), each->record, bytes);
        each->is_copy = true;
    }
}

void group_clear(start_group *group) {
    while (group->count) release(&group->records[--group->count]);
}
