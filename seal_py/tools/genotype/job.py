"""Joint genotyping, as a job. Map turns each gVCF into tracks, the shuffle brings all samples'
tracks of a window together, and reduce calls the window's sites."""

import pickle
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.run import Run
from seal_py.core.shuffle import STORED, Shuffle
from seal_py.core.stage import Stage
from seal_py.core.storage import Location, Locations, absolute
from seal_py.core.task import MAIN, Tallies, add_tallies
from seal_py.formats.pedigree import read_pedigree
from seal_py.formats.variants.writer import Encoder, VariantWriter
from seal_py.genome.intervals import read_intervals
from seal_py.genome.known_ids import share_ids
from seal_py.genome.reference import Reference, compile_reference
from seal_py.genome.reference_folder import ReferenceFiles
from seal_py.stages.variant_output import reserve_variants, write_variants
from seal_py.tools.genotype.cohort import Cohort, trios_in
from seal_py.tools.genotype.figures import cohort_figures
from seal_py.tools.genotype.gvcfs import open_gvcfs
from seal_py.tools.genotype.listing import Given, given_gvcfs
from seal_py.tools.genotype.options import GenotypeOptions
from seal_py.tools.genotype.splits import GvcfSplit, rounds_of_splits, window_width
from seal_py.tools.genotype.tasks import CallSites, Genotyped, MakeTracks, back_by


@on_its_cluster
def genotype(
    gvcfs: Locations,
    output: Location,
    *,
    reference: Location,
    genotyping: GenotypeOptions | None = None,
    options: JobOptions | None = None,
) -> dict[str, Any]:
    """Genotype the samples of any number of gVCFs together, into one VCF or BCF.

    Returns the job's record, with the counts under "cohort". `OUTPUT.job.json` holds it too.
    """
    target, genome = absolute(output), ReferenceFiles.of(reference)
    fasta, how = genome.fasta, genome.fill(genotyping or GenotypeOptions())
    VariantWriter.for_name(target, None)
    given = given_gvcfs(gvcfs, absolute(how.gvcf_list) if how.gvcf_list else None)
    run = Run(
        "genotype",
        options or JobOptions(),
        inputs=[fasta, *how.files],
        many_inputs=[each.url for each in given],
        output=target,
        settings=(how, given),
        record=f"{target}.job.json",
    )
    return run.perform(partial(_plan, given, fasta, target, how))


def _plan(
    given: list[Given], fasta: str, output: str, how: GenotypeOptions, run: Run
) -> dict[str, Any]:
    writer = reserve_variants(run, output)
    pedigree = read_pedigree(str(how.pedigree)) if how.pedigree else {}
    compiled = compile_reference(fasta)
    reference, lengths = run.share(compiled), Reference(compiled).lengths
    targets = read_intervals(str(how.intervals), lengths, run.note) if how.intervals else None
    gvcfs = open_gvcfs(run, given, reference)
    trios = trios_in(pedigree, [each.sample for each in gvcfs], str(how.pedigree), run.note)
    ids = share_ids(run, how.dbsnp, compiled)
    cohort = Cohort.of(gvcfs, lengths, targets, trios, ids, how)

    width = window_width(run, len(gvcfs))
    mapper = MakeTracks(reference, width)
    reducer = CallSites(run.share_bytes("cohort", pickle.dumps(cohort)), ids, writer, width)
    parts, tallies = [], Tallies()
    for number, splits in enumerate(rounds_of_splits(run, gvcfs, reference, targets), 1):
        called = _round(run, number, splits, mapper, reducer)
        parts += [each.part for each in called.values if each.part]
        add_tallies(tallies, called.tallies)
        reducer = replace(reducer, deleted_until=max(each.deleted_until for each in called.values))
    write_variants(run, output, writer, Encoder(writer, cohort.header).start(), parts, lengths)
    return run.write_record({"cohort": cohort_figures(cohort, tallies)})


def _round(
    run: Run, number: int, splits: list[GvcfSplit], mapper: MakeTracks, reducer: CallSites
) -> Stage[Genotyped]:
    """Tracks are about as dense as gzip, so the shuffle does not compress them."""
    tracked = run.map(f"tracks-{number}", splits, mapper, {MAIN: Shuffle(spill_level=STORED)})
    blocks = np.concatenate([each.long_blocks for each in tracked.values])
    if len(blocks):
        content = blocks[np.argsort(blocks["start"], kind="stable")].tobytes()
        reducer = replace(reducer, long_blocks=run.share_bytes(f"blocks-{number}", content))
    reach = partial(back_by, max(each.longest for each in tracked.values), mapper.width)
    called = run.reduce_ranges(f"sites-{number}", tracked.shuffled[MAIN], reducer, reach=reach)
    run.free(f"tracks-{number}")
    tracked.shuffled.clear()  # The spills' indexes would add up over the rounds.
    return called
