/* Pairing the reads of one file, in which a read may be followed by its mate. */
#include "formats/templates/templates.h"

/* The digit of `/1` or of Illumina's ` 1:N`, or 0. */
static uint8_t mate_label(const uint8_t *text, read_fields read) {
    const uint8_t *after = text + read.name + read.name_length;
    if (*after == '/') return after[1];
    int has_room = text + read.bases - after > 4;
    return has_room && after[2] == ':' && (after[3] == 'N' || after[3] == 'Y') ? after[1] : 0;
}

int are_mates(const uint8_t *text, read_fields a, read_fields b) {
    uint8_t label = mate_label(text, a);
    return (!label || label != mate_label(text, b)) && match_names(text, &a, text, &b);
}

int64_t pair_neighbours(const uint8_t *text, const read_fields *reads, int64_t count,
                        read_fields *first, read_fields *second) {
    int64_t made = 0;
    for (int64_t row = 0; row < count; row++, made++) {
        first[made] = reads[row], second[made] = (read_fields){0};
        if (row + 1 == count || !are_mates(text, reads[row], reads[row + 1])) continue;
        if (row + 2 < count && are_mates(text, reads[row + 1], reads[row + 2])) return -1 - row;
        int swapped = mate_label(text, reads[row + 1]) == '1';
        first[made] = reads[row + swapped], second[made] = reads[row + !swapped];
        match_names(text, first + made, text, second + made);
        row++;
    }
    return made;
}
