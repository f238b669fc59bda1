"""How much of a Python process's CPU time holds the GIL."""

import re
from collections.abc import Mapping

from seal_py.bench.measure import Cost
from seal_py.bench.session import Bench

# CPython signals one condition variable on taking the GIL, and another on dropping it. The first
# signal of a process is a take, and the other variable lies one variable and one mutex before.
METER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static int (*real_signal)(pthread_cond_t *);
static char *taken;
static double held;
static __thread double since;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int pthread_cond_signal(pthread_cond_t *condition) {
    if (!taken) {
        taken = (char *)condition;
        /* On x86-64, an older function has the same name. */
        real_signal = dlvsym(RTLD_NEXT, "pthread_cond_signal", "GLIBC_2.3.2");
        if (!real_signal) real_signal = dlsym(RTLD_NEXT, "pthread_cond_signal");
    }
    if ((char *)condition == taken - sizeof(pthread_cond_t) - sizeof(pthread_mutex_t))
        held += now() - since;
    int status = real_signal(condition);
    if ((char *)condition == taken) since = now();
    return status;
}

__attribute__((destructor)) static void report(void) {
    if (held) fprintf(stderr, "GIL held for %.6f s\n", held + now() - since);
}
"""
REPORT = r"GIL held for (\S+) s"


def meter_environment(bench: Bench) -> Mapping[str, str] | None:
    """Variables under which Python prints the time, or None without a C compiler."""
    if not bench.find("cc"):
        return None
    source, library = bench.work / "gil.c", bench.work / "gil.so"
    source.write_text(METER)
    bench.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library, "-ldl"])
    return {"LD_PRELOAD": str(library)}


def seconds_held(cost: Cost) -> float | None:
    found = re.search(REPORT + r"\s*$", cost.log)
    return float(found[1]) if found else None
