import csv
import io
import re
import shutil
import subprocess

import hostile
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pypdf import PdfReader

import hawkdove as hd
from beliefs.results import noted

WARNING = "THE FIT HAS NOT CONVERGED"
texts = st.text("ab1 _*`[]()<>|\\&;#$~!:=+-@\"',\n", min_size=1, max_size=12).filter(str.strip)


def rendered(markdown):
    return BeautifulSoup(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown), "lxml")


def cells(markdown):
    return [[cell.text for cell in row.select("th, td")] for row in rendered(markdown).select("tr")]


def test_intervals_follow_their_estimates():
    frame = pd.DataFrame(
        {"n": [3, 4], "x": [-0.001, np.nan], "x_low": [-1.0, np.nan], "x_high": [2.0, np.nan], "void": np.nan}
        | {
            "change": 1.0,
            "low": 0.0,
            "high": 2.0,
            "rerun_low": 3.0,
            "rerun_high": 4.0,
            "held": [True, False],
        },
        pd.Index(["a", "b"], name="agent"),
    )
    assert cells(hd.table(frame, digits=1)) == [
        ["Agent", "N", "X", "Change", "Rerun", "Held"],
        ["a", "3", "0.0 [−1.0, 2.0]", "1.0 [0.0, 2.0]", "[3.0, 4.0]", "yes"],
        ["b", "4", "", "1.0 [0.0, 2.0]", "[3.0, 4.0]", "no"],
    ]


@given(st.lists(texts, min_size=1, max_size=3), texts)
def test_markdown_shows_any_text_as_it_is(names, note):
    markdown = hd.table(noted(pd.DataFrame({"name": names, "n": 1}), [note]))
    assert cells(markdown)[1:] == [[" ".join(name.split()), "1"] for name in names]
    assert rendered(markdown).p.text == " ".join(["Note:", *note.split()])
    assert not rendered(markdown).select("td *, p *")


@given(st.lists(texts, min_size=1, max_size=3))
def test_csv_holds_no_formula_and_loses_nothing(names):
    frame = pd.DataFrame({"=x": -1 / 3}, pd.Index(names, name="agent"))
    head, *rows = csv.reader(io.StringIO(hd.table(frame, "csv"), newline=""))
    assert head == ["agent", "'=x"]
    for name, (cell, number) in zip(names, rows, strict=True):
        assert cell in (name, f"'{name}") and float(number) == -1 / 3
        assert not cell.lstrip().startswith(tuple("=+-@")) or re.fullmatch(r"[-+]\d+", cell)


@pytest.mark.parametrize("suffix", ["tex", "md", "csv"])
def test_files_carry_the_warning(tmp_path, suffix):
    text = hd.table(hostile.fit(), tmp_path / f"agents.{suffix}", columns="lean")
    assert WARNING in text
    assert (tmp_path / f"agents.{suffix}").read_bytes().decode("utf-8-sig") == text


def test_a_chosen_column_keeps_its_mark(example_fit):
    head, *rows = cells(hd.table(example_fit, columns=["openness"]))
    assert head == ["Agent", "Openness", "On prior"]
    assert {row[0] for row in rows if row[2]} == {"neutral_1", "neutral_2", "neutral_3"}
    assert "prior" not in hd.table(example_fit, columns="lean")


def test_labels_keep_their_spelling():
    assert cells(hd.table(hostile.fit().emission()))[0] == ["Stance", *hostile.LABELS]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "word"}, "'latex'"),
        ({"to": "nowhere/a.tex"}, "folder that exists"),
        ({"columns": "leen"}, "Did you mean 'lean'"),
        ({"digits": -1}, "digits"),
        ({"label": "a}"}, "label"),
        ({"result": {"scores": pd.DataFrame()}}, "Pick one of 'scores'"),
        ({"result": 3}, "not a int"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(hd.HawkdoveError, match=message):
        hd.table(**{"result": pd.DataFrame({"lean": [1.0]})} | options)


def test_methods_take_their_numbers_from_the_fit(example_fit):
    text, health = hd.methods(example_fit), example_fit.diagnostics
    median, sd = example_fit.design.options.priors.openness
    facts = ["805 votes", "7 members", "60 meetings", "4 chains", "seed 0", f"openness ({median:g}, {sd:g})"]
    facts += [f"{health.max_rhat:.3f}", f"hawkdove {hd.__version__}", hd.example_log().digest, "neutral_1"]
    assert [fact for fact in facts if fact not in text] == []
    assert WARNING not in text and "drift" not in text
    awkward = hd.methods(hostile.fit())
    assert awkward.startswith(WARNING) and "2 chains of 40 draws" in awkward and "2 arms" in awkward


@pytest.mark.slow
def test_latex_compiles_and_prints_names_as_they_are(tmp_path, example_fit):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex: run .ci/system")
    names = [*hostile.NAMES, "[1cm]", "*star", "a--b", "\\input{x}", "#1~2", "Høyland", "θ ≤ κ → é"]
    awkward = noted(pd.DataFrame({"50%_&": -1.0}, pd.Index(names, name="agent")), ["5% of $x_1"])
    long = noted(pd.DataFrame({"n": range(150)}, [f"row{i}x" for i in range(150)]), ["Last words."])
    results = [hostile.fit(), hostile.fit().emission(), example_fit, example_fit.stances(), awkward, long]
    results += [example_fit.beliefs().head(), *hd.score(hostile.fit().log, draws=100).values()]
    body = [hd.table(r, "latex", caption="R&D at 5%", label=f"tab:t_{i}") for i, r in enumerate(results)]
    body += [hd.methods(fit, "latex") for fit in (example_fit, hostile.fit())]
    (tmp_path / "paper.tex").write_text(
        "\\documentclass{article}\\usepackage[T1]{fontenc}\\usepackage{lmodern,booktabs,graphicx,longtable}\n"
        "\\begin{document}\\sloppy\n" + "\n\\clearpage\n".join(body) + "\n\\end{document}\n"
    )
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-3000:]
    printed = "".join(
        "".join(page.extract_text() for page in PdfReader(tmp_path / "paper.pdf").pages).split()
    )
    expected = [name.replace("^", "") for name in names[1:-1]] + [
        "R&D at 5%",
        "5% of $x_1",
        "row149x",
        WARNING,
    ]
    assert [text for text in expected if "".join(text.split()) not in printed] == []
