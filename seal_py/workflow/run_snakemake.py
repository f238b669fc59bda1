"""Snakemake's own command, in a process that starts sooner."""

from seal_py.start_up import trim_start_up

if __name__ == "__main__":
    trim_start_up()
    from snakemake.cli import main

    main()
