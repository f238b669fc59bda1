"""fgbio's consensus calling and filter, in plain Python and floating point, a base at a time."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

COMPLEMENT = str.maketrans("ACGT", "TGCA")
DAMAGE, PCR = 10**-4.5, 10**-4.0


class Source(NamedTuple):
    bases: str
    qualities: list
    cigar: str
    strand: int


class Strand(NamedTuple):
    bases: str
    qualities: tuple
    depths: tuple
    errors: tuple


def consensus_of(raw, duplex, least=1):
    """By MI and mate, the bases, qualities and tags that raw reads with MI should give."""
    templates, families = defaultdict(list), defaultdict(list)
    for read in raw:
        if not (read.is_secondary or read.is_supplementary):
            templates[read.query_name].append(read)
    for mates in templates.values():
        mates.sort(key=lambda read: read.is_read2)
        mapped = [read for read in mates if read.is_mapped]
        if "N" in mates[0].get_tag("RX"):
            continue
        if mapped and all(read.mapping_quality and not read.is_qcfail for read in mapped):
            name = mates[0].get_tag("MI")
            strand = int(duplex and name.endswith("/B"))
            families[name[:-2] if duplex else name].append(_sources(mates, strand))
    called = {}
    for name, family in families.items():
        ends = [
            [each[end ^ each[0].strand] for each in family if end ^ each[0].strand < len(each)]
            for end in range(max(map(len, family)))
        ]
        reads = [_call(_in_phase([r for r in end if r.bases]), duplex, least) for end in ends]
        if all(reads):
            called |= {(name, mate): read for mate, read in enumerate(reads)}
    return called


def as_called(read):
    """An aligned consensus read in the form that `consensus_of` gives, so as it was sequenced."""
    step, tags = -1 if read.is_reverse else 1, {}
    for name, value in read.get_tags():
        if name[0] in "abc" and name[1] in "DMEdecq":
            value = value if name[1].isupper() else value[::step]
            value = value.translate(COMPLEMENT) if name[1] == "c" and read.is_reverse else value
            tags[name] = list(value) if name[1] in "de" else value
    return read.get_forward_sequence(), list(read.get_forward_qualities()), tags


def _sources(mates, strand):
    bases = [list(read.query_sequence or "") for read in mates]
    qualities = [list(read.query_qualities or []) for read in mates]
    past = [0, 0]
    if len(mates) == 2 and all(m.is_mapped for m in mates) and len({m.tid for m in mates}) == 1:
        one, other = ({at: i for i, at in m.get_aligned_pairs(True)} for m in mates)
        for i, j in ((one[at], other[at]) for at in one.keys() & other.keys()):
            a, b, p, q = bases[0][i], bases[1][j], qualities[0][i], qualities[1][j]
            if "N" not in (a, b):
                bases[0][i] = bases[1][j] = a if p > q else b
                qualities[0][i] = qualities[1][j] = min(p + q, 93) if a == b else abs(p - q)
        if mates[0].is_reverse != mates[1].is_reverse:
            step = -1 if mates[0].is_reverse else 1
            past = _past_mates(*mates[::step])[::step]
    sources = []
    for read, letters, scores, cut in zip(mates, bases, qualities, past, strict=False):
        text = "".join(base if q >= 10 else "N" for base, q in zip(letters, scores, strict=True))
        cigar = "".join("MIDNM"[kind] * length for kind, length in read.cigartuples or [])
        if read.is_reverse:
            text, scores, cigar = text[::-1].translate(COMPLEMENT), scores[::-1], cigar[::-1]
        text = text[: max(len(text) - cut, 0)].rstrip("N")
        while len(cigar) - cigar.count("D") > len(text) or cigar.endswith("D"):
            cigar = cigar[:-1]
        sources.append(Source(text, scores, cigar, strand))
    return sources


def _past_mates(forward, reverse):
    def before(read, place):
        pairs = read.get_aligned_pairs()
        stop = next(n for n, (_, at) in enumerate(pairs) if at == place)
        return sum(i is not None for i, _ in pairs[:stop])

    def after(read, place):
        is_base = any(at == place for _, at in read.get_aligned_pairs(True))
        return read.query_length - before(read, place) - is_base

    first = max(forward.reference_start, reverse.reference_start)
    last = min(forward.reference_end, reverse.reference_end) - 1
    if forward.reference_start >= reverse.reference_end:
        return [0, 0]
    if first <= last:
        lengths = (
            after(forward, last) - after(reverse, last),
            before(reverse, first) - before(forward, first),
        )
    else:
        starts = [each.reference_start - each.query_alignment_start for each in (forward, reverse)]
        ends = [
            each.reference_end + each.query_length - each.query_alignment_end
            for each in (forward, reverse)
        ]
        lengths = ends[0] - ends[1], starts[0] - starts[1]
    return [max(length, 0) for length in lengths]


def _in_phase(reads):
    def runs(cigar):
        starts = [at for at in range(len(cigar)) if cigar[at - 1 : at] != cigar[at]]
        return [
            (b - a, "MID".index(cigar[a]))
            for a, b in zip(starts, [*starts[1:], len(cigar)], strict=False)
        ]

    groups = {each.cigar: [r for r in reads if each.cigar.startswith(r.cigar)] for each in reads}
    return groups[min(groups, key=lambda each: (-len(groups[each]), runs(each)))] if reads else []


def _either(a, b):
    return max(a, b) if min(a, b) <= max(a, b) * math.exp(-6) else a + b - a * b * 4 / 3


def _phred(error):
    return max(math.floor(-10 * math.log10(error) + 0.001), 2)


def _call_base(seen, is_lone, least):
    if is_lone:
        return (seen[0][0], _phred(_either(seen[0][1], PCR)), 1, 0) if seen else ("N", 2, 0, 0)
    errors = [(base, _either(error, PCR)) for base, error in seen]
    logs = {
        call: math.fsum(math.log(1 - e if base == call else e / 3) for base, e in errors)
        for call in "ACGT"
    }
    best, *others = sorted(logs, key=logs.get, reverse=True)
    odds = sum(math.exp(logs[other] - logs[best]) for other in others)
    call, quality = best, _phred(_either(odds / (1 + odds), DAMAGE))
    if logs[best] == logs[others[0]]:
        call, quality = "N", 2
    wrong = sum(base != call for base, _ in seen)
    return (*((call, quality) if len(seen) >= least else ("N", 0)), len(seen), wrong)


def _call_strand(reads, least):
    length = sorted(len(read.bases) for read in reads)[-least]
    columns = (
        [
            (read.bases[at], 10 ** (read.qualities[at] / -10))
            for read in reads
            if read.bases[at : at + 1] not in "N"
        ]
        for at in range(length)
    )
    bases, *rest = zip(*(_call_base(each, len(reads) == 1, least) for each in columns), strict=True)
    return Strand("".join(bases), *rest)


def _summary(group, depths, errors):
    rate = float(np.float32(sum(errors)) / np.float32(sum(depths) or 1))
    return {f"{group}D": max(depths), f"{group}M": min(depths), f"{group}E": rate}


def _call(reads, duplex, least):
    by_strand = [[read for read in reads if read.strand == each] for each in range(1 + duplex)]
    if min(map(len, by_strand)) < least:
        return None
    strands = [_call_strand(each, 1 if duplex else least) for each in by_strand]
    length = min(len(each.bases) for each in strands)
    strands = [Strand(*(field[:length] for field in each)) for each in strands]
    tags = {}
    for group, each in zip("ab" if duplex else "c", strands, strict=True):
        tags |= _summary(group, each.depths, each.errors)
        tags |= {f"{group}d": list(each.depths), f"{group}e": list(each.errors)}
        if duplex:
            tags[f"{group}c"] = each.bases
            tags[f"{group}q"] = "".join(chr(33 + quality) for quality in each.qualities)
    bases, qualities, errors = "", [], []
    for at in range(length):
        surer = max(strands, key=lambda each: each.qualities[at]).bases[at]
        seen = Counter(read.bases[at : at + 1] for read in reads)
        errors.append(sum(seen[base] for base in "ACGT" if base != surer) * (surer != "N"))
        is_sound = surer != "N" and all(
            each.bases[at] == surer and least <= each.depths[at] >= 10 * each.errors[at]
            for each in strands
        )
        bases += surer if is_sound else "N"
        qualities.append(sum(each.qualities[at] for each in strands) if is_sound else 2)
    if duplex:
        tags |= _summary("c", np.add(tags["ad"], tags["bd"]).tolist(), errors)
    if any(v < least if n[1] == "D" else n[1] == "E" and v > 0.025 for n, v in tags.items()):
        return None
    return (bases, qualities, tags) if bases.count("N") <= length / 5 else None
