import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from seal_py.core.destinations import LocalFile
from seal_py.core.errors import InputError, SealError, UsageError
from seal_py.core.options import JobOptions
from seal_py.script.python_job import run_script
from tests.script.jobs import (
    CAT,
    CAT_COUNTS,
    WORD_COUNT,
    Notes,
    has_ended,
    output,
    parts,
    random_text,
    script,
    wait_for,
    write,
)
from tests.support import SEAL, seal

LOWER = """
def mapper(_, line, writer):
    writer.emit("", line.lower())
"""
WORDS = """
def mapper(_, line, writer):
    for word in line.split():
        writer.emit(word, 1)
def reducer(word, counts, writer):
    writer.emit(word, sum(counts))
"""


def counts_of(text):
    return "".join(f"{word}\t{count}\n" for word, count in sorted(Counter(text.split()).items()))


@pytest.mark.parametrize("code", [WORDS, WORD_COUNT], ids=["plain", "combiner"])
@pytest.mark.parametrize("options", [JobOptions(1), JobOptions(3, memory=1 << 20)])
def test_output_is_the_same_whatever_the_threads_and_memory(code, options):
    text = random_text(12_000)
    counters = script(code, text, options=options)["counters"]
    assert output() == counts_of(text)
    assert counters["map input records"] == 12_000
    assert counters["map output records"] == len(text.split())
    assert counters["reduce input groups"] == len(set(text.split()))


def test_a_map_only_job_keeps_the_inputs_order():
    text = random_text(12_000)
    script(LOWER, text, kv_separator="")
    assert len(parts()) > 1
    assert output() == text.lower()


def test_no_reducers_skips_the_scripts_own_and_no_function_passes_pairs_on():
    script(WORDS, num_reducers=0)
    assert output() == "the\t1\ncat\t1\nin\t1\nthe\t1\nhat\t1\n"
    script(WORDS, num_reducers=1, reduce_fn="")
    assert output() == "cat\t1\nhat\t1\nin\t1\nthe\t1\nthe\t1\n"


def test_each_key_goes_to_one_of_the_reducers_asked_for():
    text = random_text(6000)
    script(WORDS, text, num_reducers=3)
    lines = [part.splitlines() for part in parts()]
    assert len(lines) == 3
    assert all(part and part == sorted(part) for part in lines)
    assert sorted(output().splitlines()) == counts_of(text).splitlines()


def test_total_order_runs_across_the_parts():
    text = random_text(6000)
    script(WORDS, text, options=JobOptions(2, memory=1 << 20), num_reducers=3, total_order=True)
    assert [bool(part) for part in parts()] == [True] * 3
    assert output() == counts_of(text)


def test_a_partitioner_and_a_sort_key_place_the_keys():
    code = """
        def mapper(_, line, writer):
            group, score = line.split()
            writer.emit((group, int(score)), line)
        def partitioner(key, count):
            return "ab".index(key[0]) % count
        def sort_key(key):
            return -key[1]
        def reducer(key, lines, writer):
            writer.emit(key[0], key[1])
    """
    script(code, "a 9\nb 2\na 10\nb 30\n", num_reducers=3)
    assert parts() == ["a\t10\na\t9\n", "b\t30\nb\t2\n", ""]
    with pytest.raises(SealError, match=r"partitioner failed on the key \('b', 2\)\nIt gave 1, "):
        script(code.replace("% count", ""), "b 2\n", num_reducers=1)


def test_a_keys_values_stream_in_input_order_and_need_not_all_be_read():
    code = """
        def mapper(_, line, writer):
            for number in range(40_000):
                writer.emit(line, (number, "x" * 1000))
        def reducer(key, values, writer):
            if key == "all":
                assert all(number == at for at, (number, _) in enumerate(values))
                status = open("/proc/self/status").read()
                writer.count("peak kB", int(status.split("VmHWM:")[1].split()[0]))
            else:
                writer.emit(key, next(values)[0])
    """
    counters = script(code, "a\nall\nz\n", options=JobOptions(1, memory=80 << 20))["counters"]
    assert output() == "a\t0\nz\t0\n"
    assert 0 < counters["peak kB"] < 30_000


def test_webmapreduce_lines_are_keys_and_values_and_all_is_text():
    code = """
        def mapper(key, value):
            Wmr.emit(key, value or 7)
        def reducer(key, values):
            Wmr.emit(key, "+".join(values))
    """
    script(code, "a\tx\ty\nno tab here\na\tz\n")
    assert output() == "a\tx\ty+z\nno tab here\t7\n"


def test_settings_side_files_and_neighbouring_modules_reach_the_script():
    write("lists/stop.txt", "the\n")
    write("shout.py", "def shout(word): return word.upper()")
    code = """
        from shout import shout
        STOP = open("words").read().split()
        def mapper(_, line, writer, conf):
            for word in line.split():
                if word not in STOP and len(word) >= conf.get_int("least"):
                    writer.emit(shout(word), conf["tag"])
    """
    script(code, settings={"least": "3", "tag": "t"}, files=["lists/stop.txt#words"])
    assert output() == "CAT\tt\nHAT\tt\n"
    with pytest.raises(InputError, match="--file"):
        script(code)


def test_counters_status_and_printing_reach_the_user():
    code = """
        def mapper(_, line, writer):
            print("saw", line)
            writer.count("letters", len(line))
            writer.status("nearly there")
    """
    notes = Notes()
    assert script(code, options=JobOptions(progress=notes))["counters"]["letters"] == 18
    assert notes.heard == [f"Map task 0 printed:\nsaw {CAT.strip()}", "Map task 0: nearly there"]
    assert output() == ""


def test_tasks_run_at_once_in_processes_that_hash_alike():
    code = f"""
        import os, time
        def mapper(_, line, writer):
            os.mkdir({str(Path.cwd())!r} + "/began-" + line)
            while not all(os.path.exists({str(Path.cwd())!r} + "/began-" + n) for n in "ab"):
                time.sleep(0.01)
            writer.emit(os.getpid(), hash("word"))
    """
    script(code, inputs=[write("a", "a\n"), write("b", "b\n")])
    (first, hashed), (second, hashed_too) = (part.split() for part in parts())
    assert first != second
    assert hashed == hashed_too


def test_an_error_shows_the_users_traceback_and_the_record():
    lines = ["1"] * 100_000
    lines[77_776] = "oops"
    with pytest.raises(SealError) as raised:
        script("def mapper(_, line, writer):\n    int(line)\n", "\n".join(lines))
    message = str(raised.value)
    assert "The mapper failed on in.txt, line 77,777: 'oops'" in message
    assert 'last):\n  File "job.py", line 2, in mapper\n    int(line)\nValueError' in message
    assert "seal_py" not in message
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def mapper(:", "job.py can't be run.*line 1.*SyntaxError"),
        ("x = 1", "no function called mapper"),
        ("def mapper(line): pass", r"must take \(key, value, writer\)"),
        ("def mapper(k, v, w): yield k, v", "calls writer.emit"),
        ("def mapper(k, v, w): exit()", "line 1: 'the cat in the hat'.*SystemExit"),
        ("import os\ndef mapper(k, v, w): os._exit(0)", "exit status 0 on in.txt.*not done"),
        ("import os\ndef mapper(k, v, w): os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("def mapper(k, v, w, conf): conf['x']", "Add -D x=VALUE"),
        (WORDS + "    1 / 0", "reducer failed on the key 'cat'.*ZeroDivisionError"),
        (WORDS + "    len(counts)", r"use list\(values\)"),
        (WORDS + "def combiner(k, v, w): 1 / 0", "combiner failed on the key 'the'"),
    ],
)
def test_a_faulty_script_is_explained(code, message):
    with pytest.raises(SealError, match=f"(?s){message}"):
        script(code)
    assert not Path("out").exists()


def test_a_failed_attempt_is_retried_and_counts_for_nothing():
    code = f"""
        import os
        def mapper(_, line, writer):
            writer.count("calls")
            writer.emit(line, 1)
            if not os.path.exists({str(Path("tried").absolute())!r}):
                os.mkdir({str(Path("tried").absolute())!r})
                raise OSError("a passing fault")
    """
    assert script(code, "a\n")["counters"]["calls"] == 1
    assert output() == "a\t1\n"


@pytest.mark.parametrize(
    ("failure", "changed", "resumed"),
    [
        ("os.kill(os.getpid(), 9)", None, 1),
        ("os.write(os.open('/dev/full', os.O_WRONLY), b'x')", None, 1),
        ("os.kill(os.getpid(), 9)", "job.py", 0),
        ("os.kill(os.getpid(), 9)", "helper.py", 0),
        ("1 / 0", None, 0),
        ("os._exit(3)", None, 0),
    ],
)
def test_a_job_resumes_unless_its_code_has_changed_or_was_at_fault(failure, changed, resumed):
    ready = Path("ready").absolute()
    write("helper.py", "")
    write("job.py", f"import os, helper{WORDS}    os.path.exists({str(ready)!r}) or {failure}\n")
    write("in.txt", CAT)
    with pytest.raises(SealError, match=r"reducer failed|on part 0"):
        run_script("job.py", ["in.txt"], "out")
    ready.touch()
    if changed:
        write(changed, Path(changed).read_text() + "\n")
    stages = {stage["name"]: stage for stage in run_script("job.py", ["in.txt"], "out")["stages"]}
    assert stages["map"]["resumed_tasks"] == resumed
    assert output() == CAT_COUNTS
    assert not Path("out.seal-work").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_endless_mapper_ends_with_the_command(number):
    mark = Path("pid").absolute()
    code = f"import os\ndef mapper(k, v, w):\n os.symlink(str(os.getpid()), {str(mark)!r})\n"
    write("job.py", code + " while True: pass")
    command = [*SEAL, "script", "job.py", write("in.txt", CAT), "out"]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(Path.cwd())}) as job:
        wait_for(mark.is_symlink)
        job.send_signal(number)
    wait_for(lambda: has_ended(int(mark.readlink().name)))


def test_an_output_replaces_only_an_earlier_jobs():
    script(WORDS, num_reducers=3)
    script(WORDS)
    assert sorted(os.listdir("out")) == [".seal-job.json", "_SUCCESS", "part-00000"]  # noqa: PTH208
    with pytest.raises(UsageError, match="would overwrite the input"):
        script(WORDS, inputs=["out"])
    write("out/notes.txt", "mine")
    with pytest.raises(UsageError, match="holds notes"):
        script(WORDS)
    with pytest.raises(UsageError, match="is a file"):
        run_script("job.py", ["in.txt"], "out/notes.txt")
    assert output() == CAT_COUNTS


def test_the_command_takes_pydoops_flags_and_pipes():
    write("job.py", "def m(k, v, w, conf): w.emit(conf['a.b'], v)\ndef reducer(k, v, w): 1 / 0")
    flags = ["-m", "m", "-D", "a.b=x=y", "-D", "mapreduce.job.reduces=0", "--kv-separator", r":\t"]
    done = seal("script", "job.py", "-", "-", *flags, input=CAT)
    assert done.stdout == f"x=y:\t{CAT}"
    assert "1  map input records" in done.stderr
    assert "NAME=VALUE" in seal("script", "job.py", "-", "out", "-D", "x", status=2).stderr


@pytest.mark.parametrize("cluster", [None, "local:1"])
def test_a_mended_lookup_file_reaches_every_record(cluster):
    table = Path(write("table", "a old\n")).absolute()
    code = f"def mapper(_, k, w): w.emit(k, dict(map(str.split, open({str(table)!r})))[k])"
    inputs = [write("1.txt", "a\n"), write("2.txt", "b\n")]
    with pytest.raises(SealError, match=r"(?s)^The mapper failed on 2.txt.*KeyError"):
        script(code, inputs=inputs, options=JobOptions(1, cluster=cluster))
    write(table, "a new\nb new\n")
    script(code, inputs=inputs, options=JobOptions(1, cluster=cluster))
    assert output() == "a\tnew\nb\tnew\n"


@pytest.mark.parametrize(
    ("statement", "module"),
    [
        ("import helper", "helper.py"),
        ("from tools import helper", "tools/helper.py"),
        ("import package", "package/helper.py"),
    ],
)
def test_a_syntax_error_in_a_neighbour_is_shown_with_its_line(statement, module):
    write("package/__init__.py", "from . import helper")
    write(module, "\ndef shout(word)\n    return word.upper()")
    with pytest.raises(InputError, match=f'(?s)"{module}", line 2.*SyntaxError'):
        script(statement + WORDS)


@pytest.mark.parametrize("names", [["part-00000"], ["part-00000", "part-00001", "_SUCCESS"]])
def test_parts_that_hadoop_wrote_are_left_alone(names):
    for name in names:
        write(f"out/{name}", "mine")
    with pytest.raises(UsageError, match="holds part-00000, which Seal has no record"):
        script(WORDS)
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == dict.fromkeys(
        names, "mine"
    )


def test_a_part_that_was_edited_since_is_left_alone():
    script(WORDS)
    write("out/part-00000", edited := output().upper())
    with pytest.raises(UsageError, match="holds part-00000"):
        script(WORDS)
    assert output() == edited != CAT_COUNTS


def test_a_job_that_was_stopped_before_its_success_mark_still_resumes(monkeypatch):
    show = LocalFile.show

    def stop_at_the_mark(self, receipts):
        if Path("out/part-00000").exists():
            raise KeyboardInterrupt
        show(self, receipts)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LocalFile, "show", stop_at_the_mark)
        script(WORDS)
    assert not Path("out/_SUCCESS").exists()
    run_script("job.py", ["in.txt"], "out", options=JobOptions(2))
    assert output() == CAT_COUNTS
