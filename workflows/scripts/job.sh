# Every job's shell starts here, with $PYTHON, $SCRATCH and $ON_NODE set.
set -euo pipefail

SPILLS=$SCRATCH

seal() { "$PYTHON" -P -m seal_py "$@" ${SPILLS:+"--work-dir=$SPILLS"}; }

# Send all output to the log $1. Its last line tells the report how the job ended.
logged() {
    exec >"$1" 2>&1
    trap 'finish $?' EXIT
    trap 'exit 143' INT TERM HUP # Bash waits for the running command before it takes a trap.
    if [[ $ON_NODE ]]; then
        mkdir -p "${SCRATCH:=$TMPDIR}"
        SPILLS=$(mktemp -d -p "$SCRATCH" seal-XXXXXXXX)
    fi
}

# A flowcell's spills are as large as all its FASTQ, which few nodes have room for. Beside the
# output they need no copy, and outlast a time limit. Call it before `logged`.
spill_beside_output() { [[ $SCRATCH ]] || ON_NODE=; }

# Snakemake has removed the old alignments $1, but doesn't know what lay beside them.
remove_side_files() { rm -f -- "$1".{bai,csi,crai} "${1%.*}".{duplicates.txt,recal.table}; }

# The next attempt may run on another node, so nothing is left on this one.
finish() {
    if [[ $ON_NODE && $SPILLS == "$SCRATCH"/seal-* ]]; then rm -rf "$SPILLS"; fi
    echo "Exit status $1"
}

# Read the index that the file $1 names, in order, or it would cross the network a page at a time.
warm() {
    if [[ $ON_NODE ]]; then cat "$(<"$1")" >/dev/null || true; fi
}

checksum() { (cd "${1%/*}" && md5sum -- "${1##*/}") >"$1.md5"; }
