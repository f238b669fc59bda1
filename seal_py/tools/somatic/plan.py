"""What is needed before a read is seen. Making it refuses every bad input."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seal_py.calling.header import sample_of
from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.formats.alignments.header import Header
from seal_py.formats.alignments.merge import merge_headers
from seal_py.formats.alignments.source import Source
from seal_py.genome.contigs import lengths_in
from seal_py.genome.intervals import Intervals, read_intervals
from seal_py.genome.ploidy import Ploidy
from seal_py.genome.primers import read_primers
from seal_py.genome.reference import Reference, compile_reference
from seal_py.genome.territory import Territory, contigs_of
from seal_py.tools.somatic.circle import Circle
from seal_py.tools.somatic.filters import filters_for
from seal_py.tools.somatic.finding import Finder, Scope
from seal_py.tools.somatic.header import vcf_header
from seal_py.tools.somatic.options import SomaticOptions
from seal_py.tools.somatic.resources import Resource, compile_resource, part_for


class Reads(NamedTuple):
    source: str
    """Names them in messages, and the sample if no read group does."""
    header: Header


class SomaticPlan:
    def __init__(
        self,
        run: Run,
        samples: Sequence[Reads],
        fasta: str,
        options: SomaticOptions,
        mitochondrion: str | None = None,
        compiled: str | None = None,
        primers: NDArray[np.int64] | None = None,
    ) -> None:
        """`samples` are the tumour, and then any normal. A `mitochondrion` is all that is called.
        A run that has the `compiled` reference and the `primers` already gives those."""
        self._run, self._samples, self._fasta, self._options = run, samples, fasta, options
        self.names = [sample_of(each.header, each.source) for each in samples]
        if len(samples) > 1:
            _check_pair(samples[0], samples[1], self.names)
        self._codes = compiled or compile_reference(fasta)
        reference, header = Reference(self._codes), samples[0].header
        self._lengths = lengths = contigs_of(header, reference, fasta)
        wanted = Intervals.whole(lengths)
        if options.intervals:
            wanted = read_intervals(str(options.intervals), lengths, run.note)
            wanted = wanted.padded(options.interval_padding, lengths)
        self._territory = Territory.of(lengths, reference, wanted, Ploidy())
        self._primers = np.empty((0, 3), np.int64) if primers is None else primers
        if options.primers:
            self._primers = read_primers(str(options.primers), lengths_in(header), run.note)
        self._resources = [
            part_for(wanted, lengths, compile_resource(str(url), self._codes, needs_frequencies))
            if url
            else None
            for url, needs_frequencies in [
                (options.germline_resource, True),
                (options.panel_of_normals, False),
            ]
        ]
        self._circle = None
        if mitochondrion:
            if mitochondrion not in reference.contigs:
                raise InputError(f"{fasta} lacks {mitochondrion}. Give -r the reads' own FASTA.")
            self._circle = Circle.of(reference, mitochondrion, list(lengths).index(mitochondrion))

    def finder(self, is_amplicon: bool) -> tuple[Finder, tuple[str, ...]]:
        """And the names of the filters that apply."""
        run, territory = self._run, self._territory
        filters = filters_for(len(self.names) > 1, self._circle is not None, is_amplicon)
        population, panel = (
            Resource.share(run, path, territory.names) if path else None for path in self._resources
        )
        header = vcf_header(self.names, filters, self._lengths)
        scope = Scope(territory, header, self._primers, population, panel, self._circle)
        sources = tuple(each.source for each in self._samples)
        shared = run.share(self._codes), scope.share(run)
        return Finder(sources, self._fasta, *shared, self._options.pcr_free, is_amplicon), filters


def _check_pair(tumour: Reads, normal: Reads, names: Sequence[str]) -> None:
    merge_headers([Source(*each, []) for each in (tumour, normal)])  # It refuses two references.
    if tumour.header.contig_names != normal.header.contig_names:
        raise InputError(
            f"{tumour.source} and {normal.source} list their contigs in different orders, so they "
            "were aligned to different references. Align them to the same one."
        )
    if names[0] == names[1]:
        raise InputError(
            f"{tumour.source} and {normal.source} are both of the sample {names[0]}. Give --normal "
            "the normal's own reads, or mend the read groups' SM with samtools addreplacerg."
        )
