#include "sampling.h"

#include <stdlib.h>

enum {
    UNKNOWN_MAPQ = 255, NO_QUALITY = 255,
    LEFT_OUT = BAM_UNMAPPED | BAM_SECONDARY | BAM_QC_FAIL,
    /* Distinct reads of one shape that are all kept: more at a lone start, such as an amplicon's,
     * than where each start is deep. Each further lot of as many halves the share that is kept. */
    MOST_DISTINCT = 1 << 15, LEAST_DISTINCT = 256,
    SLOTS = 4096, SHAPES = 256,
};

/* The reads of one sample and strand that end at one position. */
typedef struct {
    int key, distinct;
    int last, followers; /* the last record that was kept, and how many it has stood for */
} shape;

typedef struct merger {
    int lot;
    int slots[SLOTS]; /* records, plus one */
    shape shapes[SHAPES];
} merger;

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

/* An amplicon's molecules all have the same ends, so only a UMI can show that two are one. */
static bool is_duplicate(const context *cx, const bam_record *r) {
    if (!(r->flag & BAM_DUPLICATE)) return false;
    return !cx->settings.is_amplicon || bam_find_tag(r, "MI") || bam_find_tag(r, "RX");
}

bool is_usable(const context *cx, const bam_record *r) {
    if (r->flag & LEFT_OUT || r->mapq < cx->model->least_mapq || r->mapq == UNKNOWN_MAPQ)
        return false;
    if (r->contig < 0 || r->position < 0 || !r->length || is_duplicate(cx, r)) return false;
    const contig_row *contig = &cx->settings.contigs[r->contig];
    if (contig->offset < 0) fail(CALL_UNKNOWN_CONTIG);
    if (r->length > MAX_READ_LENGTH) fail(CALL_LONG_READ);
    if (bam_qualities(r)[0] == NO_QUALITY) fail(CALL_NO_QUALITIES);
    return r->position < contig->length && r->length >= cx->model->least_length &&
           has_good_cigar(r);
}

/* What a read is judged by, apart from its CIGAR, bases and qualities. */
typedef struct {
    int32_t flag, mapq, sample, length, cigar_count, mate_contig, mate_offset, template_length;
} read_key;

/* Of a mate that is too far to overlap, only its side matters. */
static read_key key_of(const context *cx, const bam_record *r, int sample) {
    int flags = BAM_PAIRED | BAM_MATE_UNMAPPED | BAM_REVERSE | BAM_MATE_REVERSE;
    if (cx->model->weighs_fragments) flags |= BAM_FIRST;
    int64_t far = 2 * r->length, offset = (int64_t)r->mate_position - r->position;
    return (read_key){
        r->flag & flags, r->mapq, sample, r->length, r->cigar_count, r->mate_contig,
        greater(-r->length, lesser(offset, r->length)),
        greater(-far, lesser(r->template_length, far)),
    };
}

static size_t sequence_bytes(const bam_record *r) {
    return bam_qualities(r) - (const uint8_t *)bam_cigar(r);
}

static uint32_t hash_of_read(const bam_record *r, const read_key *key) {
    uint32_t hash = hash_of((const uint8_t *)key, sizeof *key);
    if (sequence_bytes(r) < 8) return hash;
    return hash ^ hash_of((const uint8_t *)bam_cigar(r), sequence_bytes(r));
}

static bool is_equal(const context *cx, const sampled_record *kept, const bam_record *r,
                     const read_key *key) {
    read_key theirs = key_of(cx, kept->record, kept->sample);
    return !memcmp(key, &theirs, sizeof theirs) &&
           !memcmp(bam_cigar(r), bam_cigar(kept->record), sequence_bytes(r));
}

static void add_copy(start_group *group, const context *cx, sampled_record *kept,
                     const bam_record *r) {
    if (!kept->quality_sums) {
        kept->quality_sums = TAKE_ZEROS(&group->arena, uint32_t, r->length);
        cx->kernels->add_qualities(bam_qualities(kept->record), r->length, kept->quality_sums);
    }
    kept->copies++;
    if (kept->summed == UINT32_MAX / 256) return;
    cx->kernels->add_qualities(bam_qualities(r), r->length, kept->quality_sums);
    kept->summed++;
}

/* False if the read is to be kept, as the group's next record. */
static bool follows_last(start_group *group, const bam_record *r, int sample) {
    int key = (bam_reference_span(r) * MAX_SAMPLES + sample) * 2 + !!(r->flag & BAM_REVERSE);
    shape *s = &group->merger->shapes[key % SHAPES];
    if (s->key == key && ++s->followers < 1 << s->distinct / group->merger->lot) {
        group->records.items[s->last].copies++;
        return true;
    }
    *s = (shape){key, s->key == key ? s->distinct + 1 : 1, group->records.count};
    return false;
}

static void merge(start_group *group, const context *cx, const bam_record *r, int sample) {
    read_key key = key_of(cx, r, sample);
    uint32_t hash = hash_of_read(r, &key);
    int *slot = &group->merger->slots[hash % SLOTS];
    for (int at = *slot; at; at = group->records.items[at - 1].next) {
        sampled_record *kept = &group->records.items[at - 1];
        if (kept->hash == hash && is_equal(cx, kept, r, &key)) return add_copy(group, cx, kept, r);
    }
    if (follows_last(group, r, sample)) return;
    *PUSH(NULL, group->records) = (sampled_record){r, 1, sample, hash, *slot, 1};
    *slot = group->records.count;
}

static void start_merging(start_group *group, const context *cx) {
    int64_t lot = MOST_DISTINCT;
    for (int i = 0; i < RECENT_STARTS; i++)
        if (group->recent[i].locus > group->locus - RECENT_STARTS)
            lot -= lesser(group->recent[i].reads, MOST_DISTINCT / RECENT_STARTS);
    group->merger = TAKE_ZEROS(&group->arena, merger, 1);
    group->merger->lot = greater(lot, LEAST_DISTINCT);
    int count = group->records.count;
    group->records.count = group->copied = 0;
    for (int i = 0; i < count; i++)
        merge(group, cx, group->records.items[i].record, group->records.items[i].sample);
}

void group_add(start_group *group, const context *cx, const bam_record *record, int sample) {
    if (group->reads++ == cx->model->unmerged_reads) start_merging(group, cx);
    if (group->merger) merge(group, cx, record, sample);
    else *PUSH(NULL, group->records) = (sampled_record){record, 1, sample};
}

void group_copy_records(start_group *group) {
    for (; group->copied < group->records.count; group->copied++) {
        const bam_record **record = &group->records.items[group->copied].record;
        size_t bytes = bam_tags(*record) - (const uint8_t *)*record;
        *record = memcpy(arena_take(&group->arena, bytes), *record, bytes);
    }
}

void mean_qualities(const sampled_record *sampled, uint8_t *qualities) {
    const bam_record *r = sampled->record;
    if (!sampled->quality_sums) memcpy(qualities, bam_qualities(r), r->length);
    else
        for (int i = 0; i < r->length; i++)
            qualities[i] = (sampled->quality_sums[i] + sampled->summed / 2) / sampled->summed;
}

void group_clear(start_group *group) {
    if (group->merger) {
        group->recent[group->locus % RECENT_STARTS].locus = group->locus;
        group->recent[group->locus % RECENT_STARTS].reads = group->reads;
    }
    if (group->merger || group->copied) arena_reset(&group->arena);
    group->reads = group->records.count = group->copied = 0, group->merger = NULL;
}

void group_free(start_group *group) {
    free(group->records.items);
    arena_free(&group->arena);
}
