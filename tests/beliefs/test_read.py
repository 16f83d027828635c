import argparse
import io
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkdove import HawkdoveError, Protocol, example_log, read_log
from hawkdove.commands.reading import add_log_options, log_from

HEAD = "meeting,round,agent,label"


def read(*lines, **options):
    return read_log(io.StringIO("\n".join(lines)), **options)


def values(log, name):
    return log.votes[name].astype("str").fillna("").tolist()


def test_the_smallest_log():
    log = read("Meeting,Agent,Label", "m,NA, raise", "m,b,", "m,c,NA", "m,d,Hold.")
    assert log.votes.dtypes.astype(str).to_dict() == {
        "meeting": "str", "round": "int64", "agent": "str", "label": "category", "case": "str"
    }  # fmt: skip
    assert values(log, "agent") == ["NA", "b", "c", "d"]
    assert values(log, "label") == ["Raise", "", "", "Hold"]
    assert (log.labels, log.protocol, log.missing) == (("Lower", "Hold", "Raise"), Protocol(1, "never"), 2)


def test_labels():
    rows = [HEAD, "m,0,a,10", "m,0,b,5.0", "m,0,c,-2", "m,0,d,+5"]
    assert read(*rows).labels == ("-2", "5", "10")
    assert values(read(*rows, labels=["-2", 5.0, 10]), "label") == ["10", "5", "-2", "5"]
    assert read(HEAD, "m,0,a,Some", "m,0,b,None", "m,0,c,some", ordered=False).labels == ("None", "Some")
    assert values(read(HEAD, "m,0,a,NA", labels=["NA", "EU"]), "label") == ["NA"]
    recoded = read(HEAD, "m,0,a,hike", "m,0,b,Abstain", recode={"Hike": "Raise", "abstain": None})
    assert values(recoded, "label") == ["Raise", ""]
    assert read(HEAD, "m,0,a,tied", labels=["Tied", "Won"]).outcomes().loc["m", "Tied"] == 1


def test_an_ordered_categorical_states_its_scale():
    frame = pd.DataFrame({"meeting": 1, "agent": ["a", "b"], "vote": ["Hike", "Cut"]})
    frame["vote"] = frame["vote"].astype(pd.CategoricalDtype(["Cut", "Stay", "Hike"], ordered=True))
    assert read_log(frame, columns={"label": "vote"}).labels == ("Cut", "Stay", "Hike")


def test_rows_are_sorted_and_rounds_may_start_at_one():
    log = read(HEAD, "z,Round 2,b,Hold", "y,1,a,Hold", "z,1,b,Raise", "z,1,a,Lower", turns=True)
    assert log.votes[["meeting", "round", "turn", "agent"]].to_numpy().tolist() == [
        ["z", 0, 0, "b"], ["z", 0, 1, "a"], ["z", 1, 0, "b"], ["y", 0, 0, "a"]
    ]  # fmt: skip
    log = read(f"{HEAD},turn", "m,0,a,Hold,7", "m,0,b,Hold,3", "m,0,c,Hold,3")
    assert (values(log, "agent"), values(log, "turn")) == (["b", "c", "a"], ["0", "0", "1"])


def test_spellings_of_one_name_or_day_are_one():
    log = read(HEAD, "2024-01-31,0,Ann Lee,Hold", "31 Jan 2024,1,ann  lee,Hold", "3/20/2024,0,Ann Lee ,Hold")
    assert set(log.votes["agent"]) == {"Ann Lee"}
    assert list(log.meetings) == ["2024-01-31", "2024-03-20"]
    for names in ["1.1", "1.10"], ["01/02/2024", "02/01/2024"], ["2024-01-31 09:00", "2024-01-31 15:00"]:
        assert list(read(HEAD, *(f"{name},0,a,Hold" for name in names)).meetings) == names


def test_what_is_written_once_holds_for_the_meeting_or_agent():
    log = read(f"{HEAD},truth,persona,case", "m,0,a,Hold,,Dove,q", "m,1,a,Hold,Raise,,", "n,0,a,Hold,,,")
    assert values(log, "truth") == ["Raise", "Raise", ""]
    assert values(log, "persona") == ["Dove"] * 3
    assert values(log, "case") == ["q", "q", "n"]


def test_personas_may_differ_between_arms_or_anonymous_seats():
    rows = [f"{HEAD},persona,group", "m,0,a,Hold,Dove,x", "n,0,a,Hold,Hawk,y"]
    assert read(*rows, anonymous=True).anonymous
    assert values(read(*rows, columns={"arm": "Group"}), "arm") == ["x", "y"]


@pytest.mark.parametrize("cells", [("2", "3"), ("B|A", "a;b;C"), ('"A, B"', "\"['A', 'B', 'C']\"")])
def test_options(cells):
    log = read(
        f"{HEAD},n", f"m,0,a,A,{cells[0]}", f"n,0,a,B,{cells[1]}", ordered=False, columns={"options": "n"}
    )
    assert values(log, "options") == ["A|B", "A|B|C"]
    assert log.allowed().tolist() == [[True, True], [True, True], [False, True]]


def test_columns_and_where():
    rows = [
        "day,who,label,final,turn,id,score",
        "d,a,x,Hold,x,007,1.5",
        "e,a,x,Raise,x,008,2",
        "f,a,x,x,x,9,",
    ]
    columns = {"meeting": "day", "agent": "who", "label": "final", "turn": None}
    log = read(*rows, columns=columns, where={"Day": ["d", "E"]})
    assert values(log, "label") == ["Hold", "Raise"]
    assert "turn" not in log.votes
    assert log.votes[["id", "score"]].to_dict("list") == {"id": ["007", "008"], "score": [1.5, 2]}


def test_a_log_can_be_read_again():
    log = example_log()
    assert read_log(log).digest == read_log(log, log.labels).digest == log.digest
    part = read_log(log, where={"truth": "Raise"})
    assert len(part.meetings) == 15
    assert part.protocol == log.protocol
    pd.testing.assert_frame_equal(part.evidence, log.evidence.loc[part.cases])
    assert read_log(log, where={"round": 1}).protocol.rounds == 1


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([HEAD, "m,0,a,Hold", "m,0,b,Hold", "m,0,A,Raise"], {}, "line 4: a duplicate vote.*on line 2"),
        ([HEAD, "m,0,a,Hold", "", "m,0,b,Hkie"], {}, "line 4: 'Hkie'.*not one of the labels"),
        ([f"{HEAD},truth", "m,0,a,Hold,Soon"], {}, "line 2: 'Soon' in column 'truth'"),
        (["meeting,member,label", "m,a,Hold"], {}, "no column 'agent'.*'member'.*columns="),
        ([HEAD, "m,0,a,Hold", "m,2,a,Hold"], {}, "line 3: meeting 'm' has round 2 but skips round 1"),
        ([HEAD, "m,0,a,Hold", "n,1,a,Hold"], {}, "line 3: meeting 'n' has round 1 but skips round 0"),
        ([HEAD, "m,0.5,a,Hold"], {}, "line 2.*whole number"),
        ([HEAD, "m,1000,a,Hold"], {}, "limit of 1,000 rounds"),
        ([HEAD, "m,0,a,Hold", ",0,b,Hold"], {}, "line 3.*'meeting' is empty"),
        ([HEAD, "xY,0,a,Hold", "xy,0,b,Hold"], {}, "line 3.*letter case"),
        ([HEAD], {}, "no votes"),
        ([f"{HEAD},persona", "m,0,a,Hold,Dove", "n,0,a,Hold,Hawk"], {}, "line 3.*on line 2.*anonymous=True"),
        *(
            ([f"{HEAD},{name}", "m,0,a,Hold,Hold", "m,0,b,Hold,Raise"], {}, f"line 3.*one {name}")
            for name in ("truth", "case", "arm")
        ),
        ([f"{HEAD},options", "m,0,a,Raise,2"], {}, "line 2: 'Raise'.*options"),
        ([f"{HEAD},options", "m,0,a,Raise,4"], {}, "line 2: '4'.*neither a list nor a count"),
        ([f"{HEAD},options", "m,0,a,x,2"], {"labels": ["x", "y|z"]}, r"cannot hold '\|'"),
        ([HEAD, "m,0,a,Agree", "m,0,b,Neutral"], {}, "unknown order"),
        ([HEAD, "m,0,a,EU", "m,0,b,NA"], {"ordered": False}, "line 3.*a label or a missing vote"),
        ([HEAD, "m,0,a,tied"], {"labels": ["tied", "won"]}, "confused with the result"),
        ([HEAD, "m,0,a,1"], {"labels": [1, "1.0"]}, "listed twice"),
        ([HEAD, "m,0,a,1"], {"labels": range(10**12)}, "more than 100 labels"),
        ([HEAD, "m,0,a,1"], {"labels": {1, 2}}, "no order"),
        ([HEAD, "m,0,a,A"], {"labels": "AB"}, "takes a list"),
        ([HEAD, "m,0,a,Hold"], {"columns": {"who": "agent"}}, "write {'agent': 'who'}"),
        ([HEAD, "m,0,a,Hold"], {"where": {"agent": "b"}}, "'b'.*Choose from 'a'"),
        ([HEAD, "m,0,a,Hold", "m,1,a,Hold"], {"protocol": Protocol(1)}, "a debate has 2"),
        ([HEAD, "m,0,a,Hold"], {"protocol": Protocol(1, decision="chair", chair="z")}, "Unknown chair"),
        (["meeting,truth,a,cpi", "m,1,1,3"], {"wide": "agents", "rate_before": 1}, "vote_columns="),
        (["meeting,agent,label,truth", "m,a,.05,.05"], {"rate_before": 5}, "same unit"),
        (["meeting,agent,vote_1,why_1", "m,a,Hold,x"], {"wide": "rounds"}, "vote_columns="),
    ],
)
def test_errors_name_the_place_and_the_fix(lines, options, message):
    with pytest.raises(HawkdoveError, match=message):
        read(*lines, **options)


def test_too_many_agents():
    with pytest.raises(HawkdoveError, match="100,000 agents"):
        read_log(pd.DataFrame({"meeting": 1, "agent": range(100_001), "label": "Hold"}))


def test_wide_tables():
    by_agent = read("meeting,truth,a,b", "m,Hold,Hold,Raise", "n,Lower,NA,Lower", wide="agents")
    long = read("meeting,truth,agent,label", "m,Hold,a,Hold", "m,Hold,b,Raise", "n,Lower,b,Lower")
    assert by_agent.digest == long.digest
    by_round = read("meeting,agent,r2,r1", "m,a,NA,Hold", "m,b,Hold,Raise", "n,a,NA,Hold", wide="rounds")
    long = read(HEAD, "m,0,a,Hold", "m,0,b,Raise", "m,1,a,", "m,1,b,Hold", "n,0,a,Hold")
    assert by_round.digest == long.digest


def test_rates_follow_the_calendar_whatever_the_order_of_rows():
    rows = ["meeting;truth;a;b", "2024-03-20;5,0;4,75;5,25", "2024-01-31;5,25;Raise;5", "Total;10,25;;"]
    log = read(*rows, wide="agents", vote_columns="a:b", rate_before=5)
    assert values(log, "label") == ["Lower", "Hold", "Raise", "Hold"]
    assert values(log, "truth") == ["Lower", "Lower", "Raise", "Raise"]


cell = st.sampled_from(
    ["", "0", "1", "2", "a", "A", "Hold", "raise", "NA", "2024-01-31", "1/2/2024", "a|b", "é"]
)
header = st.lists(
    st.sampled_from(["round", "turn", "persona", "truth", "case", "arm", "options", "x"]), unique=True
)


@given(
    header,
    st.data(),
    st.booleans(),
    st.sampled_from([None, "agents", "rounds"]),
    st.sampled_from([None, 1, "x"]),
)
def test_any_table_gives_a_log_or_one_clear_error(extra, data, ordered, wide, rate_before):
    names = [
        "meeting",
        *{None: ["agent", "label"], "agents": ["a", "b"], "rounds": ["agent", "r1"]}[wide],
        *extra,
    ]
    rows = data.draw(st.lists(st.lists(cell, min_size=len(names), max_size=len(names)), max_size=3))
    try:
        log = read(*map(",".join, [names, *rows]), ordered=ordered, wide=wide, rate_before=rate_before)
    except HawkdoveError:
        return
    assert read_log(log.votes, log.labels, ordered).outcomes().equals(log.outcomes())


def test_command_line_options(tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text("day,bank,was,a,b\nunits,,%,%,%\nm,X,1,1,up\nn,Y,1,2,2\no,Z,1,0,1\n")
    parser = argparse.ArgumentParser()
    add_log_options(parser)
    words = (
        "--column meeting=day --wide agents --vote-columns a:b --rate-before was --skip 2 --recode up=Hike"
    )
    args = parser.parse_args(f"{words} --labels Cut,Stay,Hike --where bank=X --where bank=Z".split())
    assert values(log_from(path, args), "label") == ["Stay", "Hike", "Cut", "Stay"]


def test_reading_loads_neither_jax_nor_the_runner():
    code = (
        "import sys, hawkdove; hawkdove.example_log(); sys.exit(bool({'jax', 'debate'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
