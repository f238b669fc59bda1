#include "tracker.h"

#include "calling/native/numbers.h"
#include "genome/reference.h"
#include "usual_block.h"

enum { LONG_WINDOWS = 32 }; /* a block that covers so many is kept apart */

static inline track_entry *next_entry(tracker *t) { return &t->entries[t->head.entry_count++]; }

static void close_track(tracker *t) {
    if (t->window < 0) return;
    if (t->covered < t->window + t->width) *next_entry(t) = (track_entry){t->width, NOTHING};
    put_bytes(&t->tracks, &t->head, sizeof t->head);
    put_bytes(&t->tracks, t->entries, t->head.entry_count * sizeof *t->entries);
    put_bytes(&t->tracks, t->records.data, t->records.size);
    int64_t end = t->tracks.size;
    put_bytes(&t->windows, &t->window, 8), put_bytes(&t->ends, &end, 8);
    t->window = -1, t->records.size = 0;
}

/* Makes `start` the next locus to be written, in an open track. */
static void move_to(tracker *t, int64_t start) {
    int64_t window = start & -t->width;
    if (window != t->window) {
        close_track(t);
        t->covered = t->window = window;
        t->head = (track_head){t->sample};
    }
    if (t->covered < start) *next_entry(t) = (track_entry){start - window, NOTHING};
    t->covered = start;
}

/* Gives `h` the bases from `start` to `end`. */
static void cover(tracker *t, holder *h, int64_t start, int64_t end) {
    start = greater(start, t->own.start), end = lesser(end, t->own.end);
    while (start < end) {
        if (h->entry.kind != FULL_RECORD && !(start & (t->width - 1)) &&
            end - start >= LONG_WINDOWS * t->width) {
            long_block block = {start, end & -t->width, t->sample, h->entry};
            put_bytes(&t->long_blocks, &block, sizeof block);
            start = block.end;
            continue;
        }
        move_to(t, start);
        if (h->entry.kind == FULL_RECORD && h->copied_to != t->window) {
            h->copied_to = t->window, h->entry.offset = t->records.size, t->head.record_count++;
            full_record *r = (full_record *)h->record.data;
            if (r->start < t->window) r->size = r->spanning_size;
            put_bytes(&t->records, r, r->size);
        }
        start = t->covered = lesser(end, t->window + t->width);
        h->entry.end = start - t->window;
        *next_entry(t) = h->entry;
    }
}

static inline void cover_until(tracker *t, int64_t locus) {
    holder *latest = &t->latest;
    int64_t end = lesser(latest->end, locus);
    cover(t, latest, latest->start, end);
    if (end < locus && end < t->farthest.end)
        cover(t, &t->farthest, end, lesser(t->farthest.end, locus));
}

#define SWAP(a, b) do { __auto_type kept = (a); (a) = (b), (b) = kept; } while (0)

static bool fits_reference(const tracker *t, const vcf_record *line) {
    vcf_text bases = line->fields[VCF_REF];
    if (line->start + bases.size > t->contig_length) return false;
    for (int64_t i = 0; i < bases.size; i++) {
        int ours = reference_base(t->reference, t->contig_offset + line->start + i);
        int theirs = base_of_letter(bases.start[i]);
        if (ours && theirs && ours != theirs) return false;
    }
    return true;
}

const char *tracker_add(tracker *t, const vcf_record *line) {
    static const char *const MISFIT =
        "its REF is not the reference's. Give -r the reference that the gVCF was made with";
    if (line->start < 0 || line->start >= t->contig_length) return MISFIT;
    int64_t start = locus_of(t->contig, line->start);
    int64_t end = locus_of(t->contig, lesser(line->end, t->contig_length));
    holder *latest = &t->latest;
    if (start < t->last_start) return "it is out of order. Sort the file with bcftools sort";
    t->last_start = start;
    if (start >= t->own.end) return NULL;

    track_entry entry;
    if (!parse_block(line, &t->format, &entry)) {
        const char *fault = parse_record(line, start, &t->parsed);
        if (fault || !fits_reference(t, line)) return fault ? fault : MISFIT;
        entry = (track_entry){0, FULL_RECORD};
        t->longest = greater(t->longest, line->fields[VCF_REF].size);
    }
    cover_until(t, start);
    if (latest->end > start) {
        const full_record *record = (full_record *)latest->record.data;
        bool starts_here = latest->entry.kind == FULL_RECORD && record->start == start;
        if (starts_here && entry.kind != FULL_RECORD) { /* A block yields to a variant. */
            if (end > t->farthest.end) t->farthest.end = end, t->farthest.entry = entry;
            return NULL;
        }
        if (latest->end > t->farthest.end) SWAP(*latest, t->farthest);
    }
    if (entry.kind == FULL_RECORD) SWAP(latest->record, t->parsed);
    latest->start = start, latest->end = end, latest->entry = entry, latest->copied_to = -1;
    return NULL;
}

int64_t tracker_add_usual(tracker *t, vcf_text contig, vcf_text *lines) {
    holder *latest = &t->latest;
    int64_t first = locus_of(t->contig, 0), count = 0, next = latest->end - first;
    int64_t stop = lesser(t->own.end - first, t->contig_length);
    if (latest->entry.kind == FULL_RECORD || next <= 0 || t->last_start != latest->start) return 0;
    int digits = 1;
    for (int64_t bound = 10; next + 1 >= bound; bound *= 10) digits++;
    uint64_t name = 0, mask = contig.size < 8 ? (1ull << 8 * contig.size) - 1 : ~0ull;
    memcpy(&name, contig.start, lesser(contig.size, 8));

    const char *at = lines->start, *lines_end = at + lines->size;
    track_entry held = latest->entry, entry;
    int64_t held_start = latest->start - first, start, end;
    /* While blocks follow on in the open track, each is written as soon as the next is seen. */
    int64_t window = t->window - first;
    int64_t window_end = t->window >= 0 && t->covered == latest->start ? window + t->width : 0;
    track_entry *out = t->entries + t->head.entry_count;
    while (lines_end - at > contig.size && at[contig.size] == '\t' &&
           (word_at(at) & mask) == name &&
           (contig.size <= 8 || !memcmp(at, contig.start, contig.size))) {
        const char *after = take_usual_block(at + contig.size + 1, digits, &start, &end, &entry);
        if (!after || start != next || end > stop) break;
        if (next <= window_end) {
            held.end = next - window, *out++ = held;
        } else if (first + next > t->own.start) break;
        at = after, count++, held = entry, held_start = start, next = end;
    }
    if (out > t->entries + t->head.entry_count) t->covered = first + held_start;
    t->head.entry_count = out - t->entries;
    t->last_start = latest->start = first + held_start, latest->end = first + next;
    latest->entry = held;
    *lines = (vcf_text){at, lines_end - at};
    return count;
}

void tracker_end_contig(tracker *t) {
    cover_until(t, INT64_MAX);
    close_track(t);
    t->last_start = t->latest.start = t->latest.end = t->farthest.end = 0;
}

bool tracker_has_failed(const tracker *t) {
    return t->tracks.failed || t->windows.failed || t->ends.failed || t->long_blocks.failed ||
           t->records.failed;
}

void tracker_free(tracker *t) {
    free(t->tracks.data), free(t->windows.data), free(t->ends.data), free(t->long_blocks.data);
    free(t->records.data), free(t->latest.record.data), free(t->farthest.record.data);
    free(t->parsed.data);
}
