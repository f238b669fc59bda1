"""`python pausing.py LABEL COUNT ARGUMENT...` is `seal ARGUMENT...`, with one pause.

Once COUNT tasks whose label matches LABEL have ended, and before the last of them is committed, it
prints a line and waits for one. The workers run on meanwhile.
"""

import re
import sys
import time
from contextlib import closing

from seal_py.cli.main import main
from seal_py.cluster import futures
from seal_py.cluster.executor import ClusterExecutor
from seal_py.core.destinations import Destination

WORKERS = 4


def pause_in(pattern, count):
    run, ended = ClusterExecutor.run, []

    def run_and_pause(executor, work):
        labels = {}
        while not ended and executor.slots < WORKERS:
            time.sleep(0.1)  # For the last round's victim.

        def labelled(each):
            labels[each.index] = each.label
            return each

        with closing(run(executor, map(labelled, work))) as results:
            for index, result in results:
                if re.search(pattern, labels[index]):
                    ended.append(index)
                    if len(ended) == count:
                        print("paused", flush=True)
                        sys.stdin.readline()
                yield index, result

    ClusterExecutor.run = run_and_pause


if __name__ == "__main__":
    Destination.stretch_bytes = 200_000  # So that a small output takes several tasks to write.
    futures.LEAST_BACKLOG, futures.BACKLOG_PER_SLOT = 0, 2  # And has tasks to come after a fault.
    pause_in(sys.argv.pop(1), int(sys.argv.pop(1)))
    main()
