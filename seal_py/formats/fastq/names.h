/* Telling mates by their names. */
#pragma once
#include <string.h>

#include "formats/reads.h"

static inline int is_digit(uint8_t c) { return (uint8_t)(c - '0') < 10; }

/* Whether two reads have one name. Drops SRA's `.1` and `.2` where they alone differ. */
static inline int match_names(const uint8_t *first_text, read_fields *first,
                              const uint8_t *second_text, read_fields *second) {
    const uint8_t *a = first_text + first->name, *b = second_text + second->name;
    int length = first->name_length, stem = length - 2;
    if (length != second->name_length) return 0;
    if (!memcmp(a, b, length)) return 1;
    /* In SRR1.7.1 the stem has a dot of its own; SRR1.1 and SRR1.2 are different spots. */
    if (stem < 1 || memcmp(a, b, stem) || memcmp(a + stem, ".1", 2) || b[stem] != '.' ||
        !is_digit(b[stem + 1]) || !memchr(a, '.', stem))
        return 0;
    first->name_length = second->name_length = stem;
    return 1;
}
