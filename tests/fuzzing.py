"""Seeded damage, and the loop that gives it to a reader.

SEAL_FUZZ_SECONDS runs each target for that long, instead of a few rounds, and SEAL_FUZZ_SEED is
the first round's seed.
"""

import itertools
import os
import random
import time
from contextlib import contextmanager, suppress

from seal_py.core.errors import SealError

# What lengths, counts and separators become when they lie.
EXTREMES = [
    *(b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\0", b"\xff"),
    *(b"\n", b"\r\n", b"\t", b" ", b":", b",", b"-", b"*", b"0", b"9" * 12, b"2147483647"),
]


def damaged(content, rng):
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 1, 2, 8])):
        # Headers are short, and hold most of the lengths.
        at = rng.randrange(min(len(data), rng.choice([64, 600, len(data), len(data)])) or 1)
        elsewhere = data[rng.randrange(len(data) or 1) :][: rng.choice([1, 4, 9, 300])]
        nudged = bytes((byte + rng.choice([-1, 1])) % 256 for byte in data[at : at + 1])
        new = rng.choice([rng.randbytes(1), rng.choice(EXTREMES), elsewhere, nudged])
        data[at : at + rng.choice([len(new)] * 8 + [0, 30])] = new
    return bytes(data[: rng.choice([len(data)] * 15 + [rng.randrange(len(data) + 1)])])


def fuzz(attempt, rounds=20, refusal=SealError):
    """Call `attempt` with a seeded `Random` each round. Returns how many it did not refuse."""
    first = int(os.environ.get("SEAL_FUZZ_SEED", 0))
    deadline = time.monotonic() + float(os.environ.get("SEAL_FUZZ_SECONDS", 0))
    started, taken = time.process_time(), 0
    for done in itertools.count():
        if done >= rounds and time.monotonic() > deadline:
            break
        try:
            with suppress(refusal), no_crash():
                attempt(random.Random(first + done))
                taken += 1
        except Exception as error:
            error.add_note(f"To see it again: SEAL_FUZZ_SEED={first + done}")
            raise
    print(f"{done} rounds, {taken} not refused, {time.process_time() - started:.0f} CPU seconds")
    return taken


@contextmanager
def no_crash():
    try:
        yield
    except SealError as error:
        # This is how the core reports an exception that nobody expected.
        assert "failed 3 times" not in str(error)
        raise
