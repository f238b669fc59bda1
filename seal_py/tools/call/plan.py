"""What calling needs before it sees a read, and the step that it makes once the sample is known."""

import pickle
from collections.abc import Sequence

import numpy as np

from seal_py.calling.header import sample_of
from seal_py.core.run import Run
from seal_py.formats.alignments.header import Header
from seal_py.genome.contigs import lengths_in
from seal_py.genome.copies import SexSurvey
from seal_py.genome.known_ids import id_ranges, share_ids
from seal_py.genome.primers import read_primers
from seal_py.genome.reference import Reference, compile_reference
from seal_py.genome.sex import Copies
from seal_py.genome.territory import RegionFiles, Territory, contigs_of
from seal_py.stages.steps import Step
from seal_py.stages.variant_output import reserve_variants
from seal_py.tools.call.consensus import check_consensus
from seal_py.tools.call.header import vcf_header
from seal_py.tools.call.options import CallOptions
from seal_py.tools.call.step import Called, CallStep, Shared


class CallPlan:
    """Making one refuses every bad input, so the fused run does that before it aligns."""

    def __init__(
        self,
        run: Run,
        header: Header,
        fasta: str,
        output: str,
        options: CallOptions,
        known_sites: Sequence[str] = (),
        source: str | None = None,
    ) -> None:
        """`known_sites` are those of a recalibration, whose compiled reference is then used here
        too. `source` names the reads in messages, and the sample if no read group does."""
        self._run, self._header, self._fasta, self._options = run, header, fasta, options
        self._source, self._output = source or output, output
        self._writer = reserve_variants(run, output)
        self._sample = sample_of(header, self._source)
        self._codes = compile_reference(fasta, known_sites)
        self._reference = Reference(self._codes)
        self._regions = RegionFiles.read(run, contigs_of(header, self._reference, fasta), options)
        if options.consensus_fasta:
            check_consensus(self._reference, fasta, output)
        self._ids = share_ids(run, options.dbsnp, self._codes)
        self._primers = np.empty((0, 3), np.int64)
        if options.primers:
            self._primers = read_primers(str(options.primers), lengths_in(header), run.note)

    def sex_survey(self) -> SexSurvey | None:
        """What measures the `copies` for `step`, if the ploidy can depend on them."""
        if self._options.sex_ploidy == "off" or self._options.ploidy == 1:
            return None
        return SexSurvey.plan(self._run, self._header, self._fasta, self._regions.targets)

    def step(self, is_amplicon: bool = False, copies: Copies | None = None) -> Step[Called]:
        """All that is called. The pipeline's plan adds the mitochondrion to it."""
        return self.germline_step(is_amplicon, copies)

    def germline_step(self, is_amplicon: bool, copies: Copies | None) -> CallStep:
        run, options = self._run, self._options
        reference, fasta = self._reference, self._fasta
        territory = Territory.plan(run, self._regions, reference, fasta, options, copies)
        header = vcf_header(self._sample, territory, options, is_amplicon)
        shared = Shared(territory, header, id_ranges(self._ids, territory.names), self._primers)
        return CallStep(
            options,
            self._source,
            self._sample,
            self._fasta,
            self._output,
            self._writer,
            codes=run.share(self._codes),
            ids=self._ids,
            shared=run.share_bytes("call-shared", pickle.dumps(shared)),
            is_amplicon=is_amplicon,
        )
