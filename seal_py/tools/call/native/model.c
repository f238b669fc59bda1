#include "model.h"

enum {
    LEAST_MAPQ = 20, LEAST_BRANCH_READS = 2,
    UNMERGED_READS = 64, /* at one start, which shotgun reads reach at about 10,000x */
    /* An allele needs about 7% of the reads to be called, and then has 14 in this sample. */
    ASSEMBLED_DEPTH = 200,
};

/* Up to 150x this asks for no more than HaplotypeCaller's two reads. */
#define LEAST_BRANCH_SHARE 0.02f

/* In phred: the prior odds against a heterozygous site, 550 to 1, and the least that beats them. */
#define HET_PRIOR 27.4f
#define ACTIVE_EVIDENCE -27.5f

static float chance_of_variant(const float *evidence) {
    return 1 / (1 + probability_of(rounded(-*evidence) - HET_PRIOR));
}

model germline_model(base_weight weights[2][256]) {
    model made = {
        .sample_count = 1, .least_mapq = LEAST_MAPQ, .plain_weight = PLAIN_HET,
        .active_evidence = ACTIVE_EVIDENCE, .chance_of_variant = chance_of_variant,
        .unmerged_reads = UNMERGED_READS, .assembled_depth = ASSEMBLED_DEPTH,
        .counted_depth = ASSEMBLED_DEPTH,
        .least_branch_reads = LEAST_BRANCH_READS, .least_branch_share = LEAST_BRANCH_SHARE,
    };
    for (int differs = 0; differs < 2; differs++)
        for (int quality = 0; quality < 256; quality++)
            made.doubtful_weights[differs][quality] = weights[differs][quality].het;
    return made;
}
