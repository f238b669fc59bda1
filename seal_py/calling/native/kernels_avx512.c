/* The kernels that gain by AVX-512. kernels_vector.c chooses them. */
#if defined(__x86_64__)
#include <immintrin.h>

#define VECTORIZED static inline __attribute__((target("avx512f,avx512dq")))
#define LANES 16
#define LANE_NUMBERS {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
#include "pair_hmm_lanes.h"

void pair_hmm_avx512(hmm_pair *pairs, int count) { pair_hmm(pairs, count); }
#endif
