/* Every read of bits loads the eight bytes at its position. A trailer of eight follows each
 * member, so a position with fewer after it is in no whole block. The window is always full, so
 * no distance can reach outside the output. */
#include "formats/gzip_ranges/inflate.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

enum { STORED, FIXED, DYNAMIC };
enum { END_OF_BLOCK = 256, MOST_SYMBOLS = 286, MOST_DISTANCES = 30, LENGTH_CODES = 19 };
enum { FIXED_SYMBOLS = 288, FIXED_DISTANCES = 32, LONGEST_CODE = 15 };
/* Bits looked up at once. Longer codes are too rare to earn tables of their own. */
enum { SYMBOL_BITS = 11, DISTANCE_BITS = 10, LENGTH_CODE_BITS = 7 };
enum { HAS_CRC = 2, HAS_EXTRA = 4, HAS_NAME = 8, HAS_COMMENT = 16, RESERVED_FLAGS = 0xe0 };
enum { HEADER_BYTES = 10, TRAILER_BYTES = 8, COPY_BYTES = 16 };

/* Bits 0-7: the code's length with its extra bits. 8-11: without. 12-15: flags. 16-31: the least
 * value that it stands for. 0 stands for a code that is too long for the table. */
typedef uint32_t entry;
enum { LITERAL = 1 << 12, ENDS = 1 << 13, INVALID = 1 << 14 };

typedef struct {
    entry table[1 << SYMBOL_BITS];
    entry in_code_order[FIXED_SYMBOLS];
    uint16_t of_length[LONGEST_CODE + 1];
} huffman_code;

typedef struct {
    huffman_code symbols, distances;
} block_codes;

typedef struct {
    const uint8_t *bytes;
    int64_t at, last; /* the last position that may be read */
    uint64_t ahead;   /* the bits at `at`, so that a look-up needn't wait for their load */
} bit_reader;

static bit_reader reader_at(gzip_data data, int64_t at) {
    return (bit_reader){data.bytes, at, 8 * (data.size - TRAILER_BYTES) + 7, 0};
}

INLINE uint64_t low_bits(uint64_t word, int count) { return word & ~(~(uint64_t)0 << count); }

/* 57 bits. */
INLINE uint64_t peek(const bit_reader *r) {
    uint64_t word;
    memcpy(&word, r->bytes + (r->at >> 3), 8);
    return word >> (r->at & 7);
}

/* Past the end it gives zeros, and the block's next check of its position fails. */
INLINE uint64_t take_bits(bit_reader *r, int count) {
    uint64_t word = r->at <= r->last ? peek(r) : 0;
    r->at += count;
    return low_bits(word, count);
}

static entry range_entry(int least, int extra_bits) { return (entry)least << 16 | extra_bits; }

static entry symbol_meaning(int symbol) {
    if (symbol < END_OF_BLOCK) return range_entry(symbol, 0) | LITERAL;
    if (symbol == END_OF_BLOCK) return ENDS;
    if (symbol >= MOST_SYMBOLS) return INVALID;
    if (symbol == MOST_SYMBOLS - 1) return range_entry(258, 0);
    int rank = symbol - END_OF_BLOCK - 1, extra_bits = rank < 4 ? 0 : rank / 4 - 1;
    return range_entry(3 + ((rank - 4 * extra_bits) << extra_bits), extra_bits);
}

static entry distance_meaning(int rank) {
    if (rank >= MOST_DISTANCES) return INVALID;
    int extra_bits = rank < 2 ? 0 : rank / 2 - 1;
    return range_entry(1 + ((rank - 2 * extra_bits) << extra_bits), extra_bits);
}

static entry length_code_meaning(int symbol) { return range_entry(symbol, 0); }

/* Codes are packed from their top bit, so the table's index counts up from its bottom one. */
static uint32_t next_reversed(uint32_t reversed, int length) {
    uint32_t bit = 1u << (length - 1);
    for (; reversed & bit; bit >>= 1) reversed ^= bit;
    return reversed | bit;
}

/* Fails unless every string of bits has one meaning, or the only code is a single bit or none. */
static int build_code(const uint8_t *lengths, int count, entry (*meaning)(int), int table_bits,
                      huffman_code *code) {
    memset(code->of_length, 0, sizeof code->of_length);
    for (int i = 0; i < count; i++) code->of_length[lengths[i]]++;
    int first[LONGEST_CODE + 1], used = 0, unused = 1;
    for (int length = 1; length <= LONGEST_CODE; length++) {
        first[length] = used;
        used += code->of_length[length];
        unused = 2 * unused - code->of_length[length];
    }
    if (unused && (used > 1 || used != code->of_length[1])) return 0;
    for (int i = 0; i < count; i++)
        if (lengths[i]) code->in_code_order[first[lengths[i]]++] = meaning(i) + lengths[i] * 0x101;
    const entry *next = code->in_code_order;
    uint32_t reversed = 0;
    code->table[0] = 0;
    for (int length = 1; length <= table_bits; length++) {
        memcpy(code->table + (1 << (length - 1)), code->table, sizeof(entry) << (length - 1));
        for (int i = 0; i < code->of_length[length]; i++) {
            code->table[reversed] = *next++;
            reversed = next_reversed(reversed, length);
        }
    }
    return 1;
}

static entry long_code(const huffman_code *code, uint64_t word) {
    int shorter = 0, rank = 0;
    for (int length = 1; length <= LONGEST_CODE; length++, word >>= 1) {
        rank = 2 * rank + (word & 1);
        if (rank < code->of_length[length]) return code->in_code_order[shorter + rank];
        rank -= code->of_length[length];
        shorter += code->of_length[length];
    }
    return INVALID;
}

INLINE entry take_code(bit_reader *r, const huffman_code *code, int table_bits, uint32_t *value) {
    uint64_t word = peek(r);
    entry found = code->table[low_bits(r->ahead, table_bits)];
    if (RARELY(!found)) found = long_code(code, word);
    r->at += found & 63;
    r->ahead = word >> (found & 63);
    *value = (found >> 16) + (low_bits(word, found & 63) >> (found >> 8 & 15));
    return found;
}

static int read_length_code(bit_reader *r, huffman_code *code) {
    static const uint8_t order[LENGTH_CODES] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint8_t lengths[LENGTH_CODES] = {0};
    int count = take_bits(r, 4) + 4, filled = 0;
    uint64_t packed = take_bits(r, 3 * count);
    for (int i = 0; i < count; i++, packed >>= 3) {
        lengths[order[i]] = packed & 7;
        filled += 128 >> (packed & 7) & 127;
    }
    /* This turns away nearly every wrong guess at a block's start. */
    if (filled != 128) return 0;
    return build_code(lengths, LENGTH_CODES, length_code_meaning, LENGTH_CODE_BITS, code);
}

static int read_lengths(bit_reader *r, const huffman_code *code, uint8_t *lengths, int count) {
    for (int done = 0; done < count;) {
        if (r->at > r->last) return 0;
        entry found = code->table[low_bits(peek(r), LENGTH_CODE_BITS)];
        r->at += found & 63;
        int symbol = found >> 16, length = 0, times = 1;
        if (symbol < 16) length = symbol;
        else if (symbol == 17) times = 3 + take_bits(r, 3);
        else if (symbol == 18) times = 11 + take_bits(r, 7);
        else if (done) length = lengths[done - 1], times = 3 + take_bits(r, 2);
        else return 0;
        if (times > count - done) return 0;
        memset(lengths + done, length, times);
        done += times;
    }
    return 1;
}

static int build_codes(const uint8_t *lengths, int symbols, int distances, block_codes *codes) {
    return build_code(lengths, symbols, symbol_meaning, SYMBOL_BITS, &codes->symbols) &&
           build_code(lengths + symbols, distances, distance_meaning, DISTANCE_BITS,
                      &codes->distances);
}

static int read_dynamic_codes(bit_reader *r, block_codes *codes) {
    uint8_t lengths[MOST_SYMBOLS + MOST_DISTANCES];
    int symbols = take_bits(r, 5) + 257;
    int distances = take_bits(r, 5) + 1;
    return symbols <= MOST_SYMBOLS && distances <= MOST_DISTANCES &&
           read_length_code(r, &codes->symbols) &&
           read_lengths(r, &codes->symbols, lengths, symbols + distances) &&
           lengths[END_OF_BLOCK] && build_codes(lengths, symbols, distances, codes);
}

static int make_fixed_codes(block_codes *codes) {
    uint8_t lengths[FIXED_SYMBOLS + FIXED_DISTANCES];
    for (int i = 0; i < FIXED_SYMBOLS; i++) lengths[i] = i < 144 || i >= 280 ? 8 : i < 256 ? 9 : 7;
    memset(lengths + FIXED_SYMBOLS, 5, FIXED_DISTANCES);
    return build_codes(lengths, FIXED_SYMBOLS, FIXED_DISTANCES, codes);
}

/* Sizes are in bytes. It may write 2 * COPY_BYTES too many. */
INLINE void copy_match(uint8_t *out, int64_t back, int64_t size, int width) {
    const uint8_t *from = out - back, *end = out + size;
    if (back >= COPY_BYTES) {
        do {
            memcpy(out, from, COPY_BYTES);
            memcpy(out + COPY_BYTES, from + COPY_BYTES, COPY_BYTES);
            from += 2 * COPY_BYTES;
        } while ((out += 2 * COPY_BYTES) < end);
    } else if (back == width) {
        uint64_t run = (from[0] | from[width - 1] << 8) * 0x0001000100010001ull;
        do {
            for (int i = 0; i < 2 * COPY_BYTES; i += 8) memcpy(out + i, &run, 8);
        } while ((out += 2 * COPY_BYTES) < end);
    } else {
        for (; out < end; out += width, from += width) memcpy(out, from, width);
    }
}

/* This and the next return the end of the block's text, or NULL. */
INLINE uint8_t *inflate_codes(bit_reader *reader, const block_codes *codes, uint8_t *out,
                              const uint8_t *limit, int width) {
    bit_reader r = *reader;
    if (r.at > r.last) return NULL;
    r.ahead = peek(&r);
    while (r.at <= r.last && out <= limit) {
        uint32_t value, distance;
        entry found = take_code(&r, &codes->symbols, SYMBOL_BITS, &value);
        if (found & LITERAL) {
            value = found >> 16;
            memcpy(out, &value, width);
            out += width;
            continue;
        }
        if (RARELY(found & (ENDS | INVALID) || r.at > r.last)) {
            reader->at = r.at;
            return found & ENDS ? out : NULL;
        }
        if (RARELY(take_code(&r, &codes->distances, DISTANCE_BITS, &distance) & INVALID)) break;
        copy_match(out, distance * width, value * width, width);
        out += value * width;
    }
    return NULL;
}

static uint8_t *copy_stored(bit_reader *r, uint8_t *out, const uint8_t *limit, int width) {
    r->at = (r->at + 7) & ~(int64_t)7;
    int64_t size = take_bits(r, 16);
    int64_t complement = take_bits(r, 16), start = r->at / 8;
    r->at += 8 * size;
    if (size + complement != 0xffff || r->at > r->last || size * width > limit - out) return NULL;
    for (int64_t i = 0; i < size; i++, out += width) {
        uint16_t symbol = r->bytes[start + i];
        if (width == 1) *out = symbol;
        else memcpy(out, &symbol, 2);
    }
    return out;
}

static uint8_t *inflate_block(bit_reader *r, int type, uint8_t *out, const uint8_t *limit,
                              int width) {
    block_codes codes;
    if (type == STORED) return copy_stored(r, out, limit, width);
    if (type == FIXED ? !make_fixed_codes(&codes)
                      : type != DYNAMIC || !read_dynamic_codes(r, &codes))
        return NULL;
    return width == 1 ? inflate_codes(r, &codes, out, limit, 1)
                      : inflate_codes(r, &codes, out, limit, 2);
}

static int64_t skip_string(gzip_data data, int64_t at) {
    while (at < data.size && data.bytes[at]) at++;
    return at + 1;
}

int64_t skip_member_header(gzip_data data, int64_t at) {
    const uint8_t *header = data.bytes + at;
    if (data.size - at < HEADER_BYTES + 2 || memcmp(header, "\x1f\x8b\x08", 3)) return -1;
    int flags = header[3];
    at += HEADER_BYTES;
    if (flags & HAS_EXTRA) at += 2 + (header[HEADER_BYTES] | header[HEADER_BYTES + 1] << 8);
    if (flags & HAS_NAME) at = skip_string(data, at);
    if (flags & HAS_COMMENT) at = skip_string(data, at);
    if (flags & HAS_CRC) at += 2;
    return at < data.size && !(flags & RESERVED_FLAGS) ? 8 * at : -1;
}

/* Returns where the next member's first block starts, or the file ends; or -1. */
static int64_t end_member(gzip_data data, int64_t bit, gzip_trailer *trailer) {
    int64_t at = (bit + 7) / 8;
    uint32_t fields[2];
    if (data.size - at < TRAILER_BYTES) return -1;
    memcpy(fields, data.bytes + at, TRAILER_BYTES);
    trailer->crc32 = fields[0];
    trailer->length = fields[1];
    for (at += TRAILER_BYTES; at < data.size && !data.bytes[at];) at++;
    return at == data.size && data.ends_file ? 8 * at : skip_member_header(data, at);
}

int64_t find_dynamic_block(gzip_data data, int64_t at, int64_t stop) {
    block_codes codes;
    for (; at < stop && at < 8 * data.size; at++) {
        bit_reader r = reader_at(data, at);
        if (take_bits(&r, 3) >> 1 == DYNAMIC && read_dynamic_codes(&r, &codes)) return at;
    }
    return -1;
}

int inflate_whole_blocks(gzip_data data, int64_t *at, int64_t stop, int64_t wanted, inflated *out) {
    int width = out->symbol_bytes;
    uint8_t *text = (uint8_t *)out->symbols + WINDOW_SYMBOLS * width;
    const uint8_t *limit = (uint8_t *)out->symbols + (out->capacity - SPARE_SYMBOLS) * width;
    out->length = out->trailer_count = 0;
    while (!(data.ends_file && *at == 8 * data.size)) {
        bit_reader r = reader_at(data, *at);
        int is_last = take_bits(&r, 1);
        int type = take_bits(&r, 2);
        if (*at >= stop && type == DYNAMIC) break;
        if (out->length >= wanted || out->trailer_count == MOST_TRAILERS) return 0;
        uint8_t *end = inflate_block(&r, type, text + out->length * width, limit, width);
        if (!end) return 0;
        gzip_trailer trailer = {.text_before = (end - text) / width};
        if (is_last && (r.at = end_member(data, r.at, &trailer)) < 0) return 0;
        if (is_last && out->trailers) out->trailers[out->trailer_count++] = trailer;
        out->length = trailer.text_before;
        *at = r.at;
    }
    return 1;
}
