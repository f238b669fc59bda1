import subprocess
from collections import Counter
from pathlib import Path

import pytest

from seal_py.core.errors import SealError, UsageError
from seal_py.core.options import JobOptions
from seal_py.script.options import StreamOptions
from seal_py.script.stream_job import run_stream
from tests.script.jobs import CAT, Notes, output, parts, random_text, stream, write
from tests.support import seal

WORDS = """awk '{ for (i = 1; i <= NF; i++) print $i "\\t1" }'"""
SUM = """awk '$1 != w { if (NR > 1) print w "\\t" n; w = $1; n = 0 } { n += $2 }
    END { if (NR) print w "\\t" n }'"""
ADDRESSES = "11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.1.1\n11.9.2.2\n"


@pytest.mark.parametrize("combiner", [None, SUM])
def test_the_reducer_reads_sorted_lines_whatever_the_memory(combiner):
    text = random_text(12_000)
    record = stream(WORDS, text, None, JobOptions(2, 1 << 20), reducer=SUM, combiner=combiner)
    assert parts() == ["".join(f"{w}\t{n}\n" for w, n in sorted(Counter(text.split()).items()))]
    assert record["counters"]["map output lines"] == len(text.split())


def test_a_key_ends_at_the_first_tab_and_its_values_keep_their_order():
    stream("cat", "b\t2\tx\r\na b\na\t9\n\nb\t1\na\0\t5", reducer="cat")
    assert output() == "\t\na\t9\na\0\t5\na b\t\nb\t2\tx\nb\t1\n"


def test_without_a_reducer_the_lines_keep_the_inputs_order():
    text = random_text(12_000)
    stream("tr W w", text)
    assert output() == text.lower()


def test_fields_choose_the_reducer_and_the_order():
    fields = {"field_separator": ".", "key_fields": 3, "reducer": "cat"}
    stream("cat", ADDRESSES, sort_by="-k2,2nr", **fields)
    assert output() == "11.14.2\t3\n11.12.1\t2\n11.12.1\t1\n11.11.4\t1\n11.9.2\t2\n"
    text = "".join(f"{a}.{b}.x\n" for b in range(5) for a in range(20))
    stream("cat", text, partition_by="-k1,1", num_reducers=3, **fields)
    firsts = [{line.split(".")[0] for line in part.splitlines()} for part in parts()]
    assert all(firsts)
    assert sum(map(len, firsts)) == 20


@pytest.mark.parametrize("keys", ["-k2,2n -k1,1r", "-k1,1 -k3nr", "-k2,3r", "-n -k 3,3", "-r"])
def test_sort_by_agrees_with_sort(keys):
    cells = ["", "a", "ab", "-1.5", "10", "9", "0", "2x"]
    text = "".join(f"{a}\t{b}\t{c}\n" for a in cells for b in cells for c in cells)
    stream("cat", text, key_fields=3, sort_by=keys, reducer="cut -f 1-3")
    command = ["sort", "-t", "\t", *keys.split(), "in.txt"]
    assert output() == subprocess.check_output(command, env={"LC_ALL": "C"}, text=True)


def test_the_command_takes_hadoops_properties():
    settings = {
        "stream.map.output.field.separator": ".",
        "stream.num.map.output.key.fields": 4,
        "mapreduce.partition.keycomparator.options": "-k2,2nr",
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    done = seal("stream", "--mapper=cat", "--reducer=cut -f1", *flags, "-", "-", input=ADDRESSES)
    assert done.stdout == "11.14.2.3\n11.12.1.1\n11.12.1.2\n11.11.4.1\n11.9.2.2\n"


def test_reporter_lines_become_counters_and_status():
    notes = Notes()
    report = r"printf 'reporter:counter:my,lines,%d\nreporter:status:fine\nhello' 3 >&2"
    record = stream(f"{report}; cat", options=JobOptions(progress=notes), reducer=report)
    assert record["counters"]["my.lines"] == 6
    assert notes.heard[:2] == ["Map task 0 printed:\nhello", "Map task 0: fine"]


@pytest.mark.parametrize(
    ("mapper", "reducer", "message"),
    [
        ("cat; echo why >&2; exit 3", "cat", r"mapper ended with exit status 3 on in.txt.*\nwhy"),
        ("cat", "cat; false", "reducer ended with exit status 1"),
        ("no-such-program | sort", "cat", "exit status 127.*no-such-program"),
        ("set -e; yes | head -n 1; echo more", "cat", "exit status 141"),
        ("cat |", "cat", "syntax error"),
        ("grep dog", "cat", "when no line matches"),
    ],
)
def test_a_non_zero_exit_fails_the_job(mapper, reducer, message):
    with pytest.raises(SealError, match=f"(?s){message}"):
        stream(mapper, reducer=reducer)
    assert not Path("out").exists()


def test_a_program_may_stop_reading_early_or_leave_a_child_behind():
    stream("seq 300000; sleep 600 &", reducer="sort -n | head -n 2 | cut -f 1")
    assert output() == "1\n2\n"


def test_programs_see_the_files_they_name_side_files_and_settings(monkeypatch):
    Path(write("bin/map.sh", '#!/bin/sh\necho "$(cat side/x) $my_name"')).chmod(0o755)
    write("work/side/x", "side")
    monkeypatch.chdir("work")
    mapper = "../bin/map.sh; echo $mapreduce_map_input_file"
    stream(mapper, files=["side"], settings={"my.name": "$(me)"})
    assert output() == "side $(me)\nin.txt\n"


def test_a_changed_program_is_never_resumed():
    job = StreamOptions(mapper="sh map.sh", reducer="grep new")
    write("in.txt", CAT)
    write("map.sh", "echo old")
    with pytest.raises(SealError):
        run_stream(["in.txt"], "out", job)
    write("map.sh", "echo new")
    run_stream(["in.txt"], "out", job)
    assert output() == "new\t\n"


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"sort_by": "-k2,2"}, "Add --key-fields 2"),
        ({"sort_by": "second"}, "does not name fields"),
        ({"partition_by": "-k1,1", "total_order": True}, "Give one"),
        ({"num_reducers": -1}, "from 0 to"),
        ({"combiner": "cat"}, "needs a reducer"),
    ],
)
def test_options_that_make_no_sense_are_refused(job, message):
    with pytest.raises(UsageError, match=message):
        stream("cat", **job)


@pytest.mark.parametrize(
    ("failure", "resumed"), [("exit 3", 0), ("sh -c 'kill -9 $$'", 1), ("cat > /dev/full", 1)]
)
def test_a_job_resumes_unless_its_command_was_at_fault(failure, resumed):
    ready = Path("ready").absolute()
    reducer = f"if [ -d {ready} ]; then cat; else {failure}; fi"
    inputs = [write("in.txt", "a\t1\n")]
    with pytest.raises(SealError, match="The reducer"):
        stream("cat", inputs=inputs, reducer=reducer)
    ready.mkdir()
    assert stream("cat", inputs=inputs, reducer=reducer)["stages"][0]["resumed_tasks"] == resumed
    assert output() == "a\t1\n"
