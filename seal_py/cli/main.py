"""The entry point: finds the command, and turns failures into messages and exit statuses."""

import io
import os
import signal
import sys
from importlib import import_module
from types import FrameType

import click

from seal_py import __version__
from seal_py.core.errors import SealError, UsageError, explain_os_error
from seal_py.core.secrets import masked
from seal_py.start_up import trim_start_up

# Each is the `command` of the module of its name, imported only when it is called.
COMMANDS = {
    "run": "Take a run folder or FASTQ files to finished BAMs and a report.",
    "demo": "Simulate a small flowcell, then run everything on it.",
    "demux": "Split an Illumina run into each sample's FASTQ files.",
    "reference": "Prepare a genome and its sites once, for a whole centre.",
    "index": "Index a reference for alignment.",
    "seqal": "Align, mark duplicates, sort and recalibrate, in one job.",
    "markdup": "Mark duplicates in any aligner's output.",
    "readsort": "Sort and merge alignments by coordinate or name.",
    "recab": "Recalibrate base qualities.",
    "call": "Call a sample's SNPs and indels from a sorted BAM.",
    "genotype": "Genotype a cohort or a family from its gVCFs.",
    "somatic": "Call a tumour's variants, or a mitochondrion's heteroplasmy.",
    "compare": "Show where two BAMs of the same reads differ.",
    "qc": "Measure mapping rates, insert sizes and coverage of a sorted BAM.",
    "report": "Write a run's report again.",
    "clean": "Free a run's FASTQ files, once its alignments hold their reads.",
    "script": "Run your own Python mapper and reducer.",
    "stream": "Run any two programs as mapper and reducer.",
    "web": "Write and watch jobs in a browser.",
    "workflow": "Copy out the Snakemake workflow, to adapt it.",
    "cluster": "Start, join, inspect and stop a cluster.",
    "store": "Use a cluster's replicated block store.",
    "bench": "Measure Seal beside the tools that it replaces.",
}
# What the workflow's own jobs call.
UNLISTED = ("rule",)


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (*COMMANDS, *UNLISTED):
            return None
        command: click.Command = import_module(f"seal_py.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=LazyCommands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="seal")
def seal() -> None:
    """Turn an Illumina run into analysis-ready BAMs and variants.

    \b
    Example:
      seal seqal -r ref.fa -1 R1.fastq.gz -2 R2.fastq.gz -o sample.bam
    """


class Stopped(KeyboardInterrupt):
    """A signal asked the command to end. It unwinds the job, which leaves it ready to resume.

    Libraries that catch everything else, as the web server's loop does, let this kind through.
    """


def _stop(number: int, _frame: FrameType | None) -> None:
    raise Stopped(number)


def _end_by_signal(number: int) -> None:
    """So that a shell or a scheduler sees why the command ended."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _invoke() -> None:
    # Not `seal.main()`, which would take a closed pipe for a failure.
    try:
        with seal.make_context("seal", sys.argv[1:]) as context:
            seal.invoke(context)
        sys.stdout.flush()
    except BrokenPipeError:
        _end_by_signal(signal.SIGPIPE)
    except OSError as error:
        raise explain_os_error(error) from error
    except MemoryError as error:
        raise SealError("Out of memory. Give a smaller --memory or fewer --threads.") from error


def main() -> None:
    trim_start_up()
    # Seal does no linear algebra, and numpy would start a spinning thread for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # It would also make a system call for each large array, with the GIL held.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    try:
        _invoke()
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except click.ClickException as error:
        error.show(shown := io.StringIO())
        click.echo(masked(shown.getvalue()), err=True, nl=False)
        sys.exit(error.exit_code)
    except SealError as error:
        if os.environ.get("SEAL_DEBUG"):
            raise
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except Stopped as stopped:
        click.echo("Stopped. Run the same command again to carry on.", err=True)
        _end_by_signal(stopped.args[0])
