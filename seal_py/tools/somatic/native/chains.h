/* Mutect2's adaptive pruning. A chain is a row of edges between two forks. It is kept if, at either
 * fork, it has more reads than the graph's own rate of errors would give it. */
#pragma once
#include "calling/native/graph.h"

/* Leaves no weight on the other chains. `least_odds` is a natural log. */
void weaken_error_chains(graph *g, double least_odds);
