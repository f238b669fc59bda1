#include "formats/fastq/scan.h"

#include <string.h>

enum { MAX_NAME_LENGTH = 254, BLOCK = 16 /* bytes in the narrowest vector */ };

static inline int is_blank(uint8_t c) { return c == '\n' || c == '\r' || c == ' ' || c == '\t'; }

int64_t scan_records(const uint8_t *text, int64_t size, int64_t *at, int *state, int64_t limit,
                     int64_t *ends) {
    const uint8_t *next = text + *at, *end = text + size;
    int64_t found = 0;
    int now = *state;
    while (next < end && found < limit) {
        int before_line = now % 2 == 0;
        if (before_line && is_blank(*next)) {
            next++;
            continue;
        }
        if (before_line) now = now == BEFORE_BASES && *next == '+' ? IN_LAST_LINE : now + 1;
        const uint8_t *newline = memchr(next, '\n', end - next);
        next = newline ? newline + 1 : end;
        if (newline && ++now == SCAN_STATES) {
            now = BEFORE_NAME;
            if (ends) ends[found] = next - text;
            found++;
        }
    }
    *at = next - text;
    *state = now;
    return found;
}

static void scan_each(const uint8_t *text, int64_t size, int64_t outcomes[SCAN_STATES][2]) {
    for (int from = 0; from < SCAN_STATES; from++) {
        int64_t at = 0;
        int state = outcomes[from][1];
        outcomes[from][0] += scan_records(text, size, &at, &state, INT64_MAX, NULL);
        outcomes[from][1] = state;
    }
}

/* Whole lines are found once for all the states. An empty read counts as four lines too. */
void scan_from_each_state(const uint8_t *text, int64_t size, int64_t outcomes[SCAN_STATES][2]) {
    const uint8_t *end = text + size, *newline = memchr(text, '\n', size);
    const uint8_t *next = newline ? newline + 1 : end;
    int64_t lines = 0, lead[SCAN_STATES];
    for (int from = 0; from < SCAN_STATES; from++) outcomes[from][0] = 0, outcomes[from][1] = from;
    scan_each(text, next - text, outcomes);
    if (!newline) return;
    for (int from = 0; from < SCAN_STATES; from++)
        lead[from] = 4 * outcomes[from][0] + outcomes[from][1] / 2;
    for (; (newline = memchr(next, '\n', end - next)); next = newline + 1) {
        while (next < newline && is_blank(*next)) next++;
        if (*next == '+')
            for (int from = 0; from < SCAN_STATES; from++)
                lead[from] += 2 * (((lead[from] + lines) & 3) == BEFORE_BASES / 2);
        lines += next < newline;
    }
    for (int from = 0; from < SCAN_STATES; from++) {
        outcomes[from][0] = (lead[from] + lines) / 4;
        outcomes[from][1] = (lead[from] + lines) % 4 * 2;
    }
    scan_each(next, end - next, outcomes);
}

typedef struct {
    uint8_t *start;
    int64_t length; /* without the blanks around it */
    int ended;      /* by a newline */
} line;

static inline line take_line(uint8_t **next, uint8_t *end) {
    while (*next < end && is_blank(**next)) ++*next;
    uint8_t *start = *next, *newline = memchr(start, '\n', end - start);
    uint8_t *stop = newline ? newline : end;
    *next = newline ? newline + 1 : end;
    while (stop > start && is_blank(stop[-1])) stop--;
    return (line){start, stop - start, newline != NULL};
}

static inline int are_eight_printable(const uint8_t *text) {
    uint64_t word, each = 0x0101010101010101;
    memcpy(&word, text, sizeof word);
    return !((word | (word - '!' * each) | (word + each)) & 0x80 * each);
}

static read_fault parse_name(const uint8_t *text, line header, read_fields *read) {
    const uint8_t *name = header.start + 1;
    int64_t length = 0, room = header.length - 1;
    while (length + 8 <= room && are_eight_printable(name + length)) length += 8;
    if (room >= 8 && length + 8 > room && are_eight_printable(name + room - 8)) length = room;
    while (length < room && (uint8_t)(name[length] - '!') <= '~' - '!') length++;
    if (length == 0 || name[0] == '@' || (length < room && !is_blank(name[length])))
        return BAD_NAME;
    if (length > 2 && name[length - 2] == '/' && is_digit(name[length - 1])) length -= 2;
    if (length > MAX_NAME_LENGTH) return NAME_TOO_LONG;
    read->name = name - text;
    read->name_length = length;
    read->failed_qc = 0;
    return READ_OK;
}

/* This loop and the next have no branches, so that the compiler makes them SIMD. Their callers end
 * with a block that overlaps the one before, or the last bytes would take as long as the rest. */
static inline int are_letters(const uint8_t *bases, int length) {
    uint8_t wrong = 0;
#pragma GCC unroll 1
    for (int i = 0; i < length; i++)
        wrong |= ((uint8_t)((bases[i] | 32) - 'a') >= 26) & (bases[i] != '.');
    return !wrong;
}

static inline void widen_range(const uint8_t *bytes, int count, uint8_t *lowest, uint8_t *highest) {
    uint8_t low = *lowest, high = *highest;
#pragma GCC unroll 1
    for (int i = 0; i < count; i++)
        low = bytes[i] < low ? bytes[i] : low, high = bytes[i] > high ? bytes[i] : high;
    *lowest = low, *highest = high;
}

static int are_bases(const uint8_t *bases, int length) {
    if (length < BLOCK) return are_letters(bases, length);
    return are_letters(bases, length & -BLOCK) & are_letters(bases + length - BLOCK, BLOCK);
}

static read_fault check_qualities(uint8_t *qualities, int length, read_rules rules) {
    uint8_t lowest = 255, highest = 0;
    widen_range(qualities, length < BLOCK ? length : length & -BLOCK, &lowest, &highest);
    if (length >= BLOCK) widen_range(qualities + length - BLOCK, BLOCK, &lowest, &highest);
    if (lowest < '!' || highest > '~') return BAD_QUALITY;
    if (lowest < rules.offset || (lowest >= '@' && highest > rules.highest_usual))
        return OTHER_ENCODING;
    if (rules.offset != '!')
        for (int i = 0; i < length; i++) qualities[i] -= rules.offset - '!';
    return READ_OK;
}

read_fault parse_read(uint8_t *text, int64_t start, int64_t stop, read_rules rules,
                      read_fields *read) {
    uint8_t *next = text + start, *end = text + stop;
    line header = take_line(&next, end), bases = take_line(&next, end), separator = bases;
    if (!header.length || header.start[0] != '@') return NO_AT_SIGN;
    if (bases.length && bases.start[0] == '+') bases.length = 0;
    else separator = take_line(&next, end);
    line qualities = take_line(&next, end);
    if (bases.length > rules.max_length) return READ_TOO_LONG;
    if (separator.length && separator.start[0] != '+') return NO_PLUS_SIGN;
    if (!separator.length || (!qualities.ended && qualities.length < bases.length))
        return CUT_SHORT;
    if (qualities.length != bases.length) return UNEQUAL_LENGTHS;
    if (!are_bases(bases.start, bases.length)) return BAD_BASE;
    read->bases = bases.start - text;
    read->qualities = qualities.start - text;
    read->length = bases.length;
    read_fault fault = parse_name(text, header, read);
    return fault ? fault : check_qualities(qualities.start, qualities.length, rules);
}
