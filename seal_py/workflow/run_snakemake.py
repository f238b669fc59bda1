"""Snakemake's own command, in a process that starts sooner."""

import sys

from seal_py.start_up import trim_start_up

if __name__ == "__main__":
    trim_start_up()
    from snakemake.cli import main

    # These are Seal's own rules, whose `version` says all. Their text changes between releases.
    main(["--rerun-triggers", "mtime", "params", *sys.argv[1:]])
