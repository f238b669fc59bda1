"""`seal call`."""

import click

from seal_py.cli.options import together

calling_flags = together(
    click.option("--ploidy", type=int, metavar="1|2", help="Copies of the genome. [default: 2]"),
    click.option(
        "--haploid-regions",
        metavar="BED",
        help="Where there is one copy, such as a male's X and Y.",
    ),
    click.option("--pcr-free", is_flag=True, help="The library was made without PCR."),
    click.option("--dbsnp", metavar="VCF", help="Give known variants their IDs from this file."),
)
