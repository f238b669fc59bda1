"""What every kind of input gives the job: splits that yield clusters."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping

from seal_py.core.run import Run
from seal_py.core.split import Split
from seal_py.core.task import Task
from seal_py.tools.demux._kernels import Clusters
from seal_py.tools.demux.lane import Lane
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.run_info import RunInfo


class ClusterSplit(Split, ABC):
    @abstractmethod
    def clusters(
        self, lanes: Mapping[int, Lane], task: Task, notes: list[str]
    ) -> Iterator[tuple[int, Clusters]]:
        """The split's clusters in lots, with their lane. A lot is void once the next is drawn.

        It counts them as `clusters`, from the input's own figures and apart from what it yields.
        """


class ClusterInput(ABC):
    info: RunInfo
    has_many_files = False
    """Too many to open each for a sample of its content."""

    @abstractmethod
    def prepare(self, lanes: Mapping[int, Lane], options: DemuxOptions) -> list[str]:
        """Find and check the files that these lanes need, and return them."""

    @abstractmethod
    def splits(self, run: Run) -> Iterable[ClusterSplit]:
        """Call `prepare` first."""

    @abstractmethod
    def samples(self) -> Iterator[tuple[ClusterSplit, float]]:
        """A few splits, each with about how many clusters it stands for. Only their first lots may
        be drawn. Call `prepare` first."""
