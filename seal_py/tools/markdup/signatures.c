/* From a template's reads to its signatures.
 *
 * A pair gives a PAIR, keyed by its lower end, and a PAIRED_END for its other end, since a
 * fragment yields to either. A read whose mapped mate is absent gives only a PAIRED_END. Reads
 * with a UMI give votes in their place. */
#include "tools/markdup/markdup.h"

typedef struct {
    const marking_rules *rules;
    signed_reads *out;
    column *values; /* whose last item is the signature that is being written */
} signer;

static inline bool competes(const read_facts *r) {
    return is_primary(r) && !(r->flag & BAM_UNMAPPED);
}
static inline bool is_reverse(const read_facts *r) { return r->flag & BAM_REVERSE; }

static read_end end_of(const read_facts *r) {
    uint32_t five_prime = (uint32_t)r->five_prime ^ 0x80000000; /* so that negatives sort first */
    return (read_end){__builtin_bswap32(r->contig), __builtin_bswap32(five_prime), is_reverse(r)};
}

static signature_key key_of(const signer *s, const read_facts *r, uint8_t kind) {
    return (signature_key){end_of(r), s->rules->libraries[r->read_group], .kind = kind};
}

static void cast(signer *s, const signature_key *key, umi_code umi, bool is_claim,
                 const void *value, size_t size) {
    vote_key vote = {key->end, key->library, key->kind, key->other_end, is_claim,
                         {__builtin_bswap64(umi >> 64), __builtin_bswap64(umi)}};
    append(&s->out->votes.keys, &vote, sizeof vote);
    append(&s->out->votes.values, value, size);
}

/* `r` is the read at the key's first end. */
static void open_signature(signer *s, const signature_key *key, const read_facts *r) {
    if (r->umi) {
        cast(s, key, r->umi, false, &(bool){false}, sizeof(bool));
        cast(s, key, r->umi, true, &(claim){*key, is_second_read(r->flag)}, sizeof(claim));
        s->values = &s->out->votes.values;
    } else {
        append(&s->out->signatures.keys, key, key_size(key));
        append(s->values = &s->out->signatures.values, "", 0);
    }
}

static void add_paired_end(signer *s, const read_facts *r) {
    signature_key key = key_of(s, r, r->umi ? FRAGMENT : PAIRED_END);
    if (r->umi) cast(s, &key, r->umi, false, &(bool){true}, sizeof(bool));
    else open_signature(s, &key, r);
}

static void add_position(signer *s, const read_facts *r) {
    extend(s->values, &(uint64_t){r->position}, sizeof(uint64_t));
}

static void add_merit(signer *s, const read_facts *r, int score, int paired_reads) {
    merit m = {r->x, r->y, score, (int16_t)r->tile, r->place, .paired_reads = paired_reads};
    if (s->rules->ties_as_sorted) m.tie_start = r->start, m.tie_reverse = is_reverse(r);
    extend(s->values, &m, sizeof m);
    add_position(s, r);
}

/* Whether the pair's later record, `b`, is the one whose order in the file breaks ties. */
static bool later_read_leads(const signer *s, const read_facts *a, const read_facts *b) {
    if (a->contig != b->contig) return b->contig < a->contig;
    if (a->five_prime != b->five_prime) return b->five_prime < a->five_prime;
    if (!s->rules->ties_as_sorted) return false;
    return a->start != b->start ? b->start < a->start : is_reverse(b) < is_reverse(a);
}

/* Where both reads have one end, every copy of the molecule must still choose alike. */
static bool has_lower_end(const read_facts *r, const read_facts *mate) {
    read_end own = end_of(r), other = end_of(mate);
    int order = memcmp(&own, &other, sizeof own);
    if (order) return order < 0;
    return r->umi != mate->umi ? r->umi < mate->umi : is_second_read(mate->flag);
}

static void add_pair(signer *s, const read_facts *a, const read_facts *b) {
    const read_facts *lower = has_lower_end(b, a) ? b : a, *upper = lower == a ? b : a;
    add_paired_end(s, upper);
    if (lower->umi) add_paired_end(s, lower);
    signature_key key = key_of(s, lower, PAIR);
    key.other_end = end_of(upper);
    if (a->place != NO_PLACE) {
        key.on_flowcell = true;
        key.first_read_reverse = is_reverse(b->flag & BAM_FIRST ? b : a);
        key.read_group = a->read_group;
        key.tile = a->tile;
    }
    open_signature(s, &key, lower);
    bool swap = later_read_leads(s, a, b);
    add_merit(s, swap ? b : a, a->score + b->score, 2);
    add_position(s, swap ? a : b);
}

/* The records that don't compete share the fate of the signature just added. */
static void add_followers(signer *s, const read_facts *reads, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (!competes(reads + i)) add_position(s, reads + i);
}

/* `reads` hold two primary records at most. */
void sign_template(const marking_rules *rules, const read_facts *reads, int64_t count,
                   signed_reads *out) {
    signer s = {rules, out};
    const read_facts *mapped[2];
    int mapped_count = 0;
    for (int64_t i = 0; i < count; i++)
        if (competes(reads + i)) mapped[mapped_count++] = reads + i;
    if (mapped_count == 2 && mapped[0]->mate_is_placed && mapped[1]->mate_is_placed) {
        add_pair(&s, mapped[0], mapped[1]);
        add_followers(&s, reads, count);
        return;
    }
    for (int i = 0; i < mapped_count; i++) {
        if (mapped[i]->mate_is_placed) {
            add_paired_end(&s, mapped[i]);
            continue;
        }
        signature_key key = key_of(&s, mapped[i], FRAGMENT);
        open_signature(&s, &key, mapped[i]);
        bool claims_mate = (mapped[i]->flag & (BAM_PAIRED | BAM_MATE_UNMAPPED)) == BAM_PAIRED;
        add_merit(&s, mapped[i], mapped[i]->score, claims_mate);
        if (mapped_count == 1) add_followers(&s, reads, count);
    }
}
