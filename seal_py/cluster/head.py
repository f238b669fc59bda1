"""The process behind `local:N` and `seal cluster start`: a scheduler, and its workers' nannies.

The one argument is a `ClusterLayout`, as JSON. It prints an empty line once all have joined, or
else why they haven't.
"""

import json
import os
import sys
import tempfile
from contextlib import suppress
from multiprocessing import forkserver

from seal_py.cluster.layout import ClusterLayout
from seal_py.start_up import trim_start_up


def main() -> None:
    trim_start_up()
    layout = ClusterLayout(**json.loads(sys.argv[1]))
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    tempfile.tempdir, method = layout.folder, "spawn"
    if layout.temporary:  # A job is waiting, so the workers' imports are done once, during ours.
        forkserver.set_forkserver_preload(["seal_py.cluster.servers", *layout.modules])
        with suppress(OSError):  # The folder's name may be too long for a socket.
            forkserver.ensure_running()
            method = "forkserver"
    from seal_py.cluster.servers import serve_cluster

    serve_cluster(layout, method, report)


if __name__ == "__main__":
    main()
