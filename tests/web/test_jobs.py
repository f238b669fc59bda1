import bz2
import gzip
import html
import re
import signal
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.web import output as output_module
from seal_py.web.output import Output
from seal_py.web.starters import STARTERS
from tests.script.jobs import CAT, CAT_COUNTS, has_ended, wait_for, write
from tests.script.protected import PASSWORD, protected_site
from tests.support import seal
from tests.web.server import ENDLESS, WORD_COUNT_FORM, serving, upload


def spinning(mark):
    """A mapper that never ends, and leaves its process's id in the link `mark`."""
    return f"import os\n{ENDLESS}".replace(
        "while", f"os.symlink(str(os.getpid()), '{mark}')\n    while"
    )


def test_a_shell_job_runs_though_a_browser_ends_lines_with_returns(server):
    code = {name: f"true\n{text}".replace("\n", "\r\n") for name, text in STARTERS["shell"].items()}
    assert server.output(server.submit(language="shell", **code)) == CAT_COUNTS


def test_an_upload_keeps_its_format_and_an_output_is_a_data_set(server):
    mapper = "def mapper(name, read, writer, conf): writer.emit(read.sequence, conf['tag'])"
    reads = upload("../读.fastq.gz", gzip.compress(b"@r\nACGT\n+\nIIII\n"))
    first = server.submit(mapper=mapper, reducer="", settings="\r\ntag = x\r\n", **reads)
    assert server.output(first) == "ACGT\tx\n"
    [url] = re.findall(f'value="([^"]*{first[5:]}/output)"', server.send("/new").text)
    assert server.output(server.submit(source="dataset", dataset=url)) == "ACGT\t1\nx\t1\n"
    assert server.send(f"{first}/delete", {}).status == 303
    assert server.send(first).status == 404


@pytest.mark.parametrize(
    ("name", "content", "records"),
    [
        ("big.txt", "word\n" * 5000, 200),
        ("big.fq", "@r\nA\n+\nI\n" * 500, 50),
        ("big.sam", "r\t4\t*\t0\t0\t*\t*\t0\t0\tA\tI\n" * 500, 50),
    ],
    ids=["text", "fastq", "sam"],
)
def test_a_test_reads_only_the_start_of_a_data_set(server, home, name, content, records):
    mapper = "def mapper(key, value, writer): writer.emit('all', 1)"
    form = {"source": "dataset", "dataset": write(home / "data" / name, content), "mapper": mapper}
    page = server.send("/test", WORD_COUNT_FORM | form).text
    assert "start of the input only" in page
    assert f"<td>all</td><td>{records}</td>" in page


def test_a_job_on_a_data_set_is_not_deleted_until_it_has_ended(server, home):
    (path := home / "data" / "line.txt").write_text("a line\n")
    job = server.submit(mapper=ENDLESS, source="dataset", dataset=str(path))
    assert server.send(f"{job}/delete", {}).status == 409
    server.send(f"{job}/cancel", {})
    assert server.finish(job)["state"] == "cancelled"
    assert server.send(f"{job}/delete", {}).status == 303
    assert server.send(job).status == 404


def test_hadoops_properties_in_the_settings_box_do_what_they_do_with_the_command(server):
    separator = "mapreduce.output.textoutputformat.separator=,"
    assert server.output(server.submit(settings=separator)) == CAT_COUNTS.replace("\t", ",")
    form = {"language": "shell", "text": "a.2.x\na.10.y\n", "mapper": "cat", "reducer": "cat"}
    form["settings"] = (
        "stream.map.output.field.separator=.\nstream.num.map.output.key.fields=2\n"
        "mapreduce.partition.keycomparator.options=-k2,2nr"
    )
    assert server.output(server.submit(**form)) == "a.10\ty\na.2\tx\n"
    assert server.send("/test", WORD_COUNT_FORM | form).text.count("<td>a.10</td><td>y</td>") == 3
    form["settings"] = "mapreduce.job.reduces=0"
    assert server.output(server.submit(**form)) == form["text"]
    assert server.output(server.submit(**form, num_reducers="1")).startswith("a.10")
    refusal = server.send("/jobs", WORD_COUNT_FORM | {"settings": "mapreduce.job.reduces=some"})
    assert "needs a whole number" in refusal.text


def test_a_blank_line_may_come_before_the_interpreters_name(server):
    mapper = f"\n \n #!{sys.executable}\nimport sys\nprint(sys._getframe().f_lineno)"
    assert server.output(server.submit(language="shell", mapper=mapper, reducer="")) == "5\n"


def test_the_reducer_box_may_import_the_mapper_box(server):
    mapper = "FACTOR = 1\n" + STARTERS["python"]["mapper"]
    reducer = "import mapper\ndef reducer(k, v, w): w.emit(k, mapper.FACTOR * sum(v))"
    assert server.output(server.submit(mapper=mapper, reducer=reducer)) == CAT_COUNTS


READ = b"@r\nA\n+\nI\n"


@pytest.mark.parametrize(
    ("files", "input_format", "refusal"),
    [
        ({"a.fq.bz2": bz2.compress(READ)}, "auto", None),
        (
            {"a.fq": READ, "b.txt": b"a\n"},
            "auto",
            "Give files of one kind, or set the Input format",
        ),
        ({"a.fq": READ, "b.fq": READ}, "fastq-pairs", None),
        ({"a.fq": READ * 3, "b.fq": READ * 2}, "fastq-pairs", "a.fq"),
        ({"a.txt": b""}, "auto", None),
        ({"a.txt": gzip.compress(b"BAM\1")}, "auto", "Set the Input format to alignments"),
    ],
    ids=["bzip2", "mixed", "pairs", "uneven", "empty", "bam"],
)
def test_test_and_submit_take_the_same_files(server, home, tmp_path, files, input_format, refusal):
    folder = home / "data" / tmp_path.name
    for name, content in files.items():
        write(folder / name, content)
    form = {"source": "dataset", "dataset": str(folder), "input_format": input_format}
    form |= {"mapper": "def mapper(k, v, w): w.emit(k, 1)", "reducer": ""}
    error = server.finish(server.submit(**form))["error"]
    assert refusal in error if refusal else not error
    assert error_of_a_test(server, **form) == error


def error_of_a_test(server, **form):
    page = server.send("/test", WORD_COUNT_FORM | form).text
    return html.unescape("".join(re.findall('(?s)role="alert">(.*?)</pre>', page)))


@pytest.mark.parametrize(
    ("form", "advice"),
    [
        (
            {"mapper": "def mapper(k, v, w, conf): conf['k']"},
            "Add the line k=VALUE to the Settings",
        ),
        ({"mapper": "open('words.txt')"}, "by their absolute paths"),
        ({"mapper": "x = 1"}, "The code can't be run.\nIt has no function called mapper."),
        ({"text": READ.decode(), "input_format": "fastq"}, "set the Input format to text"),
    ],
)
def test_advice_names_only_what_the_form_has(server, form, advice):
    error = error_of_a_test(server, **form)
    assert advice in error
    assert not re.search(r" --?[A-Za-z]|job\.py", error)


def test_a_urls_secret_is_used_but_never_saved_or_shown(tmp_path):
    write(tmp_path / "served/cat.txt", CAT)
    write(tmp_path / "ref.fa", ">c\nA\n")
    mapper = "def mapper(k, v, w, conf): w.emit(v, conf['mapreduce.map.input.file'])"
    with protected_site(tmp_path) as url:
        flags = "--data", f"{url}/served/", "-r", f"{url}/ref.fa?signature={PASSWORD}"
        with serving(tmp_path, *flags) as server:
            [key] = re.findall('value="(http.*?)"', server.send("/new").text)
            form = {"source": "dataset", "dataset": key, "reducer": ""}
            jobs = [server.submit(mapper=code, **form) for code in (mapper, f"{mapper}; 1 / 0")]
            assert server.output(jobs[0]) == f"{CAT.strip()}\t{key}\n"
            assert f"failed on {key}, line 1" in server.finish(jobs[1])["error"]
            shown = [server.send(path).text for path in ("/", *jobs, f"{jobs[0]}/edit")]
    saved = [str(path.read_bytes()) for path in server.jobs.rglob("*") if path.is_file()]
    assert not [text for text in shown + saved if PASSWORD in text]


def test_an_error_has_the_line_number_of_its_box(server):
    record = server.finish(server.submit(reducer="def reducer(key, values, writer):\n    1 / 0"))
    assert record["state"] == "failed"
    assert 'File "reducer.py", line 2' in record["error"]


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"mapper": " "}, "Write a mapper"),
        ({"text": ""}, "Paste some input"),
        ({"source": "upload"}, "Choose a file"),
        ({"num_reducers": "two"}, "whole number"),
        ({"settings": "k"}, "not NAME=VALUE"),
        (upload("big", bytes(1_200_000)), "The limit is 1 MB"),
    ],
)
def test_a_bad_form_gets_a_message_and_leaves_nothing(server, form, message):
    before = sorted(server.jobs.iterdir())
    reply = server.send("/jobs", WORD_COUNT_FORM | form)
    assert reply.status in (400, 413)
    assert message in reply.text
    assert sorted(server.jobs.iterdir()) == before


@pytest.mark.parametrize(
    ("language", "mapper", "message"),
    [
        ("shell", "yes", "wrote more than the limit of 20 MB"),
        (
            "python",
            "hoard = b'x' * (500 << 20)\n" + ENDLESS,
            "more memory than the limit of 400 MB",
        ),
    ],
)
def test_a_job_is_stopped_at_a_limit(server, language, mapper, message):
    job = server.submit(language=language, mapper=mapper, reducer="")
    assert message in server.finish(job)["error"]
    assert message in server.send(job).text
    assert sum(path.stat().st_size for path in (server.jobs / job[6:]).rglob("*")) < 20 << 20


def test_an_endless_loop_is_stopped_and_the_page_stays_up(tmp_path):
    with serving(tmp_path, "--time-limit=1", "--test-time-limit=0.5") as server:
        job = server.submit(mapper=ENDLESS)
        page = server.send("/test", WORD_COUNT_FORM | {"mapper": ENDLESS}).text
        assert "time limit of 0.5 seconds" in page
        assert "time limit of 1 second" in server.finish(job)["error"]
        assert server.send("/").status == 200


def test_cancel_ends_a_running_job_and_drops_a_waiting_one(server, tmp_path):
    running = server.submit(mapper=spinning(tmp_path / "pid"))
    waiting = server.submit()
    wait_for((tmp_path / "pid").is_symlink)
    assert server.send(f"{running}/delete", {}).status == 409
    for job in waiting, running:
        server.send(f"{job}/cancel", {})
        assert server.finish(job)["state"] == "cancelled"
    wait_for(lambda: has_ended(int((tmp_path / "pid").readlink().name)))
    server.send(f"{waiting}/resume", {})
    assert server.output(waiting) == CAT_COUNTS


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_jobs_survive_a_restart_and_none_outlives_the_server(tmp_path, number):
    with serving(tmp_path) as server:
        done = server.submit()
        cut_off = server.submit(mapper=spinning(tmp_path / "pid"))
        wait_for((tmp_path / "pid").is_symlink)
        server.process.send_signal(number)
    wait_for(lambda: has_ended(int((tmp_path / "pid").readlink().name)))
    with serving(tmp_path) as server:
        assert server.output(done) == CAT_COUNTS
        assert CAT in server.send(f"{done}/edit").text
        assert server.record(cut_off)["state"] == "interrupted"


def test_a_taken_folder_or_port_is_explained(server, home, tmp_path):
    assert "Another seal web" in seal("web", "--port=0", cwd=home, status=1).stderr
    assert "another --port" in seal("web", "--port", server.port, cwd=tmp_path, status=1).stderr


@given(st.lists(st.lists(st.text("ab\t", max_size=7), max_size=9), min_size=1, max_size=3))
def test_the_pages_hold_every_line_once(tmp_path_factory, monkeypatch, parts):
    monkeypatch.setattr(output_module, "PAGE_BYTES", 8)
    folder = tmp_path_factory.mktemp("output")
    for number, lines in enumerate(parts):
        write(folder / f"part-{number:05d}", "".join(f"{line}\n" for line in lines))
    output = Output(folder)
    paged = [line for number in range(output.pages) for line in output.page(number + 1)]
    assert paged == [line for lines in parts for line in lines]


def test_a_long_line_is_cut_short_on_its_page(tmp_path):
    write(tmp_path / "part-00000", "x" * 10_000 + "\nend\n")
    pages = [Output(tmp_path).page(number) for number in (1, 2, 3)]
    assert pages == [["x" * 8192 + " …"], [], ["end"]]
