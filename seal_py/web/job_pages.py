"""The pages on which jobs are written, tested, watched and read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue as Page
from werkzeug.utils import secure_filename

from seal_py.core import storage
from seal_py.core.secrets import masked
from seal_py.script.options import INPUT_FORMATS
from seal_py.web.form import read_form
from seal_py.web.output import Output
from seal_py.web.run_pages import pipeline_runs
from seal_py.web.site import site
from seal_py.web.starters import FIRST_JOB, FIRST_TEXT, STARTERS
from seal_py.web.store import Job, JobSpec
from seal_py.web.wording import showable

pages = Blueprint("jobs", __name__)


@pages.get("/")
def home() -> Page:
    return render_template("home.html", jobs=site().store.all(), runs=pipeline_runs())


@pages.get("/new")
def new() -> Page:
    return _form(FIRST_JOB, FIRST_TEXT)


@pages.get("/jobs/<job_id>/edit")
def edit(job_id: str) -> Page:
    job = _job(job_id)
    spec = job.spec
    if spec.source == "paste":
        return _form(spec, Path(job.input).read_text("utf-8"))
    return _form(replace(spec, source="dataset", input=showable(job.input)), "")


@pages.post("/test")
def test() -> Page:
    with _submitted() as job:
        return render_template("test.html", result=site().supervisor.test(job))


@pages.post("/jobs")
def submit() -> Page:
    with _submitted() as job:
        site().supervisor.submit(job)
    return _show(job.id)


@pages.get("/jobs/<job_id>")
def status(job_id: str) -> Page:
    job = _job(job_id)
    output = Output(job.output) if job.state == "done" else None
    page = min(max(request.args.get("page", 1, int), 1), output.pages if output else 1)
    return render_template(
        "job.html",
        job=job,
        progress=job.progress(),
        lender=job.lender and site().store.get(job.lender.name),
        output=output,
        page=page,
        borrowers=[] if job.is_active else site().store.borrowers(job.folder),
    )


@pages.get("/jobs/<job_id>/download")
def download(job_id: str) -> Page:
    job = _job(job_id)
    if job.state != "done":
        abort(404, "This job has no output.")
    output = Output(job.output)
    response = Response(output.chunks(), mimetype="text/plain")
    response.content_length = output.size
    name = f"{secure_filename(job.spec.name) or job.id}.txt"
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


@pages.post("/jobs/<job_id>/cancel")
def cancel(job_id: str) -> Page:
    site().supervisor.cancel(_job(job_id).id)
    return _show(job_id)


@pages.post("/jobs/<job_id>/resume")
def resume(job_id: str) -> Page:
    if (job := _job(job_id)).state != "done":
        site().supervisor.submit(job)
    return _show(job_id)


@pages.post("/jobs/<job_id>/delete")
def delete(job_id: str) -> Page:
    job = _job(job_id)
    if job.is_active:
        abort(409, "This job has not ended. Wait for it, or cancel it.")
    site().store.delete(job)
    return redirect(url_for(".home"), 303)


def _job(job_id: str) -> Job:
    return site().store.get(job_id) or abort(404, "There is no such job. It may have been deleted.")


def _show(job_id: str) -> Page:
    return redirect(url_for(".status", job_id=job_id), 303)


def _form(spec: JobSpec, text: str) -> Page:
    return render_template(
        "form.html",
        spec=spec,
        text=text,
        datasets=site().datasets(),
        formats=INPUT_FORMATS,
        starters=STARTERS,
        limits=site().options.limits,
    )


@contextmanager
def _submitted() -> Iterator[Job]:
    """The form's job in a new folder, which stays only if the job is saved."""
    options, store = site().options, site().store
    folder = store.new_folder()
    try:
        spec = read_form(request, folder, site().datasets)
        reference = options.reference and masked(storage.absolute(options.reference))
        yield Job(folder, replace(spec, reference=reference))
    finally:
        store.clear_if_unsaved(folder)
