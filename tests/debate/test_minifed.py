"""MiniFed: its stages, materials, safeguards and scores."""

import gzip
import re
import shutil
from collections import Counter

import pandas as pd
import pytest
from matplotlib.figure import Figure
from runs import records
from scripted_server import completion, fill

import hawkdove
from beliefs.errors import HawkdoveError
from beliefs.rules import Protocol
from debate import fomc
from debate.protocols.minifed import documents, profiles, scoring
from debate.protocols.minifed.drafting import draft_profile
from debate.runs.runner import prompts
from debate.runtime.questions import count_tokens
from hawkdove.cli import main

VOTERS = ["Bostic", "Brainard", "Dudley", "Mester", "Powell"]
DAYS = ["01-31", "03-21", "05-02", "06-13", "08-01", "09-26", "11-08", "12-19"]
# Table IV of the paper: initial, final and real vote of the chair, Dudley, Brainard, Bostic and Mester.
TABLE_IV = """
RHH RHH RRH HRH RRH
RRR RRR RHR RHR RRR
HHH HHH HHH HRH HHH
RRR RRR RRR RRR RRR
RHH RHH RRH RRH RHH
RHR RRR RHR RHR RRR
RHH HHH RHH RHH RHH
RRR RHR RRR RRR RHR
"""
TABLE_II = pd.DataFrame(
    {
        "before": [1.25, 1.25, 1.5, 1.5, 1.75, 1.75, 2.0, 2.0],
        "simulated": [1.5, 1.5, 1.5, 1.75, 1.75, 1.75, 2.0, 2.25],
        "real": [1.25, 1.5, 1.5, 1.75, 1.75, 2.0, 2.0, 2.25],
    }
)


def table_iv():
    rows = []
    for day, line in zip(DAYS, TABLE_IV.strip().splitlines(), strict=True):
        agents = ["Yellen" if day == "01-31" else "Powell", "Dudley", "Brainard", "Bostic", "Mester"]
        for agent, marks in zip(agents, line.split(), strict=True):
            rows.append([f"2018-{day}", agent, *({"R": "Raise", "H": "Hold"}[mark] for mark in marks)])
    return pd.DataFrame(rows, columns=["meeting", "agent", "initial", "final", "real"])


@pytest.fixture(scope="module")
def data(shared):
    return fomc.load(shared / "fomc")


@pytest.fixture
def may(go, data):
    """The meeting of May 2018, without safeguards unless asked."""
    usual = {"data": data, "since": "2018-05", "until": "2018-05", "check": False, "probe": False}
    return lambda **settings: go(protocol="minifed", **usual | {"passage_tokens": 300} | settings)


def test_the_papers_tables_give_its_scores():
    row = scoring.accuracy(TABLE_II).iloc[0]
    assert (round(row["mse"], 4), row["exact"], row["meetings"]) == (0.0156, 6, 8)
    rates = scoring.alignment(table_iv())["alignment"].round(3).to_dict()
    assert rates == {
        "Yellen": 1,
        "Powell": 0.857,
        "Dudley": 0.875,
        "Brainard": 0.5,
        "Bostic": 0.375,
        "Mester": 0.75,
    }


@pytest.mark.slow
def test_table_iv_fits_as_a_two_round_log_with_wide_intervals():
    rounds = [
        table_iv().assign(round=i, label=table_iv()[name]) for i, name in enumerate(["initial", "final"])
    ]
    votes = pd.concat(rounds, ignore_index=True)[["meeting", "agent", "round", "label"]]
    agents = hawkdove.fit(hawkdove.read_log(votes), seed=0).agents()
    assert len(agents) == 6
    assert ((agents["lean_low"] < 0) & (agents["lean_high"] > 0)).all()


def test_a_meeting_has_five_stages_and_each_speaker_hears_all_public_turns(may, server):
    result = may()
    steps = [request.step for request in server.requests]
    assert steps == [
        "alternatives",
        *["private"] * 5,
        *["presentation"] * 5,
        *["debate"] * 15,
        "legal",
        *["vote"] * 5,
    ]
    log = result.log()
    assert log.protocol == Protocol(6, "never", private_opening=True)
    votes = log.votes
    assert all(sorted(rows["agent"]) == VOTERS for _, rows in votes.groupby("round"))
    assert votes["turn"].tolist() == [0] * 5 + [0, 1, 2, 3, 4] * 4 + [0] * 5
    assert len({tuple(rows["agent"]) for _, rows in votes.query("0 < round < 5").groupby("round")}) > 1
    public = [f"{row.agent} ({row.label}): {row.justification}" for row in votes[5:25].itertuples()]
    for heard, request in enumerate(server.requests[6:]):
        assert re.findall(r"^\w+ \(\w+\): <.*", request.prompt, re.MULTILINE) == public[:heard]
    assert "Said so far" not in server.requests[6].prompt
    assert all("<legal" in request.prompt for request in server.requests[-5:])
    assert sorted(prompts(result)["prompt"]) == sorted(request.prompt for request in server.requests)


def test_a_private_view_reaches_no_other_agent(may, server):
    for view in may().log().votes.query("round == 0").itertuples():
        readers = [r.prompt.partition(",")[0] for r in server.requests if view.justification in r.prompt]
        assert len(readers) == 5
        assert all(reader.endswith(view.agent) for reader in readers)


def test_a_resumed_meeting_equals_an_unbroken_one_and_the_seed_sets_the_order(may, server):
    server.script = lambda request: fill(request, justification="So.", **dict.fromkeys(texts, "So."))
    texts = ["A", "B", "C", "raise_reason", "hold_reason", "lower_reason"]
    assert may(token_budget=10_000).finished == 0
    resumed = may().log().votes
    assert server.count == 32
    assert may(out="unbroken.jsonl").log().votes.equals(resumed)
    assert not may(out="other.jsonl", seed=1).log().votes["agent"].equals(resumed["agent"])


def test_an_alternative_without_a_rate_stops_that_meeting_alone(may, server):
    def script(request):
        answer = fill(request)
        return answer | {"raise_rate": None} if "meeting of May 2018" in request.prompt else answer

    server.script = script
    with pytest.raises(HawkdoveError, match=r"2018-05-02 stopped.*3 attempts.*\(no raise_rate\)"):
        may(until="2018-06")
    assert server.count == 3 + 32
    server.script = fill
    result = may(until="2018-06")
    assert (result.finished, result.totals.calls, server.count) == (2, 67, 67)


def test_a_vote_for_no_listed_alternative_is_retried_then_missing(may, server, data):
    def script(request):
        return fill(request, alternative="D" if "You are Loretta Mester" in request.prompt else "B")

    server.script = script
    table = hawkdove.score(may(), data)["alignment"].loc["full"]
    assert Counter(request.step for request in server.requests)["vote"] == 4 + 3
    assert table.loc["Mester", ["votes", "missing"]].tolist() == [0, 1]
    assert table.drop("Mester")["alignment"].tolist() == [1] * 4


def test_the_check_rereads_a_bounded_number_of_times(may, server, data):
    book = data.beige_book("2018-05-02")

    def script(request):
        if request.step != "check":
            return fill(request)
        district = re.search("economy of the (.*) district", request.prompt)[1]
        right = "You are Jerome" in request.prompt or (
            "You are Lael" in request.prompt and "read it again" in request.prompt
        )
        other = "Dallas" if district != "Dallas" else "Boston"
        return {"summary": f"In {district}: " + book[district if right else other][:500]}

    server.script = script
    table = hawkdove.score(may(check=True), data)["comprehension"].loc["full"]
    assert table.loc[["Powell", "Brainard", "Mester"], ["passed", "rereads"]].to_numpy().tolist() == [
        [1, 0],
        [1, 1],
        [0, 2],
    ]
    assert sum("Your own note" in request.prompt for request in server.requests) == 2


def test_the_audits_measure_the_instruction_to_forget(may, server, data):
    book = data.beige_book("2018-05-02")

    def script(request):
        forgot = request.prompt.startswith("Set aside")
        if request.step == "probe":
            district = re.search("prices in the (.*) district", request.prompt)[1]
            return {"summary": "I have no idea." if forgot else book[district][:500]}
        return fill(request, label="Lower" if forgot else "Hold")

    server.script = script
    tables = hawkdove.score(may(probe=True, forget=True), data)
    assert tables["recall"].loc["gpt-6-luna", "correct"].to_dict() == {False: 1, True: 0}
    assert tables["probe"].loc["gpt-6-luna", "remembered"].to_dict() == {False: 1, True: 0}
    assert sum(not request.prompt.startswith("Set aside") for request in server.requests) == 2


def test_missing_documents_and_tealbook_b_are_refused_before_any_call(may, server, shared, tmp_path):
    books = shared / "fomc/raw/tealbook"
    with pytest.raises(HawkdoveError, match="No Tealbook A for the meeting of 2018-05-02"):
        may(materials=tmp_path)
    (tmp_path / "tealbook_b_2018-05-02.txt.gz").symlink_to(books / "tealbook_b_2018-05-02.txt.gz")
    with pytest.raises(HawkdoveError, match="is Tealbook B"):
        may(materials=tmp_path)
    (tmp_path / "tealbook_b_2018-05-02.txt.gz").rename(tmp_path / "FOMC20180502tealbooka.txt.gz")
    with pytest.raises(HawkdoveError, match="holds Tealbook B"):
        may(materials=tmp_path)
    with pytest.raises(HawkdoveError, match="No voter's profile covers the meeting of 2019-05-01"):
        may(since="2019-05", until="2019-05")
    assert server.count == 0


def test_every_real_tealbook_is_told_apart_by_its_text(shared):
    books = shared / "fomc/raw/tealbook"
    for day in DAYS:
        assert len(documents.read_document(books / f"tealbook_a_2018-{day}.txt.gz")) > 200_000
        with pytest.raises(HawkdoveError, match="Tealbook B"):
            documents.read_document(books / f"tealbook_b_2018-{day}.txt.gz")


def test_materials_may_be_pdf_or_text(may, server, tmp_path):
    page = Figure()
    page.text(0.1, 0.5, "The outlook for inflation depends on walnuts.")
    page.savefig(tmp_path / "FOMC20180502tealbooka20180420.pdf")
    book = "Prices rose.\nFederal Reserve Bank of Boston\nLobsters sold well.\n"
    book += "Eighth District--St. Louis\nBarges idled."
    (tmp_path / "BeigeBook_20180418.txt.gz").write_bytes(gzip.compress(book.encode()))
    may(materials=tmp_path, check=True, rereads=0)
    prompt = next(request.prompt for request in server.requests if request.step == "private")
    assert "[Tealbook A] The outlook for inflation depends on walnuts." in prompt
    assert "[Beige Book, St. Louis] Barges idled." in prompt


def test_a_drafted_profile_is_marked_and_can_take_a_seat(may, server, tmp_path):
    shutil.copytree(profiles.FOLDER, tmp_path / "people")
    (tmp_path / "speech.txt").write_text("I believe that inflation is the greater risk.")
    server.script = lambda request: fill(request, stance='Says "no" to\ninflation.')
    given = ("Randal Quarles", "a Governor", tmp_path / "speech.txt")
    options = {"out": tmp_path / "people/quarles.toml", "background": "A lawyer.", "base_url": server.url}
    flags = [str(word) for key, value in options.items() for word in (f"--{key.replace('_', '-')}", value)]
    assert main(["profile", given[0], str(given[2]), "--role", given[1], *flags]) == 0
    assert "inflation is the greater risk" in server.requests[0].prompt
    drafted = profiles.read_profiles(tmp_path / "people")["Quarles"]
    assert (drafted.stance, drafted.model_labelled) == ('Says "no" to\ninflation.', ("personality", "stance"))
    with pytest.raises(HawkdoveError, match="exists"):
        draft_profile(*given, **options)
    votes = may(profiles=tmp_path / "people", remove="Dudley").log().votes
    assert set(votes["agent"]) == {*VOTERS, "Quarles"} - {"Dudley"}


def test_copied_files_are_the_same_study(may, tmp_path):
    assert main(["run", "--copy-files", str(tmp_path)]) == 0
    may(token_budget=3000)
    assert may(profiles=tmp_path / "profiles", templates=tmp_path / "templates").finished == 1
    assert main(["run", "--copy-files", str(tmp_path)]) == 1


@pytest.mark.slow
def test_all_of_2018_fits_the_token_budgets_and_reproduces_the_papers_votes(go, server, shared):
    finals = table_iv().set_index(["meeting", "agent"])["final"]

    def script(request):
        """Table IV's final votes, the smallest moves, and replies that use most of their 1,024 tokens."""
        texts = [key for key, kind in request.properties.items() if "enum" not in kind]
        answer = fill(request, **dict.fromkeys(texts, "word " * (900 // max(len(texts), 1))))
        answer |= {key: kind["enum"][0] for key, kind in request.properties.items() if key.endswith("_rate")}
        if request.step == "vote":
            agent, month = re.search(r"You are \w+ (\w+),.* meeting of (\w+ 2018)", request.prompt).groups()
            day = next(day for day in DAYS if f"{pd.Timestamp(f'2018-{day}'):%B %Y}" == month)
            answer["alternative"] = {"Raise": "A", "Hold": "B"}[finals[f"2018-{day}", agent]]
        return completion(answer, usage=None)

    server.script = script
    result = go(protocol="minifed", data=shared / "fomc", since=2018, until=2018)
    assert max(count_tokens(request.prompt) for request in server.requests) + 1024 < 7500
    spent = Counter()
    for record in records(result.path):
        spent[record.get("case")] += record.get("input_tokens", 0) + record.get("output_tokens", 0)
    assert max(spent.values()) < 300_000

    tables = hawkdove.score(result.path, data=shared / "fomc")
    assert tables["meetings"][list(TABLE_II)].to_numpy().tolist() == TABLE_II.to_numpy().tolist()
    assert tables["accuracy"].loc["full", ["mse", "exact"]].tolist() == [0.015625, 6]
    assert tables["alignment"].loc["full", ["aligned", "votes"]].T.to_dict("list") == {
        "Yellen": [1, 1],
        "Powell": [6, 7],
        "Dudley": [4, 4],
        "Brainard": [4, 8],
        "Bostic": [3, 8],
        "Mester": [6, 8],
    }
    assert tables["alternatives"].loc["2018-03-21", "real_rate"].tolist() == [1.25, 1.5, 1.5]

    fit = hawkdove.fit(hawkdove.read_log(result.path), seed=0)
    assert set(fit.agents().index) == {*VOTERS, "Yellen"}
    assert fit.what_if(remove=["Mester"]).summary().loc["rounds", "scenario"] == pytest.approx(6)
