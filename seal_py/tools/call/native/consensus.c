/* What each call makes of the reference in a consensus sequence. */
#include "output.h"

/* Of the reads, which a haploid call's allele needs. With less, the strains are too mixed. */
#define LEAST_SHARE (2.0 / 3)

static bool is_one_base(allele a) {
    return a.kind == REFERENCE_ALLELE ||
           (a.event && a.event->replaced == 1 && a.event->allele.length == 1);
}

static uint8_t first_base(const context *cx, const call *c, allele a) {
    return a.event ? a.event->allele.bases[0] : cx->reference[c->position];
}

void write_edit(output *out, const call *c, bool passes) {
    const context *cx = out->context;
    allele a = c->alleles[c->genotype[0]], b = c->alleles[c->genotype[1]];
    if (!a.event && !b.event) return;
    int replaced = greater(a.event ? a.event->replaced : 1, b.event ? b.event->replaced : 1);
    bool is_clear = passes && c->genotype[0] == c->genotype[1] &&
                    c->notes.allele_depths[c->genotype[0]] >= LEAST_SHARE * c->notes.informative;
    int length = is_clear ? a.event->allele.length : replaced;
    int64_t locus = locus_of(cx->contig, c->position);
    char *at = start_line(&out->edits, cx, locus, length);
    if (is_clear) at = put_allele(at, cx, (span){c->position, c->position + replaced}, a);
    else if (passes && c->genotype[0] != c->genotype[1] && is_one_base(a) && is_one_base(b))
        *at++ = "NACMGRSVTWYHKDBN"[first_base(cx, c, a) | first_base(cx, c, b)];
    else at = (char *)memset(at, 'N', length) + length;
    end_line(&out->edits, at, locus, replaced);
}
