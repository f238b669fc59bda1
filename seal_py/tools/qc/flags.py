"""SAM's flags, and what samtools flagstat counts by them."""

PAIRED, PROPER, UNMAPPED, MATE_UNMAPPED, READ_1, READ_2 = 0x1, 0x2, 0x4, 0x8, 0x40, 0x80
SECONDARY, QC_FAIL, DUPLICATE, SUPPLEMENTARY = 0x100, 0x200, 0x400, 0x800
EXTRA = SECONDARY | SUPPLEMENTARY

# Each count is of the records that have all of the first flags and none of the second.
FLAG_COUNTS = {
    "records": (0, 0),
    "secondary": (SECONDARY, 0),
    "supplementary": (SUPPLEMENTARY, SECONDARY),
    "mapped_records": (0, UNMAPPED),
    "duplicate_records": (DUPLICATE, 0),
    "reads": (0, EXTRA),
    "mapped": (0, EXTRA | UNMAPPED),
    "duplicates": (DUPLICATE, EXTRA),
    "mapped_duplicates": (DUPLICATE, EXTRA | UNMAPPED),
    "paired": (PAIRED, EXTRA),
    "first": (PAIRED | READ_1, EXTRA),
    "second": (PAIRED | READ_2, EXTRA),
    "properly_paired": (PAIRED | PROPER, EXTRA | UNMAPPED),
    "both_mapped": (PAIRED, EXTRA | UNMAPPED | MATE_UNMAPPED),
    "singletons": (PAIRED | MATE_UNMAPPED, EXTRA | UNMAPPED),
}
