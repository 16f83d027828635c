"""No output replaces a file of another kind, whatever its name, and each replaces its own."""

import os
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import hawkdove as hd
from hawkdove.cli import main

STORED = Path(__file__).parents[1] / "stored" / "fits" / "one_round.nc"
SEVEN = str(Path(hd.__file__).parent / "example" / "seven.csv")
FILES = {
    "journal": b'{"format":"hawkdove-journal","version":1}\n',
    "log": b"meeting,agent,label\nm,a,Hold\n",
    "log from Excel": b"\xef\xbb\xbfmeeting,round,agent,label,notes\r\nm,0,a,Hold,late\r\n",
    "log with other names": b"question,seat,answer\r\nq,1,A\r\n",
    "evidence": b"meeting,rate_low,rate_high\r\nm,5.25,5.5\r\n",
    "members": b"agent,persona\r\nAda,dove\r\n",
    "speech": b"# Remarks\n\n| a |\n|---|\n| 1 |\n",
    "page": b"<!doctype html><title>Beige Book</title>",
    "netCDF data": bytes(xr.Dataset({"rate": ("day", [1.0])}).to_netcdf(engine="h5netcdf")),
    "fit": STORED.read_bytes(),
}


@pytest.fixture(scope="module")
def fit():
    return hd.load(STORED)


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Each call starts an empty cache folder, as on another computer."""

    def fresh():
        folder = tmp_path_factory.mktemp("cache")
        monkeypatch.setattr("platformdirs.user_cache_path", lambda *_: folder)

    fresh()
    return fresh


@pytest.mark.parametrize("name", FILES)
def test_no_output_replaces_another_kind_of_file(fit, tmp_path, name):
    agents, beliefs = fit.agents(), fit.beliefs()
    writers = [(suffix, lambda path: hd.table(agents, path)) for suffix in ("csv", "md", "tex")]
    writers += [("csv", lambda path: hd.table(beliefs, path)), ("html", lambda path: hd.report(fit, path))]
    writers += [("csv", lambda path: hd.table(fit.log.votes[["meeting", "agent", "label"]], path))]
    writers += [("nc", fit.save), ("csv", fit.save)] * (name != "fit")
    for suffix, write in writers:
        path = tmp_path / f"mine.{suffix}"
        path.write_bytes(FILES[name])
        with pytest.raises(hd.HawkdoveError, match="exists and is not"):
            write(path)
        assert path.read_bytes() == FILES[name]
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("words", "file"),
    [
        (["fit", SEVEN, "--out", "mine.nc"], "mine.nc"),
        (["report", SEVEN], "report.html"),
        (["demo"], "hawkdove-demo.png"),
        (["demo"], "hawkdove-demo.html"),
    ],
)
def test_commands_refuse_before_they_fit(words, file, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hd, "fit", lambda *_, **__: pytest.fail("The fit began."))
    for name in "journal", "log", "netCDF data":
        Path(file).write_bytes(FILES[name])
        assert main(words) == 1
        assert f"{file} exists and is not" in capsys.readouterr().err
        assert Path(file).read_bytes() == FILES[name]


@pytest.mark.parametrize("suffix", ["csv", "md", "tex"])
def test_a_table_replaces_an_earlier_one(fit, tmp_path, suffix):
    path, beliefs = tmp_path / f"table.{suffix}", fit.beliefs()
    path.touch()
    plain = pd.DataFrame({"x": [1]})
    for result in fit, fit.agents(0.5)[["lean"]], plain, plain + 1, fit.emission(), beliefs, beliefs.head(3):
        text = hd.table(result, path, caption="Zoë's")
        assert path.read_bytes().decode("utf-8-sig") == text


def test_a_result_replaces_its_export_from_another_computer(fit, tmp_path, cache):
    path = tmp_path / "agents.csv"
    for result, columns in (fit, None), (fit, "lean"), (fit.agents(0.5), None):
        text = hd.table(result, path, columns=columns)
        assert path.read_bytes().decode("utf-8-sig") == text
        cache()


def test_an_exported_log_is_a_log(fit, tmp_path):
    path = tmp_path / "votes.csv"
    hd.table(fit.log.votes.head(), path)
    hd.table(fit.log.votes, path)
    with pytest.raises(hd.HawkdoveError, match="exists and is not"):
        hd.table(fit, path)
    assert len(hd.read_log(path).votes) == 48


def test_a_link_and_permissions_are_kept(fit, tmp_path):
    real, link = tmp_path / "real.nc", tmp_path / "link.nc"
    real.touch(0o600)
    link.symlink_to(real)
    fit.save(link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert hd.load(real).log.digest == fit.log.digest


def test_a_pipe_is_refused(fit, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(hd.HawkdoveError, match="name a file"):
        fit.save(tmp_path / "pipe")
