/* One cluster's FASTQ record: its name and UMI, its indexes as read, and its trimmed bases. */
#include "tools/demux/demux.h"

typedef uint8_t vector __attribute__((vector_size(16), aligned(1), may_alias));

static inline uint8_t *write_number(uint8_t *out, int32_t number) {
    uint32_t rest = number;
    if (number < 0) {
        *out++ = '-';
        rest = -rest;
    }
    int digits = 1;
    for (uint64_t limit = 10; rest >= limit; limit *= 10) digits++;
    for (int i = digits; i--; rest /= 10) out[i] = '0' + rest % 10;
    return out + digits;
}

static inline uint8_t *write_name(const cluster_set *set, int64_t cluster, uint8_t *out) {
    if (!set->calls) {
        const read_fields *read = &set->reads[0].fields[cluster];
        memcpy(out, set->reads[0].text + read->name, read->name_length);
        return out + read->name_length;
    }
    memcpy(out, set->prefix, set->prefix_length);
    out = write_number(out + set->prefix_length, set->xy[2 * cluster]);
    *out++ = ':';
    return write_number(out, set->xy[2 * cluster + 1]);
}

static uint8_t *write_umi(const cluster_set *set, int64_t cluster, span umi, uint8_t *out) {
    static const uint8_t COMPLEMENT[256] = {['A'] = 'T', ['C'] = 'G', ['G'] = 'C', ['T'] = 'A'};
    uint8_t bases[MAX_CYCLES + SLACK], qualities[MAX_CYCLES + SLACK];
    int length = fetch(set, cluster, umi, bases, qualities);
    if (!umi.reversed) return (uint8_t *)memcpy(out, bases, length) + length;
    *out++ = 'r';
    while (length--) *out++ = COMPLEMENT[bases[length]] ? COMPLEMENT[bases[length]] : 'N';
    return out;
}

static inline uint8_t *write_header(const cluster_set *set, int64_t cluster, const recipe *how,
                                    int sample_number, uint8_t *out) {
    *out++ = '@';
    out = write_name(set, cluster, out);
    for (int i = 0; i < MAX_SPANS && how->umis[i].length; i++) {
        *out++ = i ? '+' : ':';
        out = write_umi(set, cluster, how->umis[i], out);
    }
    memcpy(out, " 1:N:0:", 7);
    out[1] = '0' + how->read_number;
    if (set->failed && set->failed[cluster]) out[3] = 'Y';
    out += 7;
    if (!how->indexes[0].length) out = write_number(out, sample_number);
    for (int i = 0; i < 2 && how->indexes[i].length; i++) {
        if (i) *out++ = '+';
        fetch_index(set, cluster, how->indexes[i], out);
        out += how->indexes[i].length;
    }
    *out++ = '\n';
    return out;
}

/* The first place where the adapter, or as much of it as fits, matches well enough; else `limit`.
 * Sixteen places are scored at once. Zeros follow the bases, and match nothing. */
static int find_adapter(const uint8_t *bases, int length, int limit, const uint8_t *adapter,
                        int size, const trimming *trim) {
    for (int first = 0; first < limit; first += 16) {
        int longest = size < length - first ? size : length - first;
        int shortest = size < length - first - 15 ? size : length - first - 15;
        vector matches = {0};
        for (int i = 0; i < longest; i++)
            matches -= (vector)(*(const vector *)(bases + first + i) == adapter[i]);
        uint8_t least = shortest > 0 ? shortest * trim->stringency / 1000 : 0;
        vector hopeful = (vector)(matches >= least);
        uint64_t halves[2];
        memcpy(halves, &hopeful, sizeof halves);
        if (!(halves[0] | halves[1])) continue;
        for (int at = first; at < first + 16 && at < limit; at++) {
            int overlap = size < length - at ? size : length - at;
            if (overlap >= trim->least_overlap &&
                1000 * matches[at - first] >= trim->stringency * overlap)
                return at;
        }
    }
    return limit;
}

static int bases_before_adapters(uint8_t *bases, int length, const trimming *trim) {
    memset(bases + length, 0, SLACK);
    int real = length;
    const uint8_t *end = trim->adapters + trim->adapters_length;
    for (const uint8_t *adapter = trim->adapters, *stop; adapter < end; adapter = stop + 1) {
        stop = memchr(adapter, '+', end - adapter);
        real = find_adapter(bases, length, real, adapter, stop - adapter, trim);
    }
    return real;
}

/* Masks what follows the `real` bases, and returns how much of the read is kept. */
static int trim_read(uint8_t *bases, uint8_t *qualities, int length, int real,
                     const trimming *trim) {
    int kept = real > trim->least_length ? real : trim->least_length;
    if (trim->mask || kept > length) kept = length;
    if (real < trim->least_real_bases) real = 0;
    memset(bases + real, 'N', kept - real);
    memset(qualities + real, NO_CALL_QUALITY, kept - real);
    return kept;
}

/* Zeros follow the qualities, so that the loop is whole vectors. */
static inline void add_figures(uint8_t *qualities, int length, int64_t *figures) {
    uint32_t sum = 0;
    uint16_t good = 0;
    memset(qualities + length, 0, SLACK);
    for (int i = 0; i < ((length + 15) & ~15); i++) {
        sum += qualities[i];
        good += qualities[i] >= 33 + 30;
    }
    figures[YIELD] += length;
    figures[YIELD_Q30] += good;
    figures[QUALITY_SUM] += (int64_t)sum - 33 * length;
}

/* A sample's clusters lie far apart. Loading many in one tight loop overlaps their waits for
 * memory, which measures far better than a prefetch between records. */
void warm_up(const cluster_set *set, const int64_t *clusters, int64_t count, const int32_t *rows) {
    for (int64_t i = 0; i < count; i++) {
        const volatile uint8_t *calls = set->calls + clusters[i] * set->stride;
        for (int64_t at = 0; at < set->stride; at += STRIP_CYCLES) (void)calls[at];
        (void)((const volatile int32_t *)set->xy)[2 * clusters[i]];
        (void)((const volatile int32_t *)rows)[clusters[i]];
    }
}

/* `out` has room for MAX_RECORD bytes. Returns the record's end. */
uint8_t *write_record(const cluster_set *set, int64_t cluster, const recipe *how, int sample_number,
                      uint8_t *out, int64_t *figures) {
    uint8_t qualities[MAX_SPANS * MAX_CYCLES + SLACK];
    out = write_header(set, cluster, how, sample_number, out);
    int length = 0;
    for (int i = 0; i < MAX_SPANS && how->body[i].length; i++)
        length += fetch(set, cluster, how->body[i], out + length, qualities + length);
    int real = how->trim.adapters_length ? bases_before_adapters(out, length, &how->trim) : length;
    figures[ADAPTER_BASES] += length - real;
    figures[SAMPLE_BASES] += real;
    if (real < length) length = trim_read(out, qualities, length, real, &how->trim);
    add_figures(qualities, length, figures);
    memcpy(out + length, "\n+\n", 3);
    memcpy(out + length + 3, qualities, length);
    out[2 * length + 3] = '\n';
    return out + 2 * length + 4;
}
