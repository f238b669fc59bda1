# cython: binding=False
"""A script's keys and values as bytes, and the `emit` that gathers them.

An item is a tag and what follows it. Keys sort as bytes in the order that Python gives them:

    NONE
    NUMBER  the nearest double, then its kind; an integer that it misses adds the difference
    STR     text            BYTES   text            (both as in buffer.h)
    TUPLE   items, END
    SMALL   one byte        PICKLE  text            (for values only)

The values of one key travel back to back, in *runs*, so a frequent key is sorted only once.
"""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdlib cimport free
from libc.string cimport strlen

from seal_py.script.buffer cimport (
    buffer, get_number, put_byte, put_bytes, put_number, put_text, take_bytes,
)

import numbers
import pickle

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)

cdef enum:
    END, NONE, NUMBER, STR, BYTES, TUPLE, SMALL, PICKLE

cdef enum:
    BELOW, BOOL, INT, FLOAT, ABOVE

cdef enum:
    # Bytes in a run: far fewer than in a spill's block, however many values a key has.
    RUN_BYTES = 4096
    # Bytes that Python takes to hold one more key.
    KEY_OVERHEAD = 320
    MAX_DEPTH = 100


cdef bytes utf8(text):
    return str.encode(text, "utf-8", "surrogateescape")


cdef int put_str(buffer *out, text) except -1:
    cdef Py_ssize_t size
    cdef const char *data
    cdef bytes encoded
    if PyUnicode_IS_ASCII(text):
        data = PyUnicode_AsUTF8AndSize(text, &size)
        put_text(out, data, size)
    else:
        encoded = utf8(text)
        put_text(out, encoded, len(encoded))
    return 0


cdef int put_int(buffer *out, number) except -1:
    cdef double nearest = number
    put_number(out, nearest)
    difference = 0 if abs(nearest) < 2.0 ** 53 else number - int(nearest)
    if not difference:
        put_byte(out, INT)
        return 0
    put_byte(out, BELOW if difference < 0 else ABOVE)
    return put_int(out, difference)


cdef int put_key(buffer *out, key, int depth) except -1:
    if isinstance(key, str):
        put_byte(out, STR)
        put_str(out, key)
    elif key is None:
        put_byte(out, NONE)
    elif isinstance(key, (bool, float)):
        put_byte(out, NUMBER)
        put_number(out, <double>key + 0.0)  # -0.0 is the same key as 0.0.
        put_byte(out, FLOAT if isinstance(key, float) else BOOL)
    elif isinstance(key, int):
        put_byte(out, NUMBER)
        put_int(out, key)
    elif isinstance(key, bytes):
        put_byte(out, BYTES)
        put_text(out, <bytes>key, len(key))
    elif isinstance(key, (tuple, list)) and depth < MAX_DEPTH:
        put_byte(out, TUPLE)
        for item in key:
            put_key(out, item, depth + 1)
        put_byte(out, END)
    elif isinstance(key, numbers.Real):
        put_key(out, int(key) if isinstance(key, numbers.Integral) else float(key), depth)
    else:
        raise TypeError(
            "a key must be a string, a number, bytes, None or a tuple of those, "
            f"not {type(key).__name__}"
        )
    return 0


cdef int put_value(buffer *out, value, int depth) except -1:
    """Unlike a key, a value comes back with its own type."""
    cdef bytes pickled
    kind = type(value)
    if kind is int and 0 <= value <= 255:
        put_byte(out, SMALL)
        put_byte(out, value)
    elif kind is float:
        put_byte(out, NUMBER)
        put_number(out, value)
        put_byte(out, FLOAT)
    elif kind is tuple and depth < MAX_DEPTH:
        put_byte(out, TUPLE)
        for item in <tuple>value:
            put_value(out, item, depth + 1)
        put_byte(out, END)
    elif kind in (str, bytes, bool) or value is None or kind is int and value.bit_length() < 999:
        put_key(out, value, depth)
    else:
        pickled = pickle.dumps(value, 5)
        put_byte(out, PICKLE)
        put_text(out, pickled, len(pickled))
    return 0


cdef bytes get_text(const char **cursor):
    cdef const char *start = cursor[0]
    cdef const char *end = start + strlen(start)
    while end[1]:
        end += 2 + strlen(end + 2)
    cursor[0] = end + 2
    return start[:end - start].replace(b"\0\xff", b"\0")


cdef get_str(const char **cursor):
    cdef const char *start = cursor[0]
    cdef size_t size = strlen(start)
    if start[size + 1]:
        return get_text(cursor).decode("utf-8", "surrogateescape")
    cursor[0] += size + 2
    return PyUnicode_DecodeUTF8(start, size, "surrogateescape")


cdef get_any_number(const char **cursor):
    cdef double nearest = get_number(cursor[0])
    cdef char kind = cursor[0][8]
    cursor[0] += 9
    if kind == FLOAT:
        return nearest
    if kind == BOOL:
        return nearest != 0
    return int(nearest) if kind == INT else int(nearest) + get_any_number(cursor)


cdef get_item(const char **cursor):
    """Reads only what this module wrote, which checksums have guarded since."""
    cdef char tag = cursor[0][0]
    cursor[0] += 1
    if tag == SMALL:
        cursor[0] += 1
        return <unsigned char>(cursor[0] - 1)[0]
    if tag == STR:
        return get_str(cursor)
    if tag == NUMBER:
        return get_any_number(cursor)
    if tag == TUPLE:
        items = []
        while cursor[0][0] != END:
            items.append(get_item(cursor))
        cursor[0] += 1
        return tuple(items)
    if tag == NONE:
        return None
    return get_text(cursor) if tag == BYTES else pickle.loads(get_text(cursor))


def encode_key(key):
    cdef buffer out = buffer(NULL, 0, 0, False)
    try:
        put_key(&out, key, 0)
        return take_bytes(&out)
    finally:
        free(out.data)


def decode_key(bytes encoded not None, int skip=0):
    """The key that follows the first `skip`."""
    cdef const char *cursor = encoded
    for _ in range(skip):
        get_item(&cursor)
    return get_item(&cursor)


cdef class Values:
    """The values in some runs, decoded as they are asked for."""

    cdef object runs
    cdef bytes run
    cdef const char *cursor
    cdef const char *end

    def __cinit__(self, runs):
        self.runs = iter(runs)

    def __iter__(self):
        return self

    def __next__(self):
        if self.cursor == self.end:
            self.run = next(self.runs)
            self.cursor = self.run
            self.end = self.cursor + len(self.run)
        return get_item(&self.cursor)


@cython.no_gc
cdef class Group:
    cdef bytes key
    cdef list full_runs
    cdef buffer run

    def __dealloc__(self):
        free(self.run.data)

    cdef list take_runs(self):
        runs = self.full_runs or []
        if self.run.size or self.run.failed:
            runs.append(take_bytes(&self.run))
        return runs


cdef class Grouper:
    """Gathers pairs by key. `send` gets (encoded key, runs) for each, when `limit` bytes are held.
    """

    cdef dict groups
    cdef buffer scratch
    cdef size_t held, limit
    cdef object send
    cdef readonly size_t count

    def __cinit__(self, send, size_t limit):
        self.groups = {}
        self.send = send
        self.limit = limit

    def __dealloc__(self):
        free(self.scratch.data)

    def emit(self, key, value):
        if type(key) is not str:
            self.scratch.size = 0
            put_key(&self.scratch, key, 0)
            key = take_bytes(&self.scratch)
        self.scratch.size = 0
        put_value(&self.scratch, value, 0)
        if self.scratch.failed:
            raise MemoryError
        cdef Group group = self.groups.get(key)
        if group is None:
            group = Group.__new__(Group)
            group.key = encode_key(key) if type(key) is str else key
            self.groups[key] = group
            self.held += KEY_OVERHEAD + 2 * len(group.key)
        put_bytes(&group.run, self.scratch.data, self.scratch.size)
        if group.run.size >= RUN_BYTES:
            group.full_runs = group.take_runs()
        self.count += 1
        self.held += self.scratch.size * 3 // 2
        if self.held > self.limit:
            self.flush()

    def flush(self):
        groups, self.groups, self.held = self.groups, {}, 0
        self.send(map(contents, groups.values()))


def contents(Group group not None):
    return group.key, group.take_runs()


cdef class Printer:
    """Writes pairs as lines of text, which `send` gets when there are `limit` bytes of them."""

    cdef buffer text
    cdef bytes separator, end
    cdef size_t limit
    cdef object send
    cdef readonly size_t count

    def __cinit__(self, send, size_t limit, str separator not None, str end not None):
        self.send = send
        self.limit = limit
        self.separator = utf8(separator)
        self.end = utf8(end)

    def __dealloc__(self):
        free(self.text.data)

    def emit(self, key, value):
        cdef bytes left = key if isinstance(key, bytes) else utf8(str(key))
        cdef bytes right = value if isinstance(value, bytes) else utf8(str(value))
        put_bytes(&self.text, <char *>left, len(left))
        put_bytes(&self.text, <char *>self.separator, len(self.separator))
        put_bytes(&self.text, <char *>right, len(right))
        put_bytes(&self.text, <char *>self.end, len(self.end))
        self.count += 1
        if self.text.size > self.limit:
            self.flush()

    def flush(self):
        self.send(take_bytes(&self.text))
