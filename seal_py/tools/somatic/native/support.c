#include "support.h"

/* Where an allele has no read to tell. */
static const int UNKNOWN_MEDIANS[MEDIANS] = {[MAPQ] = 60, [FROM_END] = 50};

/* An allele's reads, with NONE for a value that one lacks. */
typedef struct {
    int count, *copies, *values[MEDIANS];
} allele_reads;

static int64_t copies_up_to(const allele_reads *reads, const int *values, int most) {
    int64_t copies = 0;
    for (int i = 0; i < reads->count; i++)
        copies += (unsigned)values[i] <= (unsigned)most ? reads->copies[i] : 0;
    return copies;
}

static int value_of_rank(const allele_reads *reads, const int *values, int high, int64_t rank) {
    int low = 0;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (copies_up_to(reads, values, middle) > rank) high = middle;
        else low = middle + 1;
    }
    return low;
}

static int median_of(const allele_reads *reads, median_kind kind) {
    const int *values = reads->values[kind];
    int highest = 0;
    for (int i = 0; i < reads->count; i++) highest = values[i] > highest ? values[i] : highest;
    int64_t all = copies_up_to(reads, values, highest);
    if (!all) return UNKNOWN_MEDIANS[kind];
    int64_t upper = value_of_rank(reads, values, highest, all / 2);
    return all % 2 ? upper : (upper + value_of_rank(reads, values, upper, all / 2 - 1) + 1) / 2;
}

static void add_values(allele_reads *reads, const short_read *read, int64_t position) {
    int i = reads->count++, from_end = NONE;
    bool is_deleted;
    if (overlap(read->path.span, (span){position, position + 1}))
        from_end = distance_from_end(read, index_at(&read->path, position, &is_deleted));
    reads->copies[i] = read->copies;
    reads->values[BASE_QUALITY][i] = quality_at(read, position);
    reads->values[FRAGMENT_LENGTH][i] = read->fragment_length;
    reads->values[MAPQ][i] = read->mapq, reads->values[FROM_END][i] = from_end;
}

static int copies_at_start(sequence unit, const uint8_t *bases, int length) {
    int at = 0;
    while (at + unit.length <= length && !memcmp(bases + at, unit.bases, unit.length))
        at += unit.length;
    return at / unit.length;
}

static void find_repeat(const region *r, const candidate *c, support *found) {
    const uint8_t *after = r->context->reference + c->site.position + 1;
    int room = r->padded.end - c->site.position - 1;
    sequence unit = {0};
    for (int a = 1; a < c->alleles.count; a++) {
        const event *e = event_of(c, a);
        int added = e->allele.length - e->replaced, length = __builtin_abs(added);
        if (!added) return;
        unit = (sequence){added > 0 ? e->allele.bases + 1 : after, 1};
        while (length % unit.length || memcmp(unit.bases, unit.bases + unit.length,
                                              length - unit.length))
            unit.length++;
        int copies = copies_at_start(unit, after, room);
        if (a == 1) found->repeats[0] = copies;
        found->repeats[a] = copies + added / unit.length;
        if (!copies || found->repeats[a] <= 0) return;
    }
    found->unit = unit;
}

void find_support(region *r, const candidate *c, support *found) {
    *found = (support){0};
    arena_reset(&r->scratch);
    int samples = r->context->model->sample_count, *alleles[MAX_SAMPLES];
    site_reads at_site[MAX_SAMPLES];
    for (int s = 0; s < samples; s++) {
        const site_reads *reads = &at_site[s];
        at_site[s] = reads_at(r, &c->site, s);
        alleles[s] = TAKE(&r->scratch, int, reads->read_count);
        for (int i = 0; i < reads->read_count; i++) {
            const short_read *read = &reads->reads[i]->read;
            int a = alleles[s][i] =
                supported_allele(likelihoods_of(reads, i), c->alleles.numbers, c->alleles.count);
            found->depth += read->copies;
            if (a == NONE) continue;
            found->reads[s][a] += read->copies;
            found->strands[s][a][read->is_reverse] += read->copies;
        }
    }
    allele_reads own = {.copies = TAKE(&r->scratch, int, r->evidence.count)};
    for (int kind = 0; kind < MEDIANS; kind++)
        own.values[kind] = TAKE(&r->scratch, int, r->evidence.count);
    for (int a = 0; a < c->alleles.count; a++, own.count = 0) {
        for (int s = 0; s < samples; s++)
            for (int i = 0; i < at_site[s].read_count; i++)
                if (alleles[s][i] == a)
                    add_values(&own, &at_site[s].reads[i]->read, c->site.position);
        for (int kind = 0; kind < MEDIANS; kind++) found->medians[kind][a] = median_of(&own, kind);
    }
    find_repeat(r, c, found);
}
