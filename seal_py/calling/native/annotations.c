#include "annotations.h"

#include "ranks.h"

typedef struct {
    two_samples base_qualities, mapqs, positions;
} ranked;

static void rank_read(ranked *ranks, const evidence *e, span variant, int side) {
    const short_read *read = &e->read;
    samples_add(&ranks->mapqs, side, read->mapq, read->copies);
    if (e->starts_inserted && read->path.span.start == variant.end)
        samples_add(&ranks->positions, side, 0, read->copies);
    if (!overlap(read->path.span, (span){variant.start, variant.start + 1})) return;
    bool is_deleted;
    int index = index_at(&read->path, variant.start, &is_deleted);
    samples_add(&ranks->positions, side, distance_from_end(read, index), read->copies);
    if (!is_deleted)
        samples_add(&ranks->base_qualities, side, read->qualities[index], read->copies);
}

static void count_read(annotations *notes, const short_read *read) {
    notes->depth += read->copies;
    notes->squared_mapqs += (int64_t)read->copies * read->mapq * read->mapq;
}

annotations annotate(const region *r, const site *s, const site_reads *reads,
                     const choice *chosen) {
    annotations notes = {0};
    span variant = {s->position, s->position + chosen->replaced};
    ranked ranks;
    samples_start(&ranks.base_qualities), samples_start(&ranks.mapqs),
        samples_start(&ranks.positions);
    for (int i = 0; i < reads->read_count; i++) {
        const evidence *e = reads->reads[i];
        const double *row = likelihoods_of(reads, i);
        count_read(&notes, &e->read);
        int a = supported_allele(row, chosen->numbers, chosen->count);
        if (a == NONE) continue;
        notes.allele_depths[a] += e->read.copies, notes.informative += e->read.copies;
        if (supported_allele(row, NULL, reads->allele_count) != chosen->numbers[a]) continue;
        notes.strands[a > 0][e->read.is_reverse] += e->read.copies;
        rank_read(&ranks, e, variant, a > 0);
    }
    FOR_EACH(read, r->reads)
        if (is_at_site(reads, read)) count_read(&notes, read);
    notes.base_quality_rank = rank_sum_score(&ranks.base_qualities);
    notes.mapq_rank = rank_sum_score(&ranks.mapqs);
    notes.position_rank = rank_sum_score(&ranks.positions);
    return notes;
}
