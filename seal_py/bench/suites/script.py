"""A word count in Python, on Seal and on mrjob's local runner. Both have a combiner."""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from seal_py.bench.results import Bars, Figure, Findings, at_least, ratio
from seal_py.bench.session import Bench
from seal_py.core.errors import SealError

TEXT_BYTES, VOCABULARY, WORDS_IN_A_LINE, LINES_AT_ONCE = 100_000_000, 200_000, 12, 1000
# A link to examples/word_count.py, so that the wheel has it.
FOR_SEAL = Path(__file__).with_name("word_count.job")
FOR_MRJOB = """
from mrjob.job import MRJob

class WordCount(MRJob):
    def mapper(self, _, line):
        for word in line.split():
            yield word, 1

    def reducer(self, word, counts):
        yield word, sum(counts)

    def combiner(self, word, counts):
        yield word, sum(counts)

WordCount.run()
"""


def prepare(bench: Bench) -> None:
    random_text(bench)


def run(bench: Bench) -> Findings:
    text, work = random_text(bench), bench.work
    yield f"{text.stat().st_size / 1e6:.0f} MB of random words, as frequent as Zipf's law says."
    command = bench.seal("script", FOR_SEAL, text, work / "counts")
    costs = {"Seal": bench.time("Seal script", command, into=work / "counts")}
    if find_spec("mrjob"):
        bench.found.add("mrjob")
        (work / "mr_count.py").write_text(FOR_MRJOB)
        command = [
            *(sys.executable, work / "mr_count.py", "-q", "-r", "local", "--no-bootstrap-mrjob"),
            *("--num-cores", bench.options.threads, "--local-tmp-dir", work / "mr_scratch"),
            *(text, "--output-dir", work / "mr_counts"),
        ]
        bytewise = {"LC_ALL": "C"}
        costs["mrjob"] = bench.time("mrjob", command, into=work / "mr_counts", environment=bytewise)
        if _counts(work / "counts") != _counts(work / "mr_counts"):
            raise SealError("Seal's and mrjob's word counts differ.")
    else:
        bench.absent.add("mrjob")
    for clock, unit in (("wall", "Wall"), ("cpu", "CPU")):
        seconds = {name: getattr(cost, clock) for name, cost in costs.items()}
        faster = ratio(seconds.get("mrjob"), seconds["Seal"])
        basis = f"{unit} time of mrjob over Seal's"
        yield Figure(f"{unit} time: speed against mrjob", faster, "×", at_least(5), basis)
        yield Bars(f"{unit} time", "Seconds", seconds)


def random_text(bench: Bench, share: float = 1) -> Path:
    size = bench.options.scaled(TEXT_BYTES * share)

    def make(folder: Path) -> None:
        random, ranks = np.random.default_rng(1), np.arange(1, VOCABULARY + 1)
        letters = random.integers(ord("a"), ord("z") + 1, (VOCABULARY, 16), np.uint8)
        lengths = 2 + np.log2(ranks).astype(int) // 2 + random.integers(0, 3, VOCABULARY)
        words = np.array([row[:n].tobytes() for row, n in zip(letters, lengths, strict=True)])
        shares = np.cumsum(1 / ranks) / (1 / ranks).sum()
        with open(folder / "text.txt", "wb") as file:
            while file.tell() < size:
                drawn = words[
                    shares[:-1].searchsorted(random.random((LINES_AT_ONCE, WORDS_IN_A_LINE)))
                ]
                file.writelines(b" ".join(line) + b"\n" for line in drawn.tolist())

    return bench.cached(f"text-{size}", make) / "text.txt"


def _counts(folder: Path) -> list[bytes]:
    """mrjob writes a word as JSON, in quotes."""
    text = b"".join(part.read_bytes() for part in folder.glob("part-*"))
    return sorted(text.replace(b'"', b"").splitlines())
