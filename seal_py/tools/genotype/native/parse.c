#include "parse.h"

#include <math.h>

#include "calling/native/frequencies.h"

enum {
    MOST_NUMBER = (1 << 30) - 1, /* larger ones count as this */
    MOST_PHASE_ID = 4096, /* bytes */
    MOST_BYTES = 1 << 30, /* of a full record */
};

static int key_of(vcf_text name) {
    static const char *const NAMES[] = {
        "GT", "AD", "DP", "GQ", "MIN_DP", "PGT", "PID", "PL", "PS", "SB",
    };
    int key = 0;
    while (key < OTHER_KEY && !vcf_is(name, NAMES[key])) key++;
    return key;
}

static bool learn_format(format_keys *format, vcf_text text) {
    if (text.size == format->size && !memcmp(text.start, format->text, text.size)) return true;
    if (text.size > MOST_KEYS) return false;
    memcpy(format->text, text.start, format->size = text.size);
    for (format->count = 0; text.size;) format->keys[format->count++] = key_of(vcf_cut(&text, ':'));
    return true;
}

/* Of up to four digits. Otherwise UNSAID, or it stops at a digit. */
static inline unsigned take_small_number(const char **at) {
    uint32_t word;
    memcpy(&word, *at, 4);
    word ^= 0x30303030;
    int bits = __builtin_ctzll((((word + 0x06060606) | word) & 0xf0f0f0f0) | 1ull << 32) & ~7;
    if (!bits) return UNSAID;
    *at += bits / 8;
    word <<= 32 - bits;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff;
    return (word * (100 << 16 | 1)) >> 16;
}

bool parse_block(const vcf_record *line, format_keys *format, track_entry *entry) {
    if (!is_any_other_allele(line->fields[VCF_ALT])) return false;
    if (!learn_format(format, line->fields[VCF_FORMAT])) return false;
    const char *at = line->fields[VCF_SAMPLES].start, *end = at + line->fields[VCF_SAMPLES].size;
    if (format->count < 2 || format->keys[0] != GT) return false;
    int ploidy = at[1] == ':' ? 1 : 2;
    bool is_called = ploidy == 1 ? at[0] == '0' : !memcmp(at, "0/0", 3);
    if (!is_called && (ploidy == 1 ? at[0] != '.' : memcmp(at, "./.", 3))) return false;
    at += 2 * ploidy - 1;
    unsigned depth = UNSAID, least_depth = UNSAID, quality = UNSAID, one = UNSAID, two = 0;
    for (int i = 1; i < format->count; i++) {
        if (at >= end || *at++ != ':') return false;
        int key = format->keys[i];
        if (key == DP) depth = take_small_number(&at);
        else if (key == GQ) quality = take_small_number(&at);
        else if (key == MIN_DP) least_depth = take_small_number(&at);
        else if (key == PL) {
            if (memcmp(at, "0,", 2)) return false;
            at += 2, one = take_small_number(&at);
            if (ploidy == 2) two = *at++ == ',' ? take_small_number(&at) : UNSAID;
            if (one == UNSAID || two == UNSAID) return false;
        } else if (key == AD || key == OTHER_KEY) {
            while (at < end && (uint8_t)*at > ' ' && *at != ':') at++;
        } else return false;
    }
    if (least_depth == UNSAID) least_depth = depth;
    if (one == UNSAID) one = is_called ? quality : UNSAID, two = UNSAID;
    if (at != end || one == UNSAID || least_depth == UNSAID) return false;
    *entry = (track_entry){0, ploidy, depth ? least_depth : UNSAID, {{one, two}}};
    return true;
}

/* UNKNOWN for anything but digits. */
static int32_t whole_number(vcf_text text) { return lesser(vcf_number(text), MOST_NUMBER); }

static double decimal(vcf_text text) {
    char *end;
    double number = text.size && text.start[0] > ' ' ? strtod(text.start, &end) : NAN;
    return fabs(number) < 1e15 && end > text.start ? number : NAN;
}

static int64_t count_items(vcf_text list, char separator) {
    int64_t count = 1;
    for (int64_t i = 0; i < list.size; i++) count += list.start[i] == separator;
    return count;
}

static bool parse_numbers(vcf_text list, int64_t count, int32_t *numbers) {
    for (int64_t i = 0; i < count; i++)
        if ((numbers[i] = whole_number(vcf_cut(&list, ','))) < 0) return false;
    return !list.size;
}

/* Room at the record's end, in a buffer that was made large enough. */
static int32_t extend(full_record *r, int64_t bytes) {
    int32_t offset = r->size;
    r->size += (bytes + 3) & ~3;
    if (bytes) memset((char *)r + r->size - 4, 0, 4);
    return offset;
}

#define AT(type, record, offset) ((type *)((char *)(record) + (offset)))

static bool copy_bases(char *bases, vcf_text text) {
    for (int64_t i = 0; i < text.size; i++) {
        char letter = text.start[i] & ~32;
        if (letter < 'A' || letter > 'Z') return false;
        bases[i] = letter == 'A' || letter == 'C' || letter == 'G' || letter == 'T' ? letter : 'N';
    }
    return true;
}

static bool parse_allele(full_record *r, vcf_text text, record_allele *a) {
    *a = (record_allele){0};
    if (text.size && text.start[0] == '<' && !vcf_is(text, "<*:DEL>")) return true;
    bool is_spanning = vcf_is(text, "*") || vcf_is(text, "<*:DEL>");
    *a = (record_allele){1, 1, extend(r, text.size)};
    char *bases = AT(char, r, a->text_offset);
    if (is_spanning) return *bases = '*', true;
    if (!text.size || !copy_bases(bases, text)) return false;
    const char *reference = text_in(r, r->reference);
    a->replaced = r->length, a->length = text.size;
    while (a->replaced > 1 && a->length > 1 && reference[a->replaced - 1] == bases[a->length - 1])
        a->replaced--, a->length--;
    if (a->replaced == 1 && a->length == 1 && *bases == *reference) a->replaced = 0;
    uint64_t hash = a->replaced;
    for (int i = 0; i < a->length; i++) hash = mix(hash, bases[i]);
    a->hash = hash;
    return true;
}

static const char *parse_alleles(full_record *r, const vcf_record *line) {
    r->reference = extend(r, r->length);
    if (!copy_bases(AT(char, r, r->reference), line->fields[VCF_REF])) return "REF is not bases";
    vcf_text rest = line->fields[VCF_ALT];
    r->alleles[0] = (record_allele){0};
    for (int a = 1; a < r->allele_count; a++)
        if (!parse_allele(r, vcf_cut(&rest, ','), &r->alleles[a])) return "ALT is not bases";
    return NULL;
}

static const char *parse_genotype(full_record *r, vcf_text text) {
    r->is_phased = text.size && memchr(text.start, '|', text.size);
    char separator = r->is_phased ? '|' : '/';
    int64_t ploidy = count_items(text, separator);
    if (ploidy > MOST_PLOIDY) return "its ploidy is over 32";
    r->ploidy = ploidy, r->genotype = extend(r, 4 * ploidy);
    for (int32_t *allele = AT(int32_t, r, r->genotype); ploidy--; allele++) {
        vcf_text item = vcf_cut(&text, separator);
        *allele = whole_number(item);
        if (*allele >= r->allele_count || (*allele < 0 && !vcf_is(item, ".")))
            return "GT is missing, or is not made of its alleles";
    }
    return NULL;
}

static const char *parse_likelihoods(full_record *r, vcf_text text) {
    if (!text.size || text.start[0] == '.') return NULL;
    int64_t count = count_items(text, ',');
    /* GT `.` says nothing of the ploidy. */
    if (r->ploidy == 1 && *numbers_in(r, r->genotype) < 0 && count != r->allele_count) {
        r->ploidy = 2, r->genotype = extend(r, 8);
        memset(AT(int32_t, r, r->genotype), UNKNOWN, 8);
    }
    if (count != genotype_count(r->allele_count, r->ploidy))
        return "PL does not have a number for each genotype";
    r->phreds = extend(r, 4 * count);
    return parse_numbers(text, count, AT(int32_t, r, r->phreds)) ? NULL : "PL is not whole numbers";
}

/* The allele that stands for the record at the later bases of its REF. It may be `*` itself. */
static void choose_deletion(full_record *r) {
    const int32_t *phreds = numbers_in(r, r->phreds);
    for (int a = 1, least = INT32_MAX; a < r->allele_count; a++) {
        const record_allele *each = &r->alleles[a];
        bool is_spanning = each->replaced && *text_in(r, each->text_offset) == '*';
        if (each->length >= each->replaced && !is_spanning) continue;
        int homozygous = phreds ? phreds[genotype_count(a + 1, r->ploidy) - 1] : 0;
        if (homozygous < least) least = homozygous, r->deletion = a;
    }
}

static void parse_phase(full_record *r, const vcf_text *values) {
    vcf_text id = values[PID], pair = values[PGT];
    r->phase_set = whole_number(values[PS]);
    if (pair.size != 3 || pair.start[1] != '|' || !id.size || id.size > MOST_PHASE_ID) return;
    if ((pair.start[0] | 1) != '1' || (pair.start[2] | 1) != '1') return;
    for (int64_t i = 0; i < id.size; i++)
        if ((uint8_t)(id.start[i] - '!') > '~' - '!' || id.start[i] == ',') return;
    r->phased_genotype[0] = pair.start[0], r->phased_genotype[1] = pair.start[2];
    r->phase_id = extend(r, id.size), r->phase_id_length = id.size;
    memcpy(AT(char, r, r->phase_id), id.start, id.size);
}

static void parse_info(full_record *r, const vcf_record *line) {
    r->site_depth = r->mapq_reads = UNKNOWN;
    r->squared_mapqs = r->ranks[0] = r->ranks[1] = r->ranks[2] = NAN;
    for (vcf_text rest = line->fields[VCF_INFO]; rest.size;) {
        vcf_text value = vcf_cut(&rest, ';'), key = vcf_cut(&value, '=');
        if (vcf_is(key, "DP")) r->site_depth = whole_number(value);
        else if (vcf_is(key, "BaseQRankSum")) r->ranks[BASE_QUALITY_RANK] = decimal(value);
        else if (vcf_is(key, "MQRankSum")) r->ranks[MAPQ_RANK] = decimal(value);
        else if (vcf_is(key, "ReadPosRankSum")) r->ranks[POSITION_RANK] = decimal(value);
        else if (vcf_is(key, "RAW_MQandDP") || (vcf_is(key, "RAW_MQ") && isnan(r->squared_mapqs))) {
            r->squared_mapqs = decimal(vcf_cut(&value, ','));
            r->mapq_reads = whole_number(value);
        }
    }
    if (r->mapq_reads < 0) r->mapq_reads = r->site_depth; /* as before GATK 4.0.11 */
}

static void parse_counts(full_record *r, const vcf_text *values) {
    int32_t depth = whole_number(values[DP]), least_depth = whole_number(values[MIN_DP]);
    r->depth = least_depth >= 0 ? least_depth : depth, r->quality = whole_number(values[GQ]);
    r->has_no_reads = !depth && !r->quality;
    for (int copy = 0; copy < r->ploidy; copy++)
        r->has_no_reads &= numbers_in(r, r->genotype)[copy] <= 0;
    if (!parse_numbers(values[SB], 4, r->strands)) memset(r->strands, UNKNOWN, sizeof r->strands);
    int32_t *depths = memset(AT(int32_t, r, r->size), 0, 4 * r->allele_count);
    r->allele_depths = extend(r, 4 * r->allele_count);
    if (!parse_numbers(values[AD], r->allele_count, depths)) r->allele_depths = 0;
}

const char *parse_record(const vcf_record *line, int64_t locus, buffer *out) {
    vcf_text names = line->fields[VCF_FORMAT], sample = line->fields[VCF_SAMPLES];
    if (!sample.size || memchr(sample.start, '\t', sample.size))
        return "it does not have exactly one sample's column";
    int64_t allele_count = 1 + count_items(line->fields[VCF_ALT], ',');
    int64_t bytes = sizeof(full_record) + (sizeof(record_allele) + 8) * allele_count + 256 +
                    line->fields[VCF_REF].size + line->fields[VCF_ALT].size + 4 * sample.size;
    if (bytes > MOST_BYTES) return "it is far too long";
    vcf_text values[OTHER_KEY + 1] = {0};
    while (names.size) values[key_of(vcf_cut(&names, ':'))] = vcf_cut(&sample, ':');

    out->size = 0;
    full_record *r = buffer_room(out, bytes);
    if (!r) return "there is no memory for it";
    memset(r, 0, sizeof *r);
    r->start = locus, r->length = line->fields[VCF_REF].size, r->allele_count = allele_count;
    r->size = sizeof *r + allele_count * sizeof(record_allele);
    vcf_text alleles = line->fields[VCF_ALT];
    for (int a = 1; a < allele_count; a++)
        if (is_any_other_allele(vcf_cut(&alleles, ','))) r->other = a;
    if (!r->other) return "ALT lacks <NON_REF>, so this is no gVCF. Make one with seal call --gvcf";
    const char *fault = parse_genotype(r, values[GT]);
    if (fault || (fault = parse_likelihoods(r, values[PL]))) return fault;
    parse_counts(r, values), parse_phase(r, values), parse_info(r, line);
    extend(r, r->size & 4);
    r->spanning_size = r->size;
    if ((fault = parse_alleles(r, line))) return fault;
    choose_deletion(r);
    extend(r, r->size & 4);
    out->size = r->size;
    return NULL;
}
