"""A step that keeps what it is shown."""

from dataclasses import dataclass, field

from seal_py.stages.steps import Interval, Pass, Step


@dataclass
class Kept(Pass):
    interval: Interval
    own: list = field(default_factory=list)
    seen: list = field(default_factory=list)

    def add(self, records):
        self.own += records
        return self.add_margin(records)

    def add_margin(self, records):
        self.seen += records
        return records

    def finish(self):
        return self


@dataclass(frozen=True)
class Keeping(Step):
    margin: int = 0

    def start(self, interval, task):
        return Kept(interval)

    def join(self, run, results, tallies):
        return {"kept": results}
