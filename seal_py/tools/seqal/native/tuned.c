/* The stages once more, as one unit, so that the compiler can inline across them. On x86-64 this
 * copy may use the instructions that came with AVX2, such as those that count and find bits. The
 * copy that is compiled file by file runs on older CPUs, and tests compare the two. */
#if defined(__x86_64__)
#pragma GCC target("avx2,bmi,bmi2,popcnt")
#endif
#define STAGE static
#define align_on_any_cpu align_on_vector_cpu

#include "aligner.c"
#include "alternatives.c"
#include "copies.c"
#include "evidence.c"
#include "gapped.c"
#include "hits.c"
#include "mapq.c"
#include "near_seeds.c"
#include "pairing.c"
#include "penalties.c"
#include "places.c"
#include "query.c"
#include "records.c"
#include "rescue.c"
#include "seeding.c"
#include "split.c"
#include "support.c"
#include "ungapped.c"
