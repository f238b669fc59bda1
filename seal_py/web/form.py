"""Reading the submitted form into a job's folder."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from flask import Request
from werkzeug.utils import secure_filename

from seal_py.core.errors import UsageError
from seal_py.core.secrets import masked
from seal_py.script.options import (
    SCRIPT_PROPERTIES,
    STREAM_PROPERTIES,
    UserJobOptions,
    from_properties,
    parse_settings,
)
from seal_py.web.boxes import has_code
from seal_py.web.datasets import Dataset
from seal_py.web.store import JobSpec

PASTED = "input/pasted.txt"
# Characters.
MAX_NAME = 200


def read_form(request: Request, folder: Path, datasets: Callable[[], Sequence[Dataset]]) -> JobSpec:
    """Saves a pasted or uploaded input in `folder`."""

    def text(name: str, default: str = "") -> str:
        return request.form.get(name, default).replace("\r\n", "\n")

    name = " ".join(text("name").split()) or "Unnamed job"
    if len(name) > MAX_NAME:
        raise UsageError(f"The name may have {MAX_NAME} characters at most.")
    if text("language", "python") not in ("python", "shell"):
        raise UsageError("The language must be python or shell.")
    if not (has_code if text("language") == "shell" else str.strip)(text("mapper")):
        raise UsageError("Write a mapper.")
    if not re.fullmatch(r"[0-9]{0,9}", reducers := text("num_reducers").strip()):
        raise UsageError("The number of reducers must be a whole number, or left empty.")
    options = UserJobOptions(
        num_reducers=int(reducers) if reducers else None,
        settings=parse_settings(filter(None, map(str.strip, text("settings").split("\n")))),
        input_format=text("input_format", "auto"),
    )
    properties = STREAM_PROPERTIES if text("language") == "shell" else SCRIPT_PROPERTIES
    from_properties(options.settings, properties)  # Refuse a bad one before the job is queued.
    source = text("source", "paste")
    (folder / "input").mkdir()
    if source == "paste":
        url, label = _save_pasted(text("text"), folder)
    elif source == "upload":
        url, label = _save_upload(request, folder)
    else:
        source, (url, label) = "dataset", _find_dataset(text("dataset"), datasets())
    return JobSpec(
        name=name,
        language=text("language", "python"),
        mapper=text("mapper"),
        reducer=text("reducer") if text("reducer").strip() else "",
        source=source,
        input=url,
        input_label=label,
        input_format=options.input_format,
        num_reducers=options.num_reducers,
        settings=dict(options.settings),
    )


def _save_pasted(text: str, folder: Path) -> tuple[str, str]:
    if not text:
        raise UsageError("Paste some input.")
    (folder / PASTED).write_bytes(text.encode())
    return PASTED, "Pasted text"


def _save_upload(request: Request, folder: Path) -> tuple[str, str]:
    upload = request.files.get("upload")
    if not upload or not upload.filename:
        raise UsageError("Choose a file to upload.")
    # The extension tells the format, so it must outlive a name that has nothing else safe in it.
    url = f"input/{secure_filename('upload-' + upload.filename)[-100:]}"
    upload.save(folder / url)
    return url, upload.filename[-MAX_NAME:]


def _find_dataset(key: str, datasets: Sequence[Dataset]) -> tuple[str, str]:
    for dataset in datasets:
        if dataset.key == key:
            return masked(dataset.url), dataset.label
    raise UsageError("Choose a data set from the list.")
