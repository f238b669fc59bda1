#include "site.h"

enum { AHEAD_ENTRIES = 16 }; /* of a track, fetched for the next site: two cache lines */

bool genotyper_init(genotyper *g) {
    site *s = g->site = calloc(1, sizeof *s);
    if (!s) return false;
    size_t count = s->sample_count = g->cohort.sample_count;
    return (s->people = calloc(count, sizeof *s->people)) &&
           (s->carriers = calloc(count, sizeof *s->carriers)) &&
           (s->block_counts = calloc(BLOCK_KINDS, sizeof *s->block_counts)) &&
           (s->block_kinds = calloc(count + 1, sizeof *s->block_kinds)) &&
           (s->cursors = calloc(count, sizeof *s->cursors)) &&
           (s->long_blocks = calloc(count, sizeof *s->long_blocks)) &&
           (s->usable = calloc(count, sizeof *s->usable)) &&
           (s->values = calloc(count + 1, sizeof *s->values)) &&
           (s->de_novo = calloc(g->cohort.trio_count + 1, 1));
}

void genotyper_free(genotyper *g) {
    free(g->text.data), free(g->spans.data), free(g->tracks.data);
    site *s = g->site;
    if (!s) return;
    free(s->people), free(s->carriers), free(s->cursors), free(s->long_blocks), free(s->usable);
    free(s->values), free(s->de_novo), free(s->phreds.data), free(s->merged.data);
    free(s->table.data), free(s->block_counts), free(s->block_kinds), free(s);
}

/* For the samples that have no track here. */
static void start_from_long_blocks(genotyper *g) {
    static const track_entry EMPTY = {MOST_WINDOW, NOTHING};
    site *s = g->site;
    for (; g->long_blocks_seen < g->cohort.long_block_count; g->long_blocks_seen++) {
        const long_block *block = &g->cohort.long_blocks[g->long_blocks_seen];
        if (block->start > g->window) break;
        s->long_blocks[block->sample] = *block;
        s->long_blocks[block->sample].entry.end = MOST_WINDOW;
    }
    for (int i = 0; i < s->sample_count; i++)
        s->cursors[i].entry = s->long_blocks[i].end > g->window ? &s->long_blocks[i].entry : &EMPTY;
}

static bool is_wanted(const genotyper *g, const full_record *r) {
    bool is_variant = r->allele_count > 2 && r->start >= g->window;
    return is_variant && r->start < g->cohort.own.end && r->start + r->length > g->cohort.own.start;
}

void open_window(genotyper *g) {
    start_from_long_blocks(g);
    for (const char *at = g->tracks.data, *end = at + g->tracks.size; at < end;) {
        const track_head *head = (const track_head *)at;
        const track_entry *entries = (const track_entry *)(head + 1);
        at = (const char *)(entries + head->entry_count);
        g->site->cursors[head->sample] = (cursor){entries, at};
        for (int i = 0; i < head->record_count; i++) {
            const full_record *r = (const full_record *)at;
            int64_t offset = r->start - g->window;
            if (is_wanted(g, r)) g->starts[offset / 64] |= 1ull << offset % 64;
            at += r->size;
        }
    }
}

static void add_carrier(site *s, int sample) {
    const cursor *at = &s->cursors[sample];
    person *p = &s->people[sample];
    const full_record *r = p->record = (const full_record *)(at->records + at->entry->offset);
    p->ploidy = r->ploidy, p->is_blank = r->has_no_reads, p->depth = r->depth;
    s->depth += r->site_depth >= 0 ? r->site_depth : greater(r->depth, 0);
    s->highest_ploidy = greater(s->highest_ploidy, r->ploidy);
    s->carriers[s->carrier_count++] = sample;
}

/* Moves every track to the site, lists the carriers and counts the blocks. In a large cohort nearly
 * every base has somebody's candidate, and most sites go no further than their frequencies. */
static void read_tracks(site *s, int offset) {
    int *counts = s->block_counts, *kinds = s->block_kinds, kind_count = 0;
    for (int i = 0; i < s->block_kind_count; i++) counts[kinds[i]] = 0;
    s->depth = s->carrier_count = s->blank_counts[1] = s->blank_counts[2] = 0;
    s->highest_ploidy = 2;
    int64_t depth = 0;
    cursor *cursors = s->cursors;
    for (int i = 0, count = s->sample_count; i < count; i++) {
        const track_entry *entry = cursors[i].entry;
        __builtin_prefetch(entry + AHEAD_ENTRIES);
        entry += entry->end <= offset;
        while (entry->end <= offset) entry++;
        track_entry block = *(cursors[i].entry = entry);
        if (block.kind == FULL_RECORD) {
            add_carrier(s, i);
            continue;
        }
        int kind = kind_of_block(block);
        if (block.depth != UNSAID) depth += block.depth;
        else s->blank_counts[block.kind] += kind == block.kind << 16;
        kinds[kind_count] = kind, kind_count += !counts[kind]++;
    }
    s->depth += depth, s->block_kind_count = kind_count;
}

static void add_blocks(site *s) {
    for (int i = 0; i < s->sample_count; i++) {
        const track_entry *entry = s->cursors[i].entry;
        if (entry->kind == FULL_RECORD) continue;
        person *p = &s->people[i];
        p->record = NULL, p->block = *entry, p->ploidy = entry->kind;
        p->is_blank = entry->kind == NOTHING || entry->depth == UNSAID;
        p->depth = p->is_blank ? 0 : entry->depth;
    }
}

static bool call_site(genotyper *g, int offset) {
    site *s = g->site;
    const cohort *c = &g->cohort;
    s->locus = g->window + offset;
    read_tracks(s, offset);
    if (!s->depth) return true;
    if (!merge_alleles(s) || !choose_alleles(s, s->locus < g->deleted_until)) return false;
    for (int a = 1; a < s->allele_count; a++) {
        int deleted = s->alleles[a].replaced - s->alleles[a].length;
        g->deleted_until = greater(g->deleted_until, s->locus + 1 + deleted);
    }
    if (s->allele_count == 1 || s->locus < c->own.start) return true;
    add_blocks(s);
    if (!call_genotypes(s)) return false;
    if (s->allele_count == 1 || !overlaps(c->targets, s->locus, s->locus + replaced_by(s)))
        return true;
    annotate(s, c), find_de_novo(s, c);
    if (!write_line(s, g)) return false;
    count_site(s, c);
    return true;
}

bool call_sites(genotyper *g, size_t text_bytes) {
    for (int word = 0; word * 64 < g->cohort.width; word++)
        for (; g->starts[word]; g->starts[word] &= g->starts[word] - 1) {
            if (g->text.size >= text_bytes) return true;
            if (!call_site(g, 64 * word + __builtin_ctzll(g->starts[word]))) return false;
        }
    return true;
}
