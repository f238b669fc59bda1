/* From a line of a gVCF to what a track holds of it. */
#pragma once
#include "core/buffer.h"
#include "formats/variants/records.h"
#include "track.h"

enum { GT, AD, DP, GQ, MIN_DP, PGT, PID, PL, PS, SB, OTHER_KEY, MOST_KEYS = 64 };

/* The keys of a FORMAT, kept for as long as the lines repeat it. */
typedef struct {
    char text[MOST_KEYS];
    int size, count;
    uint8_t keys[MOST_KEYS];
} format_keys;

/* Whether the line is a plain reference block, which then fills all of `entry` but its end. */
bool parse_block(const vcf_record *line, format_keys *format, track_entry *entry);
/* Replaces what `out` holds by a full record. Returns what is wrong with the line, or NULL. */
const char *parse_record(const vcf_record *line, int64_t locus, buffer *out);

static inline bool is_any_other_allele(vcf_text allele) {
    return vcf_is(allele, "<NON_REF>") || vcf_is(allele, "<*>");
}
