"""Where the page listens, what it offers, and what it lets a job use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from seal_py.core.errors import UsageError
from seal_py.core.storage import Location

# Bytes. Python and its libraries need this much before a job does anything.
LEAST_MEMORY = 256 << 20
# Not a flag, since every user of a machine can read its command lines.
TOKEN_VARIABLE = "SEAL_WEB_TOKEN"
LEAST_TOKEN_LENGTH = 16


@dataclass(frozen=True)
class Limits:
    seconds: float = 3600
    test_seconds: float = 10
    memory: int = 4 << 30
    """Bytes for all of a job's processes on this machine."""
    output: int = 20 << 30
    """Bytes that a job may write, its work files included."""
    upload: int = 256 << 20

    def __post_init__(self) -> None:
        if not all(
            each > 0 for each in (self.seconds, self.test_seconds, self.output, self.upload)
        ):
            raise UsageError("Every limit must be more than zero.")
        if self.memory < LEAST_MEMORY:
            raise UsageError(f"--memory-limit must be {LEAST_MEMORY >> 20}M or more.")

    def too_much_memory(self) -> str:
        return f"Stopped: it used more memory than the limit of {describe_size(self.memory)}."

    def too_much_output(self) -> str:
        return f"Stopped: it wrote more than the limit of {describe_size(self.output)}."


@dataclass(frozen=True)
class WebOptions:
    folder: Location = "seal-web"
    """Keeps the jobs, with their inputs and outputs."""
    host: str = "127.0.0.1"
    port: int = 8765
    """0 takes any free port."""
    allowed_hosts: Sequence[str] = ()
    """Names that a browser may call this server by, beside `host` and the loopback's."""
    data: Sequence[str] = ()
    """Folders whose entries are offered as data sets."""
    reference: str | None = None
    """The FASTA for CRAM inputs."""
    runs: Location = "."
    """The folder whose pipeline runs are listed."""
    limits: Limits = field(default_factory=Limits)
    base_url: str = "/"
    """The path under which a proxy shows the page."""
    socket: str | None = None
    """A Unix socket to listen on, in place of `host` and `port`."""
    token: str | None = field(default=None, repr=False)
    """The login's token. By default, a new one is made at each start."""

    def __post_init__(self) -> None:
        if re.search(r"//|[?#\\\s]", self.base_url):
            raise UsageError(f"--base-url must be a path, such as /seal, not {self.base_url}.")
        if self.token is not None and not re.fullmatch(
            rf"[!-~]{{{LEAST_TOKEN_LENGTH},}}", self.token
        ):
            raise UsageError(
                f"{TOKEN_VARIABLE} must have at least {LEAST_TOKEN_LENGTH} characters, "
                "in ASCII and without spaces."
            )

    @property
    def prefix(self) -> str:
        """`base_url` with a slash before it and none after, or nothing."""
        return f"/{self.base_url.strip('/')}".rstrip("/")


def describe_size(size: float) -> str:
    for unit in ("bytes", "KB", "MB", "GB"):
        if size < 1024:
            return f"{round(size, 1):g} {unit}"
        size /= 1024
    return f"{round(size, 1):g} TB"
