import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

import hawkdove as hd

OLD = Path(__file__).parents[1] / "stored" / "fits" / "one_round.nc"
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit.nc"
    hd.load(OLD).save(path)
    return path


def zeroed(content, at):
    return content[:at] + bytes(len(content[at : at + 4096])) + content[at + 4096 :]


def assert_refused(path, content=None):
    if content is not None:
        path.unlink(missing_ok=True)
        path.write_bytes(content)
    with pytest.raises(hd.HawkdoveError, match="damaged"):
        hd.load(path)


def test_any_damage_to_a_new_file_is_refused(new, tmp_path):
    whole, path = new.read_bytes(), tmp_path / "fit.nc"
    for at in [*range(0, len(whole), 2039), len(whole) - 70, len(whole) - 1]:
        assert_refused(path, zeroed(whole, at))
        assert_refused(path, whole[:at])
        assert_refused(path, whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])


def test_a_new_file_is_still_netcdf(new):
    with xr.open_datatree(new) as tree:
        assert tree["posterior"]["lean"].shape == (2, 20, 1, 4)


@pytest.mark.parametrize("step", [16_381, pytest.param(2039, marks=pytest.mark.slow)])
def test_an_old_file_with_a_block_zeroed_or_cut_short_is_refused_or_unharmed(tmp_path, step):
    whole, path, fit = OLD.read_bytes(), tmp_path / "fit.nc", hd.load(OLD)
    for at in range(0, len(whole), step):
        assert_refused(path, whole[:at])
        path.write_bytes(zeroed(whole, at))
        try:
            loaded = hd.load(path)
        except hd.HawkdoveError:
            continue
        assert loaded.log.digest == fit.log.digest and loaded.agents().equals(fit.agents())


def test_a_broken_heap_of_strings_does_not_hang(tmp_path):
    whole = OLD.read_bytes()
    at = whole.index(b"GCOL") + 48
    assert_refused(tmp_path / "fit.nc", whole[:at] + bytes(64) + whole[at + 64 :])


@pytest.mark.parametrize(
    ("name", "where", "value"),
    [
        ("posterior/lean", np.s_[1, 3:6], 0),
        ("posterior/lean", np.s_[0, 0, 0, 0], 1e9),
        ("posterior/slopes", np.s_[0, 0, 0, 0], np.nan),
        ("posterior/precision", np.s_[0, 0], -3),
        ("posterior/emission", np.s_[0, 0, 0, 0], 0.25),
        ("cases/evidence", np.s_[1, 7], 0),
        ("sample_stats/lp", np.s_[1], 0),
        ("votes/column_0", np.s_[20:30], 0),
        ("votes/column_1", np.s_[20], 4),
        ("votes/column_2", np.s_[20:30], 0),
        ("evidence/column_0", np.s_[3:6], 0),
    ],
)
def test_an_old_file_with_impossible_values_is_refused(tmp_path, name, where, value):
    path = Path(shutil.copy(OLD, tmp_path))
    with h5py.File(path, "r+") as file:
        file[name][where] = value
    assert_refused(path)


FULL_DISK = """
import gc, resource, sys
import hawkdove as hd

source, path = sys.argv[1:]
fit, limits = hd.load(source), resource.getrlimit(resource.RLIMIT_FSIZE)
fit.save(path)
before = open(path, "rb").read()
for room in 0, 3000, 40_000, len(before) - 100, len(before) - 1:
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        fit.save(path)
    except hd.HawkdoveError as error:
        print(error)
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    gc.collect()
    assert open(path, "rb").read() == before
fit.save(path)
"""


@pytest.mark.slow
def test_a_save_without_room_costs_neither_the_fit_nor_the_earlier_file(tmp_path):
    path = tmp_path / "fit.nc"
    done = subprocess.run([sys.executable, "-c", FULL_DISK, OLD, path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count(f"Cannot write {path}: File too large") == 5
    assert list(tmp_path.iterdir()) == [path]
    assert hd.load(path).agents().equals(hd.load(OLD).agents())
