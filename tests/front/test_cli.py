import json
import subprocess
import sys
from importlib.resources import files

import pytest

import hawkdove as hd
from hawkdove.cli import VERBS, main

SEVEN = str(files("hawkdove") / "example" / "seven.csv")


@pytest.fixture(scope="module")
def saved(example_fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "fit.nc"
    example_fit.save(path)
    return str(path)


def python(code, cwd=None):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=cwd, check=False)


def test_help_and_reading_a_log_do_not_load_jax():
    code = f"""
import contextlib, sys, hawkdove as hd
from hawkdove.cli import main
runners = ["run", "profile"]  # their options come from the protocols
for verb in sorted({list(VERBS)}, key=runners.count):
    with contextlib.suppress(SystemExit):
        main([verb, "--help"])
    assert verb in runners or "pandas" not in sys.modules
hd.example_log(), hd.run
assert "jax" not in sys.modules
"""
    result = python(code)
    assert (result.returncode, result.stderr) == (0, "")


def test_every_public_name_loads():
    assert all(getattr(hd, name) is not None for name in hd.__all__)


@pytest.mark.parametrize(
    ("package", "name"), [("debate", "run"), ("inference", "fit"), ("beliefs", "read_log")]
)
def test_a_file_that_shadows_one_of_our_packages_is_named(tmp_path, package, name):
    (tmp_path / f"{package}.py").write_text("raise SystemExit('ran')")
    assert (
        f"{package}.py shadows hawkdove's own" in python(f"import hawkdove; hawkdove.{name}", tmp_path).stderr
    )


def test_fit_prints_and_saves(tmp_path, capsys, example_fit):
    evidence, out = SEVEN.replace("seven", "evidence"), tmp_path / "fit.nc"
    short = ["--draws", "25", "--warmup", "20", "--retries", "0"]
    assert main(["fit", SEVEN, "--evidence", evidence, "--out", str(out), "--json", *short]) == 0
    printed = capsys.readouterr()
    result = json.loads(printed.out)
    assert [row["agent"] for row in result["agents"]] == list(hd.load(out).agents().index)
    assert result["diagnostics"]["ok"] is False
    assert "NOT CONVERGED" in result["notes"][0]
    assert "Preparing" in printed.err


def test_what_if_gives_the_librarys_numbers(saved, example_fit, capsys):
    options = [
        "--add",
        "Strong Hawkish",
        "--remove",
        "strong_dove",
        "--shift",
        "inflation=1",
        "--rounds",
        "2",
    ]
    assert main(["what-if", saved, *options, "--meetings", "2000-02-02", "2000-12-19", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)["summary"]
    change = {"shift": {"inflation": 1}, "rounds": 2}
    expected = example_fit.what_if(
        "Strong Hawkish", "strong_dove", ["2000-02-02", "2000-12-19"], **change
    ).summary()
    assert [row["scenario"] for row in printed] == pytest.approx(list(expected["scenario"]), abs=1e-9)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "nowhere.csv"], "nowhere.csv"),
        (["fit", SEVEN, "--out", SEVEN], "is an input"),
        (["fit", SEVEN, "--out", "no/such/fit.nc"], "folder that exists"),
        (["fit", SEVEN, "--labels", "Abstain,Hold,Raise"], "Lower"),
        (["what-if", "SAVED", "--add", "Hawk"], "Unknown persona"),
        (["what-if", "SAVED", "--model", "lemma2"], "already fitted"),
    ],
)
def test_bad_input_gets_one_line_and_no_traceback(words, message, saved, capsys):
    assert main([saved if word == "SAVED" else word for word in words]) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
