"""One pass over a contig's upper-case letters."""

from libc.stdint cimport int64_t, uint8_t

cdef extern from "genome/composition.h":
    enum:
        GC_TILE
        NO_GC

cdef enum:
    # A tile with more unknown bases than this has no GC content, as in Picard.
    MOST_UNKNOWN = 4

TILE = GC_TILE


def known_runs(const uint8_t[::1] bases, int64_t first):
    cdef int64_t at
    cdef bint was_known = False
    turns = []
    for at in range(bases.shape[0]):
        if (bases[at] != c"N") != was_known:
            was_known = not was_known
            turns.append(first + at)
    return turns + [first + bases.shape[0]] * was_known


def gc_of_tiles(const uint8_t[::1] bases):
    cdef bytearray found = bytearray(bases.shape[0] // GC_TILE)
    cdef uint8_t *tiles = found
    cdef const uint8_t *letters
    cdef int64_t tile, at
    cdef uint8_t gc, unknown
    for tile in range(bases.shape[0] // GC_TILE):
        letters, gc, unknown = &bases[tile * GC_TILE], 0, 0
        for at in range(GC_TILE):
            gc += (letters[at] == c"G") | (letters[at] == c"C")
            unknown += letters[at] == c"N"
        tiles[tile] = NO_GC if unknown > MOST_UNKNOWN else gc
    return found
