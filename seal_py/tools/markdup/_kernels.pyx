# distutils: sources = seal_py/tools/markdup/*.c
"""The work on each record, without the GIL. markdup.h has the steps and the layouts."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from seal_py.core.buffers cimport address

import numpy as np

from seal_py.core.batch import Batch, Column
from seal_py.core.errors import InputError

cdef extern from "tools/markdup/markdup.h" nogil:
    ctypedef struct column:
        uint8_t *data
        int64_t *offsets
        int64_t count

    ctypedef struct batch:
        column keys, values

    ctypedef struct marking_rules:
        column read_group_ids
        const uint16_t *libraries
        const uint32_t *optical_distances
        char umi_tag[2]
        int umi_mismatches
        bint duplex_umi, whole_templates, ties_as_sorted

    ctypedef struct read_facts:
        uint64_t position

    ctypedef struct template_id
    ctypedef struct merit
    ctypedef struct spot
    ctypedef struct umi_tally
    enum:
        COUNT_KINDS, MOST_NAMESAKES, MI_TAG_BYTES, UMI_LETTERS
        ID_BYTES "sizeof(template_id)"
        KEY_BYTES "sizeof(signature_key)"
        VOTE_BYTES "sizeof(vote_key)"
        CLAIM_BYTES "sizeof(claim)"
        MERIT_BYTES "sizeof(merit)"
        SPOT_BYTES "sizeof(spot)"
        TALLY_BYTES "sizeof(umi_tally)"
        KIND_OFFSET "offsetof(signature_key, kind)"
        CLAIM_OFFSET "offsetof(vote_key, is_claim)"
        NAME_OFFSET "sizeof(bam_record)"

    ctypedef struct signed_reads:
        batch signatures, votes
        int64_t repeated_names

    ctypedef struct open_group:
        umi_tally *umis
        uint64_t *ranks
        int64_t umi_count
        uint64_t first_molecule
        uint32_t molecule_count

    ctypedef struct grouping:
        batch signatures
        uint64_t *positions
        uint32_t *labels
        int64_t label_count
        uint32_t *families
        int64_t family_count

    ctypedef struct open_set:
        const merit *best
        int64_t best_bytes
        spot *spots
        int64_t spot_count

    ctypedef struct verdicts:
        uint64_t *duplicates
        int64_t duplicate_count
        int64_t *sets
        int64_t set_count, lone_pairs
        int64_t *counts

    ctypedef struct position_table:
        const int64_t *starts
        int64_t splits
        const uint8_t *bytes

    int64_t describe_reads(const marking_rules *, column, uint64_t, template_id *, read_facts *,
                           int64_t *, int64_t *)
    void sign_in_order(const marking_rules *, const template_id *, const read_facts *, int64_t,
                       signed_reads *)
    int64_t sign_by_name(const marking_rules *, const template_id *, const read_facts *, int64_t,
                         bint, signed_reads *)
    int64_t sign_neighbours(const marking_rules *, template_id *, read_facts *, int64_t,
                            uint32_t *, int64_t, signed_reads *)
    void group_votes(const marking_rules *, open_group *, batch, grouping *)
    void close_group(open_group *, grouping *)
    void judge_signatures(const marking_rules *, open_set *, column, column, verdicts *)
    void close_set(const marking_rules *, open_set *, verdicts *)
    void set_flags(position_table, batch, void *)
    void tag_molecules(position_table, batch, bint, column *)

END_BYTES, GROUP_BYTES = KIND_OFFSET, CLAIM_OFFSET
MAX_NAMESAKES, MAX_UMI_LETTERS = MOST_NAMESAKES, UMI_LETTERS


class CrowdedName(Exception):
    """Its argument is the input position of a record whose name too many others have."""


def name_of(bytes record):
    return record[NAME_OFFSET:].partition(b"\0")[0].decode(errors="replace")


cdef column view_of(items) except *:
    return column(<uint8_t *>address(items.data), <int64_t *>address(items.offsets), len(items))


cdef batch view_of_batch(records) except *:
    return batch(view_of(records.keys), view_of(records.values))


cdef empty_column(column *view, int64_t items, int64_t size):
    """Room that C fills through `view`."""
    room = Column(np.empty(size, np.uint8), np.empty(items + 1, np.int64))
    view[0] = view_of(room)
    view.count = view.offsets[0] = 0
    return room


cdef empty_batch(batch *view, int64_t items, int64_t key_size, int64_t value_bytes):
    keys = empty_column(&view.keys, items, items * key_size)
    return Batch(keys, empty_column(&view.values, items, value_bytes))


cdef with_room(rows, int64_t used, int64_t more):
    """`rows`, or a longer copy of those that are used."""
    if len(rows) >= used + more:
        return rows
    longer = np.empty((2 * used + more, rows.shape[1]), np.uint8)
    longer[:used] = rows[:used]
    return longer


cdef class Signing:
    """Reads, and room for a signature or two votes for each."""

    cdef template_id *ids
    cdef read_facts *reads
    cdef int64_t count
    cdef signed_reads out
    cdef object signatures, votes

    def __init__(self, reads):
        self.ids = <template_id *>address(reads.keys.data)
        self.reads = <read_facts *>address(reads.values.data)
        self.count = count = len(reads)
        value_bytes = count * (MERIT_BYTES + sizeof(uint64_t))
        self.signatures = empty_batch(&self.out.signatures, count, KEY_BYTES, value_bytes)
        value_bytes += count * (CLAIM_BYTES + 1)
        self.votes = empty_batch(&self.out.votes, 2 * count, VOTE_BYTES, value_bytes)

    cdef made(self):
        signatures = self.signatures.first(self.out.signatures.keys.count)
        return signatures, self.votes.first(self.out.votes.keys.count)


cdef class Ruled:
    """Holds a `DuplicateRules` for C. `counts` adds up over all the calls."""

    cdef marking_rules rules
    cdef object arrays
    cdef readonly object counts

    def __init__(self, rules):
        groups = rules.numbered_read_groups()
        numbers = {library: number for number, library in enumerate(rules.libraries())}
        ids = Column.of(sorted(group.raw_id for group in rules.read_groups))
        libraries = np.array([numbers[group.library] for group in groups], np.uint16)
        distances = np.array([group.optical_distance for group in groups], np.uint32)
        self.arrays = ids, libraries, distances
        self.counts = np.zeros((len(numbers), COUNT_KINDS), np.int64)
        self.rules.read_group_ids = view_of(ids)
        self.rules.libraries = <uint16_t *>address(libraries)
        self.rules.optical_distances = <uint32_t *>address(distances)
        self.rules.umi_tag = (rules.umi_tag or "\0\0").encode()
        self.rules.umi_mismatches = rules.umi_mismatches
        self.rules.duplex_umi = rules.options.duplex_umi
        self.rules.whole_templates = rules.whole_templates
        self.rules.ties_as_sorted = rules.ties_as_sorted


cdef class Signer(Ruled):
    """Each way of signing gives a batch of signatures and one of votes."""

    cdef readonly int64_t repeated_names

    def describe(self, records, uint64_t first_position):
        """Each read's facts, keyed by its name; and each read group's first row, or -1."""
        ids = np.empty((len(records), ID_BYTES), np.uint8)
        reads = np.empty((len(records), sizeof(read_facts)), np.uint8)
        first_rows = np.full(self.rules.read_group_ids.count + 1, -1, np.int64)
        cdef column source = view_of(records)
        cdef void *id_room = address(ids)
        cdef void *read_room = address(reads)
        cdef int64_t *counts = <int64_t *>address(self.counts)
        cdef int64_t *rows = <int64_t *>address(first_rows)
        cdef int64_t count
        with nogil:
            count = describe_reads(&self.rules, source, first_position, <template_id *>id_room,
                                   <read_facts *>read_room, counts, rows)
        if count < 0:
            raise InputError(
                f"The UMI of read {name_of(records[-1 - count])} is not two parts joined by a "
                "dash, as in ACGT-TTGA. Leave out --duplex-umi, unless each read has a UMI."
            )
        return Batch(Column.of_rows(ids[:count]), Column.of_rows(reads[:count])), first_rows

    def sign_in_order(self, reads):
        """For whole templates that each lie together."""
        cdef Signing s = Signing(reads)
        with nogil:
            sign_in_order(&self.rules, s.ids, s.reads, s.count, &s.out)
        return s.made()

    def sign_by_name(self, reads, bint last):
        """For reads that lie together by name. Also gives those that are left for later."""
        cdef Signing s = Signing(reads)
        cdef int64_t used
        with nogil:
            used = sign_by_name(&self.rules, s.ids, s.reads, s.count, last, &s.out)
        if used < 0:
            raise CrowdedName(s.reads[-1 - used].position)
        self.repeated_names += s.out.repeated_names
        return s.made(), reads.slice(used, s.count)

    def sign_neighbours(self, reads):
        """For sorted reads, which it uses up. Also gives those whose mates may be elsewhere."""
        cdef Signing s = Signing(reads)
        cdef int64_t left, slots = 2 << len(reads).bit_length()
        cdef uint32_t[::1] room = np.zeros(slots + s.count, np.uint32)
        with nogil:
            left = sign_neighbours(&self.rules, s.ids, s.reads, s.count, &room[0], slots, &s.out)
        return s.made(), reads.first(left)


cdef class Grouper(Ruled):
    """Reads one range of sorted votes, a batch at a time."""

    cdef open_group open
    cdef object umis

    def __init__(self, rules, uint64_t first_molecule):
        super().__init__(rules)
        self.open.first_molecule = first_molecule
        self.umis = np.empty((0, TALLY_BYTES), np.uint8)

    @property
    def molecules(self):
        return self.open.molecule_count

    def group(self, votes, bint last):
        """Signatures; their records' positions and labels; and the families that have ended."""
        cdef int64_t count = len(votes), size = len(votes.values.data)
        self.umis = with_room(self.umis, self.open.umi_count, count)
        ranks = np.empty(self.open.umi_count + count, np.uint64)
        positions, labels = np.empty(size // 8, ">u8"), np.empty(size // 8, np.uint32)
        families = np.empty((len(ranks), 2), np.uint32)
        self.open.umis = <umi_tally *>address(self.umis)
        self.open.ranks = <uint64_t *>address(ranks)
        cdef batch source = view_of_batch(votes)
        cdef grouping out
        signatures = empty_batch(&out.signatures, 2 * count, KEY_BYTES, size)
        out.positions, out.labels = <uint64_t *>address(positions), <uint32_t *>address(labels)
        out.families = <uint32_t *>address(families)
        out.label_count = out.family_count = 0
        with nogil:
            group_votes(&self.rules, &self.open, source, &out)
            if last:
                close_group(&self.open, &out)
        return (
            signatures.first(out.signatures.keys.count),
            positions[:out.label_count].copy(),
            labels[:out.label_count],
            families[:out.family_count],
        )


cdef class Judge(Ruled):
    """Reads one range of sorted signatures, a batch at a time."""

    cdef open_set set
    cdef bytes best
    cdef object spots
    cdef readonly int64_t lone_pairs

    def __init__(self, rules):
        super().__init__(rules)
        self.spots = np.empty((0, SPOT_BYTES), np.uint8)

    def judge(self, signatures, bint last):
        """The duplicates' positions; and the size and optical copies of each set that ended."""
        self.spots = with_room(self.spots, self.set.spot_count, len(signatures))
        self.set.spots = <spot *>address(self.spots)
        duplicates = np.empty((len(signatures.values.data) + self.set.best_bytes) // 8, ">u8")
        sets = np.empty((len(signatures) + 1, 2), np.int64)
        cdef column keys = view_of(signatures.keys), values = view_of(signatures.values)
        cdef verdicts out = verdicts(<uint64_t *>address(duplicates), 0, <int64_t *>address(sets),
                                     0, 0, <int64_t *>address(self.counts))
        with nogil:
            judge_signatures(&self.rules, &self.set, keys, values, &out)
            if last:
                close_set(&self.rules, &self.set, &out)
        self.best = (<const char *>self.set.best)[:self.set.best_bytes]  # It outlives its batch.
        self.set.best = <const merit *><const char *>self.best
        self.lone_pairs += out.lone_pairs
        return duplicates[:out.duplicate_count].copy(), sets[:out.set_count]


cdef position_table view_of_table(table) except *:
    starts, content = table
    return position_table(<int64_t *>address(starts), len(starts) - 1, <uint8_t *>address(content))


def mark(records, duplicates):
    """Set or clear each record's flag, in place, and tell which were set."""
    marked = np.empty(len(records), np.bool_)
    cdef void *is_marked = address(marked)
    cdef batch view = view_of_batch(records)
    cdef position_table table = view_of_table(duplicates)
    with nogil:
        set_flags(table, view, is_marked)
    return marked


def with_molecules(records, molecules, bint duplex):
    """A copy of the records, with their MI tags."""
    cdef batch view = view_of_batch(records)
    cdef position_table table = view_of_table(molecules)
    cdef column out
    size = len(records.values.data) + len(records) * MI_TAG_BYTES
    tagged = empty_column(&out, len(records), size)
    with nogil:
        tag_molecules(table, view, duplex, &out)
    return tagged.slice(0, out.count)


def without(items, const uint8_t[::1] dropped):
    """A copy of a column, less the rows that are dropped."""
    kept = Column(np.empty_like(items.data), np.zeros_like(items.offsets))
    cdef column source = view_of(items), target = view_of(kept)
    cdef int64_t row, size, count = 0
    with nogil:
        for row in range(source.count):
            if not dropped[row]:
                size = source.offsets[row + 1] - source.offsets[row]
                memcpy(target.data + target.offsets[count], source.data + source.offsets[row], size)
                target.offsets[count + 1] = target.offsets[count] + size
                count += 1
    return kept.slice(0, count)
