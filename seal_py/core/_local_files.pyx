"""Many system calls on local files in one step, without the GIL."""

from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t, uint8_t, uint32_t
from posix.fcntl cimport O_CLOEXEC, O_WRONLY, open as open_file
from posix.unistd cimport close, write

import os

from seal_py.core.batch import Column
from seal_py.core.wheel_symbols import address_in

cdef extern from "<fcntl.h>" nogil:
    enum:
        FALLOC_FL_PUNCH_HOLE
        FALLOC_FL_KEEP_SIZE

    int fallocate(int, int, int64_t, int64_t)

# Bytes in one write. They stay in the L2 cache for their checksum, and the kernel can put them in
# pages that were freed lately. For 2 MB it takes whole huge pages, which a virtual machine may
# first have to get back from its host, at ten times the cost of the write.
cpdef enum:
    WRITE_BYTES = 256 << 10

ctypedef uint32_t (*Crc32)(uint32_t, const void *, size_t) noexcept nogil
cdef Crc32 add_to_crc32 = <Crc32><size_t>address_in("deflate._deflate", "libdeflate_crc32")


def write_summed(int file, const uint8_t[::1] data, uint32_t crc32):
    """Write all of `data`, and return `crc32` with it added."""
    cdef int64_t done = 0, size
    cdef int error = 0
    with nogil:
        while done < data.shape[0] and not error:
            size = write(file, &data[done], min(data.shape[0] - done, <int64_t>WRITE_BYTES))
            if size >= 0:
                crc32 = add_to_crc32(crc32, &data[done], size)
                done += size
            elif errno != EINTR:
                error = errno
    if error:
        raise OSError(error, os.strerror(error))
    return crc32


def punch_holes(paths, const int64_t[::1] starts, const int64_t[::1] ends):
    """Each part then reads as 0. It stays as it is where the file system can't."""
    names = Column.of([os.fsencode(path) + b"\0" for path in paths])
    cdef const uint8_t[::1] text = names.data
    cdef const int64_t[::1] offsets = names.offsets
    cdef int file, mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE
    cdef int64_t i
    with nogil:
        for i in range(starts.shape[0]):
            file = open_file(<const char *>&text[offsets[i]], O_WRONLY | O_CLOEXEC)
            if file >= 0:
                fallocate(file, mode, starts[i], ends[i] - starts[i])
                close(file)
