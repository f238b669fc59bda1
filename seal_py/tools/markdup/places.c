/* Where on the flowcell a read's name says that it was. */
#include "tools/markdup/markdup.h"

enum { MOST_NAME_FIELDS = 8 };

static inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/* The number at the start of a field: "1234#ACGT/1" and "1234_ACGT" are both 1234. */
static bool leading_number(const char *field, int32_t *number) {
    bool negative = *field == '-';
    const char *digit = field + negative;
    uint32_t value = 0;
    for (; is_digit(*digit); digit++) value = value * 10 + (*digit - '0');
    *number = (int32_t)(negative ? -value : value);
    return digit > field + negative;
}

/* One read group may hold several lanes, which all number their tiles alike. */
static void set_place(read_facts *read, int place, int32_t lane, int32_t tile, int32_t x,
                      int32_t y) {
    read->place = place, read->tile = tile ^ (uint32_t)lane << 24, read->x = x, read->y = y;
}

/* Illumina's and Element's names have five or seven fields that end in lane:tile:x:y, and perhaps
 * then a UMI. */
static void find_place_in_fields(const char *name, const char *end, read_facts *read) {
    const char *fields[MOST_NAME_FIELDS] = {name};
    int count = 1;
    for (const char *at = name; at < end; at++) {
        if (*at != ':') continue;
        if (count == MOST_NAME_FIELDS) return;
        fields[count++] = at + 1;
    }
    int32_t lane, tile, x, y;
    bool has_umi = count == 8 || (count == 6 && !leading_number(fields[5], &y));
    count -= has_umi;
    if ((count == 5 || count == 7) && leading_number(fields[count - 3], &tile) &&
        leading_number(fields[count - 2], &x) && leading_number(fields[count - 1], &y)) {
        leading_number(fields[count - 4], &lane);
        set_place(read, has_umi ? PLACE_BEFORE_UMI : PLACE_AT_END, lane, tile, x, y);
    }
}

/* MGI's names are a flowcell, and then a lane, a field of view's column and row, and a number in
 * that field. The name's closing NUL fits no pattern, so nothing is read past it. */
static void find_mgi_place(const char *name, const char *end, read_facts *read) {
    static const char PATTERN[] = "L#C###R####";
    for (const char *at = name; (at = memchr(at, 'L', end - at)); at++) {
        int fitting = 0;
        while (PATTERN[fitting] &&
               (PATTERN[fitting] == '#' ? is_digit(at[fitting]) : PATTERN[fitting] == at[fitting]))
            fitting++;
        if (PATTERN[fitting]) continue;
        int32_t column, number, row = 100 * (at[7] - '0') + 10 * (at[8] - '0') + (at[9] - '0');
        leading_number(at + 3, &column);
        leading_number(at + 10, &number);
        set_place(read, PLACE_IN_FIELD, at[1] - '0', 1000 * column + row, number, 0);
        return;
    }
}

void find_place(const char *name, size_t size, read_facts *read) {
    find_place_in_fields(name, name + size, read);
    if (read->place == NO_PLACE) find_mgi_place(name, name + size, read);
}
