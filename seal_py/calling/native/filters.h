/* GATK's documented hard filters, for FILTER. fields.py declares them in the header. */
#pragma once
#include <stdbool.h>

#include "statistics.h"
#include "text.h"

/* The limits were chosen at ordinary depths. A test's score grows with the reads, however slight
 * the bias, so a deeper site is judged as if it had this many. */
enum { FILTER_READS = 100 };
enum { COMPARED_READS = 5 }; /* of those */
enum { FILTER_BYTES = 80 }; /* all their names */

enum {
    FS60, FS200, MQ40, MQ_RANK, QD2, QUAL30, SNP_POSITION, INDEL_POSITION, SOR3, HARD_FILTERS,
};

typedef struct {
    const char *name, *description;
} hard_filter;

static const hard_filter FILTER_NAMES[HARD_FILTERS] = {
    [FS60] = {"FS60", "A SNP's FS is over 60"},
    [FS200] = {"FS200", "An indel's FS is over 200"},
    [MQ40] = {"MQ40", "A SNP's MQ is under 40"},
    [MQ_RANK] = {"MQRankSum-12.5", "A SNP's MQRankSum is under -12.5"},
    [QD2] = {"QD2", "QD is under 2"},
    [QUAL30] = {"QUAL30", "QUAL is under 30"},
    [SNP_POSITION] = {"ReadPosRankSum-8", "A SNP's ReadPosRankSum is under -8"},
    [INDEL_POSITION] = {"ReadPosRankSum-20", "An indel's ReadPosRankSum is under -20"},
    [SOR3] = {"SOR3", "A SNP's SOR is over 3"},
};

typedef struct {
    bool has_indel; /* a site with SNPs too is judged as an indel */
    bool is_amplicon; /* its reads share a strand and a start, which then say nothing */
    double quality, quality_by_depth, mapq;
    double mapq_rank, position_rank; /* NAN passes */
    double ranked_reads; /* that a rank sum test was made on */
    int strands[2][2];
} filter_evidence;

static inline char *put_if(char *at, bool fails, int filter) {
    return fails ? PUT(stpcpy(at, FILTER_NAMES[filter].name), ";") : at;
}

/* Writes the names of the filters that the site fails, or PASS. */
static inline char *put_filters(char *start, const filter_evidence *e) {
    const int *all = e->strands[0];
    double reads = (double)all[0] + all[1] + e->strands[1][0] + e->strands[1][1];
    double share = fmin(FILTER_READS / reads, 1);
    double of_rank = sqrt(fmin(FILTER_READS / e->ranked_reads, 1));
    int strands[2][2];
    for (int i = 0; i < 4; i++) strands[i / 2][i % 2] = rounded(e->strands[i / 2][i % 2] * share);
    bool is_snp = !e->has_indel, is_shotgun = !e->is_amplicon;

    char *at = put_if(start, is_shotgun && strand_phred(strands) > (is_snp ? 60 : 200),
                      is_snp ? FS60 : FS200);
    at = put_if(at, is_snp && e->mapq < 40, MQ40);
    at = put_if(at, is_snp && e->mapq_rank * of_rank < -12.5, MQ_RANK);
    at = put_if(at, e->quality_by_depth < 2, QD2);
    at = put_if(at, e->quality < 30, QUAL30);
    at = put_if(at, is_shotgun && e->position_rank * of_rank < (is_snp ? -8 : -20),
                is_snp ? SNP_POSITION : INDEL_POSITION);
    /* Without reads of the reference, SOR shows only how the site is covered. */
    bool is_compared = reads <= FILTER_READS || strands[0][0] + strands[0][1] >= COMPARED_READS;
    at = put_if(at, is_shotgun && is_snp && is_compared && strand_odds(strands) > 3, SOR3);
    return at == start ? PUT(at, "PASS") : at - 1;
}

static inline bool is_pass(const char *filters) { return *filters == 'P'; }
