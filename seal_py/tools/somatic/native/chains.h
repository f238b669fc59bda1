/* Mutect2's adaptive pruning. A chain is a row of edges between two forks. It is kept if, at either
 * fork, it has more reads than the graph's own rate of errors would give it. */
#pragma once
#include "calling/native/graph.h"

enum { REMEMBERED = 1 << 14 };

/* It starts as zeros but for `least_odds`. */
typedef struct {
    double least_odds; /* a natural log */
    struct { int reads, all; uint8_t quality; bool passes; } known[REMEMBERED]; /* chains recur */
} chain_judge;

/* Leaves no weight on the other chains. */
void weaken_error_chains(graph *g, chain_judge *judge);
