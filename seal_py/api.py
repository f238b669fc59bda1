"""Every command as a typed function. `docs/commands.md` says which is which.

Paths may be `str` or `Path`. A failure raises `SealError`, and bad input its subclass `InputError`.
"""

from seal_py.bench.options import BenchOptions
from seal_py.bench.runner import bench
from seal_py.cluster.launch import cluster_view, run_worker, start_cluster, stop_cluster
from seal_py.core.errors import InputError, SealError, UsageError
from seal_py.core.options import JobOptions
from seal_py.core.progress import Progress
from seal_py.pipeline.call import call
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.reference import build_reference
from seal_py.pipeline.seqal import seqal
from seal_py.pipeline.somatic import somatic
from seal_py.script.options import ScriptOptions, StreamOptions
from seal_py.script.python_job import run_script
from seal_py.script.stream_job import run_stream
from seal_py.tools.call.options import CallOptions
from seal_py.tools.compare.job import compare
from seal_py.tools.demux.check import check_sample_sheet
from seal_py.tools.demux.job import demux
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.genotype.job import genotype
from seal_py.tools.genotype.options import GenotypeOptions
from seal_py.tools.markdup.job import markdup
from seal_py.tools.markdup.options import MarkdupOptions
from seal_py.tools.qc.job import qc
from seal_py.tools.readsort.job import readsort
from seal_py.tools.recab.job import recab_apply, recab_table
from seal_py.tools.recab.options import ApplyOptions, CountOptions
from seal_py.tools.seqal import AlignerOptions, build_index
from seal_py.tools.somatic.options import SomaticOptions
from seal_py.web.options import WebOptions
from seal_py.web.server import serve
from seal_py.workflow.cleaning import clean
from seal_py.workflow.delivery import deliver
from seal_py.workflow.demo import demo
from seal_py.workflow.estimate.run import estimate_workflow
from seal_py.workflow.launch import copy_workflow, run_workflow

__all__ = [
    "AlignerOptions",
    "ApplyOptions",
    "BenchOptions",
    "CallOptions",
    "CountOptions",
    "DemuxOptions",
    "GenotypeOptions",
    "InputError",
    "JobOptions",
    "MarkdupOptions",
    "Progress",
    "ScriptOptions",
    "SealError",
    "SeqalOptions",
    "SomaticOptions",
    "StreamOptions",
    "UsageError",
    "WebOptions",
    "bench",
    "build_index",
    "build_reference",
    "call",
    "check_sample_sheet",
    "clean",
    "cluster_view",
    "compare",
    "copy_workflow",
    "deliver",
    "demo",
    "demux",
    "estimate_workflow",
    "genotype",
    "markdup",
    "qc",
    "readsort",
    "recab_apply",
    "recab_table",
    "run_script",
    "run_stream",
    "run_worker",
    "run_workflow",
    "seqal",
    "serve",
    "somatic",
    "start_cluster",
    "stop_cluster",
]
