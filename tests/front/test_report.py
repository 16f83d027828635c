import json
import shutil
from dataclasses import replace

import hostile
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib import pyplot
from matplotlib.image import imread
from runs import cases
from scripted_server import ScriptedServer

import hawkdove as hd
from hawkdove.cli import main
from hawkdove.export import findings
from hawkdove.reporting import transcript

WARNING = "THE FIT HAS NOT CONVERGED"
QUICK = ["--chains", "2", "--draws", "40", "--warmup", "40", "--retries", "0", "--quiet"]
FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync"


def read(path):
    return BeautifulSoup(path.read_text("utf-8"), "lxml")


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    extra = {"<s>Extra": pd.DataFrame({"<q>": hostile.NAMES})}
    return hd.report(hostile.fit(), path, title="</title><b>Title", results=extra, debates=5)


def test_findings_come_first_and_match_the_tables(example_fit, tmp_path):
    figures = pyplot.get_fignums()
    page = read(hd.report(example_fit, tmp_path / "report.html"))
    assert [h.text for h in page.select("h2")][:2] == ["Findings", "Who is a hawk"]
    found = page.select_one("#findings").text
    assert "More hawkish than their colleagues: strong_hawk and moderate_hawk." in found
    assert "50 of 60 meetings ended unanimous" in found
    assert "Adding a copy of strong_hawk" in found and "rests on the prior" in found
    assert [cell.text for cell in page.select(".words")] == list(example_fit.log.votes["justification"])
    bar = page.select(".bar")[100]["title"]
    belief = example_fit.beliefs().filter(like="before_").iloc[100]
    assert (
        f"{belief.idxmax().removeprefix('before_').replace('_', ' ').capitalize()} {belief.max():.0%}" in bar
    )
    assert not page.select(".warning") and pyplot.get_fignums() == figures


def test_an_awkward_fit_says_what_it_lacks(awkward):
    page = read(awkward)
    assert page.select_one("header .warning").text.startswith(WARNING)
    assert "no debates were simulated" in page.select_one("#findings").text
    assert "5 of 12 meetings are shown" in page.text and len(page.select(".debate")) == 5
    assert not page.select("script, em, u, s, q, .words *, .agent *")
    assert all(image["src"].startswith("data:") for image in page.select("img"))


def test_a_huge_log_shows_a_bounded_number_of_votes():
    votes = pd.DataFrame(
        {"meeting": "m", "agent": [f"a{i}" for i in range(5000)], "label": pd.Categorical(["x"] * 5000)}
    )
    rows, cut = transcript.choose(votes, 100)
    assert len(rows) == transcript.MOST_VOTES and cut
    rows, cut = transcript.choose(votes.assign(meeting=votes.index // 70), 100)
    assert len(rows) <= transcript.MOST_VOTES and len(rows) % 70 in (0, 5000 % 70) and not cut


def test_an_unclear_lean_is_no_finding(example_fit):
    (said,) = findings.leans(example_fit, example_fit.agents().assign(p_hawkish=0.9), 0.9)
    assert said.startswith("The votes set no member apart")


def test_a_weight_that_rests_on_the_prior_is_no_finding(example_fit):
    table = hd.attribution(example_fit)
    (said,) = findings.moves(example_fit, table, table["agent"].notna().to_numpy())
    assert "rests on the prior" in said and "%" not in said


def test_the_command_keeps_other_files(tmp_path, capsys):
    log = tmp_path / "votes.csv"
    log.write_text("meeting,agent,label\nm,a,Hold\n")
    for out in log, tmp_path / "fit.nc", tmp_path / "absent" / "report.html":
        assert main(["report", str(log), "--out", str(out)]) == 1
        assert out.name in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [log] and log.read_text().endswith("Hold\n")


def test_options_that_cannot_apply_are_refused(example_fit, tmp_path):
    for options in {"model": "lemma2"}, {"data": "fomc"}, {"results": [1]}, {"level": 90}, {"debates": -1}:
        with pytest.raises(hd.HawkdoveError, match=next(iter(options))):
            hd.report(example_fit, tmp_path / "report.html", **options)


@pytest.mark.slow
def test_in_a_browser(awkward):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium: run .ci/system")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=FLAGS.split()).new_page()
        events = []
        page.on("request", lambda request: events.append(request.url))
        for event in "dialog", "pageerror", "console":
            page.on(event, lambda happened: events.append(str(happened)))
        page.goto(awkward.as_uri())
        words = page.locator(".debate .words").first
        assert not words.is_visible()
        page.locator(".debate summary").first.click()
        assert words.is_visible() and words.inner_text() == hostile.WORDS
        assert page.locator(".debate .agent").all_inner_texts()[:4] == hostile.NAMES
        assert page.title() == "</title><b>Title"
        assert page.evaluate("document.images.length > 4 && [...document.images].every(i => i.naturalWidth)")
        bar = page.locator(".bar").first
        widths = [part.bounding_box()["width"] for part in bar.locator("i").all()]
        assert sum(widths) == pytest.approx(bar.bounding_box()["width"], abs=1)
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert [event for event in events if not event.startswith("data:")] == [awkward.as_uri()]


@pytest.mark.slow
def test_a_saved_fit_with_a_stated_stop_rule(tmp_path, capsys):
    hostile.fit().save(tmp_path / "fit.nc")
    out = tmp_path / "page.html"
    assert (
        main(["report", str(tmp_path / "fit.nc"), "--out", str(out), "--stop", "never", "--debates", "0"])
        == 0
    )
    assert capsys.readouterr().out.strip() == str(out)
    assert "to the arm <u>one$" in read(out).text and "statistics of the logged debates" in read(out).text


@pytest.mark.slow
def test_a_journal_is_fitted_and_scored(tmp_path):
    with ScriptedServer() as server:
        run = hd.run(
            cases=cases(6), rounds=2, base_url=server.url, out=tmp_path / "run.jsonl", progress=False
        )
    lines = run.path.read_text().splitlines(keepends=True)
    run.path.write_text("".join(lines[:-1]))
    with pytest.warns(UserWarning, match="finished"):
        assert main(["report", str(run.path), "--out", str(tmp_path / "report.html"), *QUICK]) == 0
    page = read(tmp_path / "report.html")
    assert "Against the real decisions of 5 cases" in page.select_one("#findings").text
    assert "finished" in page.select_one("header .note").text


@pytest.mark.slow
def test_unordered_anonymous_seats(tmp_path):
    log = hd.read_log(hostile.votes().drop(columns=["arm", "persona"]), ordered=False, anonymous=True)
    fit = hostile.quick_fit(replace(log, protocol=hd.Protocol(3, "unknown")))
    page = read(hd.report(fit, tmp_path / "report.html", stop="never"))
    assert "Who leans which way" in page.text and "hawkish" not in page.select_one("main").text.lower()
    assert len(page.select(".debate")) == 12


@pytest.mark.slow
def test_one_round_with_drift(tmp_path):
    votes = hostile.votes().query("round == 0").drop(columns=["arm", "justification", "persona"])
    log = hd.read_log(votes.assign(era=["$a^$"] * 30 + ["b"] * 30), labels=hostile.LABELS)
    page = read(hd.report(hostile.quick_fit(log, drift="era"), tmp_path / "report.html"))
    found = page.select_one("#findings").text
    assert "says nothing about who moves whom" in found and "head count" in found and "peers" not in found
    assert "Leans by period" in page.text and "Openness" not in [cell.text for cell in page.select("th")]


@pytest.mark.slow
def test_the_demo(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path / "new"), "--json", "--quiet"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [result["agents"][i]["agent"] for i in (0, -1)] == ["strong_dove", "strong_hawk"]
    changed = [row["change"] for row in result["several_hawks"] if row["quantity"] == "changed"]
    assert changed[0] == 0 and changed == sorted(changed) and changed[-1] > 0.05
    assert {"quantity": "changed", "change": changed[1]}.items() <= result["one_hawk"][3].items()
    real = [row["observed"] for row in result["reruns"] if row["quantity"] == "changed"]
    assert real == pytest.approx([9 / 60, 13 / 60, 17 / 60])
    assert result["diagnostics"]["ok"] and imread(result["picture"]).shape[1] == 1400
    assert "Adding one Strong Hawkish member" in read(tmp_path / "new" / "hawkdove-demo.html").text
