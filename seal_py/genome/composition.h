/* The tiles of composition.py, for kernels that look up a locus's GC content. */
#pragma once

enum {
    GC_TILE = 100, /* bases that share a GC content */
    NO_GC = 255,   /* that of a tile with too many unknown bases */
};
