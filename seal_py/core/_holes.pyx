"""Giving back the disk under parts of local files, many to a call and without the GIL."""

from libc.stdint cimport int64_t
from posix.fcntl cimport O_CLOEXEC, O_WRONLY, open as open_file
from posix.unistd cimport close

import os

from seal_py.core.batch import Column

cdef extern from "<fcntl.h>" nogil:
    enum:
        FALLOC_FL_PUNCH_HOLE
        FALLOC_FL_KEEP_SIZE

    int fallocate(int, int, int64_t, int64_t)


def punch_holes(paths, const int64_t[::1] starts, const int64_t[::1] ends):
    """Each part then reads as 0. It stays as it is where the file system can't."""
    names = Column.of([os.fsencode(path) + b"\0" for path in paths])
    cdef const unsigned char[::1] text = names.data
    cdef const int64_t[::1] offsets = names.offsets
    cdef int file, mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE
    cdef int64_t i
    with nogil:
        for i in range(starts.shape[0]):
            file = open_file(<const char *>&text[offsets[i]], O_WRONLY | O_CLOEXEC)
            if file >= 0:
                fallocate(file, mode, starts[i], ends[i] - starts[i])
                close(file)
