"""The pages that show pipeline runs. They only read."""

from pathlib import Path

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue as Page

from seal_py.web.site import site
from seal_py.web.wording import showable
from seal_py.workflow.status import RunStatus, list_runs

pages = Blueprint("runs", __name__)

# Others may be able to write to a run's folder, so its report gets no share in this page's login.
REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'"
)


def pipeline_runs() -> dict[str, RunStatus]:
    """By the names that the pages know them by."""
    root = Path(site().options.runs).resolve()
    return {showable(str(run.folder.relative_to(root.parent))): run for run in list_runs(root)}


@pages.get("/run")
def status() -> Page:
    return render_template("run.html", name=request.args.get("folder"), run=_run())


@pages.get("/run/report")
def report() -> Page:
    path = _run().report or abort(404, "This run has no report yet.")
    return path.read_bytes(), {"Content-Security-Policy": REPORT_POLICY}


def _run() -> RunStatus:
    return pipeline_runs().get(request.args.get("folder", "")) or abort(
        404, "There is no such run. Its folder may have been moved, renamed or deleted."
    )
