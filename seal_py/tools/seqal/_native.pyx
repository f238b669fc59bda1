# distutils: sources = seal_py/tools/seqal/native/*.c
"""Binds the C in native/, which runs without the GIL. native/search.h is the place to start."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free

from seal_py.core.buffers cimport address

import numpy as np

from seal_py.core.batch import Column

cdef extern from "tools/seqal/native/aligner.h" nogil:
    enum:
        GENOME_MARGIN, GENOME_BLOCK_BITS, BASES_PER_WORD, PLACE_BITS, PLACE_SIZE, MAX_INSERT

    ctypedef struct kernel_set:
        const char *name
    const kernel_set plain_kernels
    const kernel_set *fastest_kernels()

    ctypedef struct stretch:
        pass
    ctypedef struct stretches:
        const stretch *items
        const int64_t *first_in_block
    ctypedef struct genome:
        const uint64_t *packed
        stretches contigs, ambiguous
        const char *names
        const int64_t *name_offsets
    int64_t pack_contig(const uint8_t *letters, int64_t length, uint64_t *packed)
    void list_ambiguous_runs(const uint8_t *letters, int64_t length, int64_t start, stretch *runs)

    ctypedef struct slot:
        pass
    ctypedef struct shard:
        pass
    ctypedef struct seed_filter:
        uint64_t *bits
    ctypedef struct seed_table:
        const uint8_t *file
        const shard *shards
        int64_t shard_count
        seed_filter filter
    ctypedef struct entry_list:
        uint64_t *items
        int64_t count
    bint collect_seeds(const genome *genome, int64_t contig_count, int64_t shard_count, int first,
                       int count, entry_list *lists)
    bint fill_seed_filter(const genome *genome, int64_t contig_count, seed_filter *filter)
    int64_t sort_shard(entry_list *entries)
    int64_t slot_count(int64_t homes)
    int64_t fill_shard(const entry_list *entries, int64_t homes, slot *slots, uint8_t *lists)

    ctypedef struct evidence:
        pass
    ctypedef struct doubt_model:
        int no_seed, one_seed, two_seeds, rarity, weak_seeds, most_misfit, shortness, unseen_lead
        int present, absent_lead, crowding, clipped, cut_short, unpaired, divergence
    const doubt_model FITTED_MODEL
    int mapq_from(const doubt_model *model, const evidence *evidence)

    ctypedef struct read_fields:
        pass
    ctypedef struct insert_sizes:
        int median, spread_below, spread_above, low, high, divergence
        bint diverged
    ctypedef struct aligner_options:
        bint soft_clip_supplementary, split_as_secondary
    ctypedef struct read_batch:
        const uint8_t *text
        const read_fields *fields
        const uint8_t *tags
        const int64_t *tag_offsets
    ctypedef struct alignment_task:
        const genome *genome
        const seed_table *table
        const kernel_set *kernels
        read_batch reads[2]
        int read_count
        int64_t template_count
        insert_sizes inserts
        aligner_options options
        const char *read_group
        evidence *evidence
    ctypedef struct output:
        uint8_t *data
        int64_t *ends
        int64_t size, capacity, count, max_count
    int64_t align_templates(const alignment_task *task, int64_t first, output *out)

MARGIN_BASES = GENOME_MARGIN
BLOCK_BASES = 1 << GENOME_BLOCK_BITS
WORD_BASES = BASES_PER_WORD
MAX_GENOME_BASES = int(1) << PLACE_BITS - 1
MAX_INSERT_SIZE = MAX_INSERT
KERNELS = fastest_kernels().name.decode()
EVIDENCE_INTS = sizeof(evidence) // sizeof(int)
MAPQ_MODEL = FITTED_MODEL


def mapqs(doubt_model model, const int[:, ::1] rows):
    return np.array([mapq_from(&model, <evidence *>&rows[i, 0]) for i in range(len(rows))])


def pack(const uint8_t[::1] letters, int64_t start):
    cdef int64_t length = len(letters), run_count
    packed = np.empty((length + BASES_PER_WORD - 1) // BASES_PER_WORD, np.uint64)
    cdef void *target = address(packed)
    with nogil:
        run_count = pack_contig(&letters[0], length, <uint64_t *>target)
    runs = np.empty((run_count, 3), np.int64)
    if run_count:
        target = address(runs)
        with nogil:
            list_ambiguous_runs(&letters[0], length, start, <stretch *>target)
    return packed, runs


cdef class Genome:
    cdef genome view
    cdef int64_t contig_count
    cdef object file

    def __init__(self, const uint8_t[::1] file, sections, int64_t contig_count):
        self.file, self.contig_count = file, contig_count
        self.view.packed = <uint64_t *>&file[<int64_t>sections.packed]
        self.view.contigs.items = <stretch *>&file[<int64_t>sections.contigs]
        self.view.contigs.first_in_block = <int64_t *>&file[<int64_t>sections.contig_blocks]
        self.view.ambiguous.items = <stretch *>&file[<int64_t>sections.runs]
        self.view.ambiguous.first_in_block = <int64_t *>&file[<int64_t>sections.run_blocks]
        self.view.names = <char *>&file[<int64_t>sections.names]
        self.view.name_offsets = <int64_t *>&file[<int64_t>sections.name_offsets]

    def shards(self, int first, int count, int shard_count):
        cdef entry_list *lists = <entry_list *>calloc(count, sizeof(entry_list))
        cdef bint collected
        cdef int i
        if not lists:
            raise MemoryError
        try:
            with nogil:
                collected = collect_seeds(
                    &self.view, self.contig_count, shard_count, first, count, lists
                )
            if not collected:
                raise MemoryError
            for i in range(count):
                yield build_shard(lists + i)
        finally:
            for i in range(count):
                free(lists[i].items)
            free(lists)


cdef build_shard(entry_list *entries):
    cdef int64_t homes, used = -1
    cdef void *slots_at
    lists = np.zeros(entries.count * PLACE_SIZE + sizeof(uint64_t), np.uint8)
    cdef void *lists_at = address(lists)
    with nogil:
        homes = sort_shard(entries)
    if homes < 0:
        raise MemoryError
    while True:
        slots = np.empty(slot_count(homes), np.uint64)
        slots_at = address(slots)
        with nogil:
            used = fill_shard(entries, homes, <slot *>slots_at, <uint8_t *>lists_at)
        if used >= 0:
            return homes, slots, lists[:used]
        homes += homes // 8


cdef class Aligner:
    cdef Genome genome
    cdef seed_table table

    def __init__(self, Genome genome, int64_t shards_offset, int64_t shard_count):
        cdef const uint8_t[::1] file = genome.file
        self.genome = genome
        self.table.file, self.table.shard_count = &file[0], shard_count
        self.table.shards = <shard *>&file[shards_offset]
        if not fill_seed_filter(&genome.view, genome.contig_count, &self.table.filter):
            raise MemoryError

    def __dealloc__(self):
        free(self.table.filter.bits)

    def align(
        self, mates, inserts, bytes read_group, options, int64_t expected_bytes, bint plain, rows
    ):
        cdef alignment_task task
        task.genome, task.table = &self.genome.view, &self.table
        task.kernels = &plain_kernels if plain else fastest_kernels()
        task.read_count, task.template_count = len(mates), len(mates[0])
        task.inserts = vars(inserts)
        task.options = vars(options)
        task.read_group = read_group
        task.evidence = NULL if rows is None else <evidence *>address(rows)
        for mate, reads in enumerate(mates):
            task.reads[mate].text = <uint8_t *>address(reads.text)
            task.reads[mate].fields = <read_fields *>address(reads.fields)
            task.reads[mate].tag_offsets = NULL
            if reads.tags is not None:
                task.reads[mate].tags = <uint8_t *>address(reads.tags.data)
                task.reads[mate].tag_offsets = <int64_t *>address(reads.tags.offsets)

        # One round is enough unless many reads are split.
        cdef output out = output(NULL, NULL, 0, expected_bytes, 0, 0)
        cdef int64_t done = 0
        out.max_count = task.template_count * task.read_count * 9 // 8 + 64
        data, offsets = np.empty(out.capacity, np.uint8), np.zeros(out.max_count + 1, np.int64)
        while True:
            out.data, out.ends = <uint8_t *>address(data), <int64_t *>address(offsets) + 1
            with nogil:
                done = align_templates(&task, done, &out)
            if done < 0:
                raise MemoryError
            if done == task.template_count:
                return Column(data[:out.size], offsets[:out.count + 1])
            out.capacity, out.max_count = 2 * out.capacity, 2 * out.max_count
            data, offsets = np.resize(data, out.capacity), np.resize(offsets, out.max_count + 1)
