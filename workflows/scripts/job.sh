# Every job's shell starts here, with $PYTHON, $SCRATCH and $ON_NODE set.
set -euo pipefail

SPILLS=$SCRATCH

seal() { "$PYTHON" -P -m seal_py "$@" ${SPILLS:+"--work-dir=$SPILLS"}; }

# Snakemake deletes a job's old outputs before it starts the job. This saves those of the job $1,
# which follow it. On a first run there are none, and Python need not start.
set_aside_outputs() {
    for file in "${@:2}"; do
        if [[ -e $file ]]; then
            SPILLS= seal rule set-aside -- "$1"
            return
        fi
    done
}

# Send all output to the log $1.
logged() {
    exec >"$1" 2>&1
    trap finish EXIT
    trap 'exit 143' INT TERM HUP # Bash waits for the running command before it takes a trap.
    if [[ $ON_NODE ]]; then
        mkdir -p "${SCRATCH:=$TMPDIR}"
        SPILLS=$(mktemp -d -p "$SCRATCH" seal-XXXXXXXX)
    fi
}

# A flowcell's spills are as large as all its FASTQ, which few nodes have room for. Beside the
# output they need no copy, and outlast a time limit. Call it before `logged`.
spill_beside_output() { [[ $SCRATCH ]] || ON_NODE=; }

# The next attempt may run on another node, so nothing is left on this one.
finish() {
    if [[ $ON_NODE && $SPILLS == "$SCRATCH"/seal-* ]]; then rm -rf "$SPILLS" || true; fi
}

# If the file $1 names an index, read that in order, or it would cross the network a page at a time.
warm() {
    if [[ $ON_NODE && $1 == .seal/index/* ]]; then cat "$(<"$1")" >/dev/null || true; fi
}
