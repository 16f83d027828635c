"""A fit as one netCDF file of plain arrays."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from beliefs import outputs
from beliefs.errors import HawkdoveError
from beliefs.features import Features
from beliefs.log import Log
from beliefs.rules import Protocol
from inference.export import dataset
from inference.model.design import Design
from inference.model.draws import Draws
from inference.model.options import Options
from inference.model.pooling import Roster
from inference.model.priors import Priors
from inference.model.terms import POOLED_WEIGHTS, WEIGHTS
from inference.posterior import Posterior
from inference.sampling.convergence import Convergence
from inference.storage import netcdf, plausibility

FORMAT = "hawkdove-fit"
VERSION = 2
"""Format 2 ends in a checksum, and its log may say who heard whom."""


def _is_saved_fit(path: Path) -> bool:
    """Judged by its first bytes, which hold the root's attributes, so that a damaged fit can be replaced."""
    start = outputs.head(path)
    return start.startswith(b"\x89HDF") and FORMAT.encode() in start


SAVED_FIT = outputs.Kind("a saved fit", _is_saved_fit)


def _pack(name: str, cells: pd.Series) -> dict[str, xr.DataArray]:
    """Numbers stay as they are. Anything else becomes codes, and its distinct values as UTF-8 JSON."""
    about = {"column": json.dumps(cells.name), "type": "str" if cells.dtype == object else str(cells.dtype)}
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "if":
        return {name: xr.DataArray(cells.to_numpy(), dims="row", attrs=about)}
    codes, distinct = pd.factorize(cells)
    text = json.dumps(distinct.tolist(), default=str).encode()
    return {
        name: xr.DataArray(codes.astype(np.int32), dims="row", attrs=about),
        f"{name}_values": xr.DataArray(np.frombuffer(text, np.uint8), dims=f"{name}_byte"),
    }


def _packed(frame: pd.DataFrame) -> xr.Dataset:
    columns = [_pack(f"column_{i}", cells) for i, (_, cells) in enumerate(frame.items())]
    return xr.Dataset({name: array for column in columns for name, array in column.items()})


def _unpacked(group: xr.DataTree) -> pd.DataFrame:
    columns = {}
    for i in range(sum("column" in array.attrs for array in group.data_vars.values())):
        array = group[f"column_{i}"]
        cells = pd.Series(array.to_numpy())
        if f"column_{i}_values" in group:
            distinct = json.loads(group[f"column_{i}_values"].to_numpy().tobytes())
            plausibility.check_codes(cells.to_numpy(), distinct)
            cells = pd.Series(np.array([*distinct, None], object)[cells], dtype=object)
            cells = cells.astype(array.attrs["type"])
        columns[json.loads(array.attrs["column"])] = cells
    return pd.DataFrame(columns)


def write(fit: Posterior, path: Path) -> None:
    """Replace ``path`` only once the whole file is written."""
    design, draws, log = fit.design, fit.draws, fit.log
    about = {
        "log": {"labels": log.labels, "ordered": bool(log.ordered), "anonymous": bool(log.anonymous)},
        "protocol": asdict(log.protocol),
        "options": asdict(design.options),
        "features": {"indicators": design.features.indicators, "texts": design.features.texts},
        "convergence": fit.convergence._asdict(),
        "settings": dict(fit.settings),
        "stride": draws.stride,
    }
    scaling = {k: ([f"{k}_{axis}" for axis in range(v.ndim)], v) for k, v in design.features.arrays.items()}
    groups = {
        "/": xr.Dataset(
            attrs={"format": FORMAT, "format_version": VERSION, "about": json.dumps(about, default=int)}
        ),
        "posterior": dataset(design, draws.terms),
        "cases": dataset(design, {"evidence": draws.evidence}, draws.stride),
        "sample_stats": dataset(design, draws.stats),
        "votes": _packed(log.votes),
        "features": xr.Dataset(scaling),
    }
    if log.evidence is not None:
        groups["evidence"] = _packed(log.evidence)
    with outputs.replacing(path, SAVED_FIT) as draft:
        netcdf.write(xr.DataTree.from_dict(groups), draft)


def _arrays(group: xr.DataTree) -> dict[str, np.ndarray]:
    return {str(name): array.to_numpy() for name, array in group.data_vars.items()}


def _lacking_off(design: Design, terms: dict[str, np.ndarray]) -> tuple[Design, dict[str, np.ndarray]]:
    """With each weight that the file is too old to have switched off."""
    lacking = {
        weight.name: np.full(
            (
                *terms["lean"].shape[:2],
                len(design.roster.members if weight in POOLED_WEIGHTS else design.roster.arms),
            ),
            weight.otherwise,
            np.float32,
        )
        for weight in WEIGHTS
        if weight.name not in terms and weight.otherwise is not None
    }
    options = replace(design.options, without=(*design.options.without, *lacking))
    return replace(design, options=options), terms | lacking


def _restored(tree: xr.DataTree) -> tuple[Design, Draws, Convergence, dict[str, Any]]:
    about = json.loads(tree.attrs["about"])
    labels, ordered = tuple(about["log"]["labels"]), about["log"]["ordered"]
    votes = _unpacked(tree.children["votes"])
    for name in votes.columns.intersection(["label", "truth"]):
        votes[name] = pd.Categorical(votes[name].astype(object), labels, ordered)
    if tree.attrs["format_version"] == 1:  # such a column was the user's own, and played no part in the fit
        votes = votes.rename(columns={"heard": "heard (not fitted)"})
    evidence = None
    if "evidence" in tree.children:
        cases = pd.Index(votes["case"].unique(), name="case")
        evidence = _unpacked(tree.children["evidence"]).reindex(range(len(cases))).set_axis(cases)
    log = Log(votes, labels, Protocol(**about["protocol"]), ordered, about["log"]["anonymous"], evidence)
    options = Options(**about["options"] | {"priors": Priors(**about["options"]["priors"])})
    names = about["features"]
    features = Features(tuple(names["indicators"]), tuple(names["texts"]), _arrays(tree.children["features"]))
    terms, cases_, stats = (_arrays(tree.children[name]) for name in ("posterior", "cases", "sample_stats"))
    design, terms = _lacking_off(Design(log, options, features, Roster.of(log, options.drift)), terms)
    draws = Draws(terms, cases_["evidence"], about["stride"], stats)
    return design, draws, Convergence(**about["convergence"]), about["settings"]


def _check_unsummed(design: Design, draws: Draws) -> None:
    plausibility.check_log(design.log, design.features)
    plausibility.check_stats(draws.stats)
    for name, values in (draws.terms | {"evidence": draws.evidence}).items():
        plausibility.check_draws(name, values)


def read(path: Path) -> tuple[Design, Draws, Convergence, dict[str, Any]]:
    """The fields of the `Fit` in a file."""
    if not path.is_file():
        raise HawkdoveError(f"There is no file {path}.")
    try:
        summed = netcdf.verify(path)
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            version = tree.attrs["format_version"]
            if tree.attrs["format"] != FORMAT or (1 < version <= VERSION and not summed):
                raise ValueError("The format's name or the checksum is missing.")
            if version <= VERSION:
                fields = _restored(tree)
                if not summed:
                    _check_unsummed(*fields[:2])
                return fields
    except (PermissionError, MemoryError, ImportError):
        raise
    except Exception as error:  # HDF5 and its wrappers report damage by errors of every kind
        raise HawkdoveError(
            f"{path} is not a saved fit, or is damaged. Write one with Fit.save or hawkdove fit --out."
        ) from error
    raise HawkdoveError(f"{path} was saved by a newer hawkdove. Upgrade to open it.")
