"""The child process of a script's task. It imports little, since every task starts one."""

import operator
import os
import reprlib
import signal
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from seal_py.core.processes import die_with_parent
from seal_py.script import messages
from seal_py.script._pairs import Grouper, Printer, Values, decode_key, encode_key
from seal_py.script.messages import MESSAGE_BYTES, Description, Done, Failed, Order, Pairs
from seal_py.script.program import Program, ScriptError
from seal_py.script.records import records

Groups = Iterable[tuple[bytes, list[bytes]]]


def main() -> None:
    die_with_parent(signal.SIGKILL)
    # The pipes move out of the way, so that `print` and `input` in a script can't disturb them.
    with open(os.dup(0), "rb") as source, open(os.dup(1), "wb") as sink:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        Worker(messages.read(source.raw), source, sink).run()  # type: ignore[arg-type]


class Worker:
    def __init__(self, order: Order, source: BinaryIO, sink: BinaryIO) -> None:
        self._order = order
        self._source = source
        self._sink = sink
        self._folder = f"{Path.cwd()}/"
        try:
            self._program = Program(order)
        except BaseException as error:
            self._fail(error, "script")
        self._writer = self._program.writer
        self._counters: dict[str, int] = {}

    def run(self) -> None:
        program, order = self._program, self._order
        if order.role == "describe":
            self._send(Description(bool(program.reducer), bool(program.partitioner)))
        elif order.role == "map":
            self._map(Grouper(self._combine if program.combiner else self._ship, order.held_bytes))
        elif order.role == "map-only":
            self._map(Printer(self._send, MESSAGE_BYTES, *order.separators))
        else:
            self._reduce(Printer(self._send, MESSAGE_BYTES, *order.separators))
        self._send(Done({**self._counters, **self._writer.counters}, self._writer.last_status))

    def _map(self, output: Grouper | Printer) -> None:
        order, mapper, writer = self._order, self._program.mapper, self._writer
        writer.emit = output.emit
        count = 0
        split_lines = self._program.splits_lines
        for key, value in records(order.input_kind, self._source, order.offset, split_lines):
            try:
                mapper(key, value, writer)
            except BaseException as error:
                self._fail(error, "mapper", _shown(self._record(key, value)), count)
            count += 1
        output.flush()
        self._counters |= {"map input records": count, "map output records": output.count}

    def _record(self, key: Any, value: Any) -> object:
        """What lets the user find it in the input."""
        if self._order.input_kind == "text":
            return f"{key}\t{value}".rstrip() if self._program.splits_lines else value
        return value.to_string() if self._order.input_kind == "bam" else key

    def _combine(self, groups: Groups) -> None:
        combiner, writer = self._program.combiner, self._writer
        assert combiner
        output = Grouper(self._ship, self._order.held_bytes)
        mappers_emit, writer.emit = writer.emit, output.emit
        for encoded, runs in groups:
            key = decode_key(encoded)
            try:
                combiner(key, Values(runs), writer)
            except BaseException as error:
                self._fail(error, "combiner", _shown(key))
        output.flush()
        writer.emit = mappers_emit

    def _ship(self, groups: Groups) -> None:
        placed = self._program.sort_key or self._program.partitioner
        pairs, size = Pairs([], []), 0
        for key, runs in groups:
            key = self._shuffle_key(key) if placed else key
            for run in runs:
                pairs.keys.append(key)
                pairs.runs.append(run)
                size += len(key) + len(run)
                if size > MESSAGE_BYTES:
                    self._send(pairs)
                    pairs, size = Pairs([], []), 0
        self._send(pairs)

    def _shuffle_key(self, encoded: bytes) -> bytes:
        """The sort key, the key itself, and the number of its partition."""
        program, count = self._program, self._order.partitions
        key, function = decode_key(encoded), "sort_key"
        try:
            if program.sort_key:
                encoded = encode_key(program.sort_key(key)) + encoded
            function = "partitioner"
            if program.partitioner:
                number = operator.index(program.partitioner(key, count))
                if not 0 <= number < count:
                    raise ScriptError(f"It gave {number}, but the parts are 0 to {count - 1}.")
                encoded += number.to_bytes(4, sys.byteorder)
        except BaseException as error:
            self._fail(error, function, _shown(key))
        return encoded

    def _reduce(self, output: Printer) -> None:
        reducer, writer = self._program.reducer or _pass_on, self._writer
        writer.emit = output.emit
        skip = 1 if self._program.sort_key else 0
        second = operator.itemgetter(1)
        count = 0
        for encoded, group in groupby(self._pairs(), operator.itemgetter(0)):
            key = decode_key(encoded, skip)
            try:
                reducer(key, Values(map(second, group)), writer)
            except BaseException as error:
                self._fail(error, "reducer", _shown(key))
            count += 1
        output.flush()
        self._counters |= {"reduce input groups": count, "reduce output records": output.count}

    def _pairs(self) -> Iterator[tuple[bytes, bytes]]:
        received = iter(lambda: messages.read(self._source), None)
        return chain.from_iterable(zip(*pairs, strict=True) for pairs in received)

    def _send(self, message: object) -> None:
        self._sink.write(messages.pack(message))

    def _fail(
        self, error: BaseException, function: str, subject: str = "", record: int | None = None
    ) -> NoReturn:
        """Ends the process: a combiner fails inside `emit`, where a mapper might catch it."""
        explanation = str(error) if isinstance(error, ScriptError) else _users_traceback(error)
        explanation = explanation.replace(self._folder, self._order.shown_folder)
        self._send(Failed(function, record, subject, explanation + self._hint(error)))
        self._sink.flush()
        sys.stderr.flush()
        os._exit(1)

    def _hint(self, error: BaseException) -> str:
        if isinstance(error, FileNotFoundError) and not str(error.filename).startswith("/"):
            return "\nA job runs in a folder of its own. Give it the files it needs with --file."
        if isinstance(error, TypeError) and Values.__qualname__ + "'" in str(error):
            return "\nA key's values stream, and can be read once. For a list, use list(values)."
        expected_text = isinstance(error, AttributeError) and hasattr(str, error.name or "")
        if expected_text and self._order.input_kind not in ("", "text"):
            return "\nThe values are records. For the input's lines, add --input-format text."
        return ""


def _pass_on(key: object, values: Iterable[object], writer: Any) -> None:
    for value in values:
        writer.emit(key, value)


def _shown(subject: object) -> str:
    short = reprlib.Repr()
    short.maxstring = short.maxother = 200
    return short.repr(subject)


def _users_traceback(error: BaseException) -> str:
    import traceback

    report = traceback.TracebackException.from_exception(error)
    ours = (str(Path(__file__).parent), "seal_py/", "<frozen importlib")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format()).rstrip()
