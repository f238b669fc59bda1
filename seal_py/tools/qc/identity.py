"""Whose sample it is: what goes in the job's record, and the fingerprint, which does not."""

from typing import Any

import numpy as np

from seal_py.formats.alignments.header import decode
from seal_py.tools.qc.collect import Counts
from seal_py.tools.qc.contamination import estimate_contamination
from seal_py.tools.qc.fingerprint import Fingerprint, site_names
from seal_py.tools.qc.relations import compare_fingerprints


def check_identity(counts: Counts) -> tuple[dict[str, Any], Fingerprint]:
    layout = counts.layout
    sites, alleles = layout.sites[:-1], counts.alleles.sum(1, np.int64)
    names = site_names(sites["place"], layout.contigs)
    fingerprint = Fingerprint.of(names, alleles[:, :2])
    lanes = [decode(each) for each in layout.read_groups] if len(sites) else []
    by_lane = [Fingerprint.of(names, counts.alleles[:, n, :2]) for n in range(len(lanes))]
    pairs = compare_fingerprints(by_lane).pairs() if len(lanes) > 1 else ()
    figures = {
        "sites": len(sites),
        "sites_with_reads": len(fingerprint.sites),
        "contamination": estimate_contamination(alleles, sites["frequency"], sites["place"]),
        "sex": counts.copies.sex,
        "x_copies": counts.copies.x,
        "y_copies": counts.copies.y,
        "lanes": [pair._asdict() | {"a": lanes[pair.a], "b": lanes[pair.b]} for pair in pairs],
    }
    return figures, fingerprint
