"""The pages as a user meets them, in headless Chromium."""

import os
import re
import threading
from contextlib import ExitStack
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect

from seal_py.bench.page import report_page
from seal_py.bench.record import read_suites
from seal_py.bench.results import Figure, at_least
from seal_py.web.starters import STARTERS
from tests.script.jobs import CAT, CAT_COUNTS, EXAMPLES, wait_for, write
from tests.support import PROJECT
from tests.web.browsing import choose_dataset, click, fill, fits_a_phone, opened, rows
from tests.web.server import ENDLESS, WORD_COUNT_FORM, serving, upload

COUNTS = CAT_COUNTS.splitlines()
MARKUP = "</textarea><b id=injected>\"'&amp;"


@pytest.fixture
def form(page, server):
    page.goto(f"{server.url}/new")
    return page


def test_a_word_count_is_tested_run_downloaded_and_run_again(page, server):
    click(page, "Log out")
    page.get_by_label("Token").fill(server.token)
    click(page, "Log in")
    page.get_by_role("link", name="New job").last.click()
    page.get_by_label("Name", exact=True).fill("Cats")
    click(page, "Test")
    assert rows(page, "#map") == [f"{word}\t1" for word in CAT.split()]
    assert rows(page, "#groups") == ["cat\t1", "hat\t1", "in\t1", "the\t1, 1"]
    assert rows(page, "#reduce") == COUNTS

    click(page, "Submit")
    assert rows(page, "#output") == COUNTS
    expect(page.locator(".counters")).to_contain_text("map output records5")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_text() == CAT_COUNTS

    page.get_by_role("link", name="Edit and run again").click()
    page.get_by_label("Pasted input").fill(" ".join(map(str, range(1000, 2000))))
    click(page, "Submit")
    page.get_by_role("link", name="Last").click()
    expect(page.get_by_text("Page 2 of 2")).to_be_visible()
    assert rows(page, "#output")[-1] == "1999\t1"


def test_the_shell_and_webmapreduce_forms_count_words_too(page, server):
    page.goto(f"{server.url}/new")
    page.get_by_label("Language").select_option("shell")
    click(page, "Test")
    assert rows(page, "#reduce") == COUNTS
    page.get_by_label("Language").select_option("python")
    for box in "mapper", "reducer":
        page.locator(f"[name={box}]").fill((EXAMPLES / "word_count_wmr.py").read_text())
    click(page, "Submit")
    assert rows(page, "#output") == COUNTS


def test_an_oversized_upload_is_refused_and_an_endless_job_is_cancelled(page, server, tmp_path):
    page.goto(f"{server.url}/new")
    page.get_by_label("Upload", exact=True).check()
    page.get_by_label("File to upload").set_input_files(write(tmp_path / "big", bytes(3 << 20)))
    click(page, "Submit")
    expect(page.locator("#problem")).to_contain_text("the limit is 1 MB")
    page.get_by_label("File to upload").set_input_files(write(tmp_path / "small", CAT))
    page.locator("[name=mapper]").fill(ENDLESS)
    click(page, "Submit")
    expect(page.locator(".badge")).to_have_text("running")
    click(page, "Cancel")
    expect(page.locator(".badge")).to_have_text("cancelled")


def test_names_code_and_output_stay_text(page, server):
    mapper = f"def mapper(k, v, w): # {MARKUP}\n w.emit(v, v); w.count(v); w.status(v); print(v)"
    job = server.submit(name=MARKUP, text=MARKUP, mapper=mapper, reducer="", settings=f"a={MARKUP}")
    server.finish(job)
    for path in "/", job, f"{job}/edit":
        page.goto(server.url + path)
        assert page.locator("#injected").count() == 0
    assert page.locator("[name=mapper]").input_value() == mapper
    click(page, "Test")
    assert rows(page, "#map") == [f"{MARKUP}\t{MARKUP}"]
    assert page.locator("#injected").count() == 0


def test_a_page_on_another_port_cannot_use_the_login(page, server, tmp_path):
    fields = "".join(f'<input name={k} value="{v}">' for k, v in WORD_COUNT_FORM.items())
    form = f'<form method=post action="{server.url}/jobs">{fields}<button>Go</button></form>'
    write(tmp_path / "index.html", form)
    before = sorted(server.jobs.iterdir())
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        tab = page.context.new_page()
        tab.goto(f"http://127.0.0.1:{other.server_port}/")
        click(tab, "Go")
        expect(tab.get_by_text("from other sites are refused")).to_be_visible()
        other.shutdown()
    assert sorted(server.jobs.iterdir()) == before


def test_a_syntax_error_is_shown_with_its_box_and_line(form):
    for box, code in STARTERS["python"].items():
        fill(form, **STARTERS["python"] | {box: "\n" + code.replace("):", ")", 1)})
        click(form, "Test")
        error = form.locator("#result .error")
        expect(error).to_contain_text(f'"{box}.py", line 2')
        expect(error).to_contain_text("SyntaxError: expected ':'")
        expect(error).not_to_contain_text("job.py")


def test_a_reducer_in_the_mapper_box_is_used_unless_there_are_two(form):
    reducer = "def reducer(key, values, writer): writer.emit(key, -sum(values))"
    fill(form, mapper=STARTERS["python"]["mapper"] + reducer)
    click(form, "Test")
    expect(form.locator("#result .error")).to_contain_text("each define a different reducer")
    fill(form, reducer="")
    click(form, "Submit")
    assert rows(form, "#output") == [row.replace("\t", "\t-") for row in COUNTS]


def test_a_test_shows_a_value_with_a_line_end_as_one_pair(form):
    fill(form, mapper="def mapper(k, v, w): w.emit('a\\tb', '1\\n2'); w.emit('c', '')", reducer="")
    click(form, "Test")
    assert len(rows(form, "#map")) == 2
    assert form.locator("#map td").all_text_contents() == ["a\tb", "1\n2", "c", ""]


def test_a_test_shows_the_reducers_groups_and_marks_what_it_cuts(form):
    mapper = "def mapper(k, v, w): w.emit(1, 2); w.emit('1', 3); w.emit('x', 'y' * 1200)"
    fill(form, mapper=mapper, reducer="def reducer(k, vs, w): w.emit(k, len(list(vs)))")
    click(form, "Test")
    cut = f"x\t{'y' * 1000}… (200 more characters)"
    assert rows(form, "#groups") == ["1\t2", "'1'\t3", cut]
    assert rows(form, "#map")[-1] == cut


@pytest.mark.parametrize("language", ["python", "shell"])
def test_a_reducer_box_with_only_a_comment_is_empty(form, language):
    form.get_by_label("Language").select_option(language)
    fill(form, reducer="  # Later.\n")
    click(form, "Submit")
    assert rows(form, "#output") == [f"{word}\t1" for word in CAT.split()]


def test_a_shells_error_quotes_only_the_users_line(form):
    form.get_by_label("Language").select_option("shell")
    fill(form, mapper="cat | | cat")
    click(form, "Test")
    expect(form.locator("#result .error")).to_contain_text("line 1: `cat | | cat'")


def test_tab_indents_the_selected_lines_and_shift_tab_takes_that_back(form):
    box = form.locator("[name=mapper]")
    box.fill("ab\n\n cd\nef")
    box.evaluate("box => box.setSelectionRange(1, 8)")
    box.press("Tab")
    assert box.input_value() == "    ab\n\n     cd\nef"
    box.press("Shift+Tab")
    assert box.input_value() == "ab\n\n cd\nef"


def test_jobs_of_one_name_are_told_apart_and_show_their_options(page, server):
    jobs = [server.submit(name="Twin", settings="k=3", num_reducers=n) for n in "01"]
    server.finish(jobs[1])
    page.goto(f"{server.url}/new")
    labels = page.locator("option", has_text="Output of Twin").all_text_contents()
    tags = [re.fullmatch(r"Output of Twin \((#\w+), .*, k=3\)", each)[1] for each in labels]
    assert len(set(tags)) == 2
    page.goto(server.url)
    page.get_by_role("row").filter(has_text=tags[0]).get_by_role("link", name="Twin").click()
    assert rows(page, "#options") == ["Input format\tauto", "Number of reducers\t1", "k\t3"]


def test_after_a_restart_elsewhere_resume_says_what_it_does_and_an_old_tab_logs_out(
    browser, tmp_path
):
    began, gate = tmp_path / "began", tmp_path / "gate"
    waits = f"import os, time\nopen('{began}', 'w')\nos.path.exists('{gate}') or time.sleep(600)\n"
    with ExitStack() as tabs:
        with serving(tmp_path) as server:
            job = server.submit(mapper=waits + WORD_COUNT_FORM["mapper"])
            old = tabs.enter_context(opened(browser, f"{server.url}/new?token={server.token}"))
            wait_for(began.exists)
        server.jobs.rename(tmp_path / "moved")
        gate.touch()
        with serving(tmp_path, "--dir", "moved", "--port", server.port) as server:
            new = old.context.new_page()
            new.goto(f"{server.url}{job}?token={server.token}")
            expect(new.get_by_text("Resume starts this one from the beginning")).to_be_visible()
            expect(new.get_by_text("Resume keeps")).to_be_hidden()
            click(new, "Resume")
            assert rows(new, "#output") == COUNTS
            new.goto(f"{server.url}/login")
            assert new.url == f"{server.url}/"
            click(old, "Log out")
            expect(old.get_by_label("Token")).to_be_visible()
            new.goto(f"{server.url}/login")
            expect(new.get_by_label("Token")).to_be_visible()


def test_an_upload_stays_while_another_job_reads_it(page, server):
    first = server.submit(name="A", **upload("shared.txt", CAT.encode()))
    server.finish(first)
    blocker = server.submit(mapper="import time\ntime.sleep(600)")
    page.goto(f"{server.url}{first}/edit")
    fill(page, name="B")
    click(page, "Submit")
    click(page, "Cancel")
    expect(page.locator(".badge")).to_have_text("cancelled")
    second, questions = page.url, []
    server.send(f"{blocker}/cancel", {})
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    page.goto(server.url + first)
    click(page, "Delete")
    page.wait_for_url(f"{server.url}/")
    assert questions[0].endswith("until you delete them too: B.")
    folder = server.jobs / first[6:]
    assert [path.name for path in folder.iterdir()] == ["input"]
    page.goto(f"{second}/edit")
    expect(page.locator("[name=dataset] :checked")).to_have_text("shared.txt")
    page.goto(second)
    click(page, "Resume")
    assert rows(page, "#output") == COUNTS
    click(page, "Delete")
    page.wait_for_url(f"{server.url}/")
    assert not folder.exists()


def test_submit_takes_no_second_click_while_the_jobs_page_loads(form, server):
    before = len(list(server.jobs.iterdir()))
    # No content: the browser stays on the form, as it does while it waits for a slow server.
    form.route("**/jobs/*", lambda r: r.fulfill(status=204) if is_a_page(r) else r.continue_())
    with form.expect_response(lambda response: response.status == 204):
        form.locator("#submit").dblclick()
    expect(form.locator("#submit")).to_be_disabled()
    assert len(list(server.jobs.iterdir())) == before + 1


def is_a_page(route):
    return route.request.is_navigation_request()


def test_a_name_that_is_not_utf8_can_be_chosen_and_back_shows_what_will_run(page, server, home):
    for name in b"caf\xe8.txt", b"caf\xe9.txt":
        write(home / "data" / os.fsdecode(name), name.hex())
    page.goto(f"{server.url}/new")
    choose_dataset(page, r"caf\udce9.txt")
    for _ in "first", "after Back":
        click(page, "Submit")
        assert rows(page, "#output") == [b"caf\xe9.txt".hex() + "\t1"]
        page.go_back()
        expect(page.locator("[name=dataset]")).to_be_visible()
        expect(page.get_by_label("Pasted input")).to_be_hidden()


def test_leaving_asks_first_only_if_code_would_be_lost(form):
    asked = []
    form.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    form.get_by_label("Name", exact=True).click()
    form.get_by_label("Language").select_option("shell")
    form.reload()
    assert asked == []
    form.locator("[name=mapper]").click()
    form.keyboard.type("# mine")
    form.reload()
    assert asked == ["beforeunload"]


def test_logging_in_with_the_printed_address_leads_to_the_page_asked_for(page, server):
    click(page, "Log out")
    expect(page.get_by_label("Token")).to_be_visible()
    page.goto(f"{server.url}/jobs/none?page=2")
    for given in "a slip", server.login_url:
        page.get_by_label("Token").fill(given)
        click(page, "Log in")
    expect(page.locator(".card .error")).to_contain_text("There is no such job")
    assert page.url == f"{server.url}/jobs/none?page=2"


def test_a_long_name_leaves_room_for_the_other_columns(page, server):
    job = server.submit(name="Long input", mapper="=", **upload("x" * 116 + ".txt", b"a"))
    server.finish(job)
    page.reload()
    assert page.get_by_role("row", name="Long input").bounding_box()["height"] < 50
    edit = page.get_by_role("link", name="Edit").first.bounding_box()
    assert edit["x"] + edit["width"] < page.viewport_size["width"]
    for path in "/", job, f"{job}/edit":
        page.goto(server.url + path)
        assert fits_a_phone(page), path


def test_the_benchmark_page_shows_its_numbers_and_fits_a_phone(page):
    suites = read_suites(PROJECT / "tests/bench/released.json")
    name = "A figure with a long name, against samtools collate, fixmate, sort, markdup"
    suites["script"]["figures"].append(Figure(name, 21.5, "×", at_least(20, 30), "A ÷ B").as_json())
    suites["script"]["versions"] = {"bwa": "0.7.17-r1188"}
    tab = page.context.new_page()
    tab.set_content(report_page(suites))
    tab.locator("summary").click()
    for text in "ratios of CPU time", "A ÷ B", "bwa 0.7.17-r1188":
        expect(tab.get_by_text(text)).to_be_visible()
    expect(tab.locator("figure").last).to_contain_text(re.compile(r"Seal\s+0\.6954"))
    assert fits_a_phone(tab)
