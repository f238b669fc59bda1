/* Which of a region's calls lie on one haplotype, going by the reads that span them. */
#pragma once
#include "genotypes.h"

/* Sets each call's `phase_set` and `is_flipped`. */
void phase_calls(region *r, call_list calls);
