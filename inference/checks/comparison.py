"""`compare`: the models and their rivals on cases that they have not seen."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from beliefs.caveats import Remark, Said
from beliefs.errors import HawkdoveError, unknown, whole
from beliefs.features import Features
from beliefs.log import Log
from beliefs.results import Table, noted
from inference.checks import refits
from inference.checks.baselines import RIVALS, rival_scores
from inference.checks.marginal import marginal
from inference.model.design import Design
from inference.model.options import Model, Options
from inference.model.pooling import Roster
from inference.result import Fit
from inference.sampling.driver import Effort
from inference.workers import parallel_map

PARTS = ("opening", "later")
FEW_CASES = 20


class Scored(NamedTuple):
    """One model on some cases. Arrays are ``[part, case]``."""

    score: np.ndarray
    variance: np.ndarray
    converged: bool


def split(log: Log, options: Options, held: np.ndarray) -> tuple[Design, Design]:
    """The design without the ``held`` cases, and the whole log's under the features learnt from it.

    Both keep the whole roster, so a member with no training votes is drawn from its persona's prior.
    """
    every = Design(log, options, Features(), Roster.of(log, options.drift))
    train = every.only(np.setdiff1d(np.arange(len(log.cases)), held))
    features = Features.learn(train.log.evidence)
    return replace(train, features=features), replace(every, features=features)


def _score_model(log: Log, options: Options, held: np.ndarray, effort: Effort, seed: int) -> Scored:
    train, every = split(log, options, held)
    fit = refits.refit(train, effort, seed)
    return Scored(*marginal(every, held, fit.draws.some(4000), train.usual_peers, seed), refits.mixed(fit))


def _score_rival(log: Log, name: str, held: np.ndarray) -> Scored:
    score = rival_scores(RIVALS[name], split(log, Options(), held)[1], held)
    return Scored(score, np.zeros_like(score), True)


def _contenders(
    log: Log, models: Iterable[str] | None, variants: Mapping[str, Mapping[str, Any]], given: dict[str, Any]
) -> dict[str, Options | None]:
    """Each row's options, or None for a rival. The model that was asked for comes first."""
    known, first = [*get_args(Model), *RIVALS], refits.options_of(log, given)
    names = [first.model, *known] if models is None else [models] if isinstance(models, str) else models
    found: dict[str, Options | None] = {}
    for name in names:
        if name not in known:
            raise unknown("model", name, known)
        own = {"model": name} | ({} if name == "full" else {"speaker_weights": False})
        found[name] = None if name in RIVALS else refits.options_of(log, given | own)
    if not isinstance(variants, Mapping) or not all(isinstance(each, Mapping) for each in variants.values()):
        raise HawkdoveError("variants maps a name to options of fit, such as {'mine': {'stances': 3}}.")
    for name, changes in variants.items():
        if name in known:
            raise HawkdoveError(f"{name!r} is the name of a model. Give the variant another.")
        found[name] = refits.options_of(log, given | dict(changes))
    if not found:
        raise HawkdoveError("There is nothing to compare. Leave models= out for all of them.")
    for options in filter(
        None, found.values()
    ):  # refuse what does not suit this log before any worker starts
        Design(log, options, Features(), Roster.of(log, options.drift))
    return found


def _votes_per_case(log: Log) -> np.ndarray:
    """``[part, case]``: the readable ones."""
    votes, counts = log.votes, np.zeros((2, len(log.cases)), int)
    places = np.minimum(votes["round"], 1), pd.factorize(votes["case"])[0]
    np.add.at(counts, places, votes["label"].notna().to_numpy())
    return counts


def _folds(counts: np.ndarray, folds: int, seed: int) -> list[np.ndarray]:
    """Deal out the cases that have votes at random, those that were debated evenly."""
    cases = np.random.default_rng(seed).permutation(np.flatnonzero(counts.any(0)))
    if len(cases) < folds:
        raise HawkdoveError(
            f"{folds} folds need as many cases with a readable vote, and the log has {len(cases)}. "
            "Use fewer folds=, or a longer log."
        )
    cases = cases[np.argsort(counts[1, cases] == 0, kind="stable")]
    return [np.sort(cases[fold::folds]) for fold in range(folds)]


def paired(scores: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From ``[model, case]``: the score per vote, its difference from the first model's, and its SE."""
    scores, votes = scores[:, votes > 0], votes[votes > 0]
    if not len(votes):
        return (np.full(len(scores), np.nan),) * 3
    mean = scores.sum(1) / votes.sum()
    surprise = scores - scores[0] - (mean - mean[0])[:, None] * votes
    correction = len(votes) / (len(votes) - 1) if len(votes) > 1 else np.nan
    return mean, mean - mean[0], np.sqrt(correction * (surprise**2).sum(1)) / votes.sum()


def _summary(names: list[str], scores: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    columns: dict[str, np.ndarray] = {}
    for i, part in enumerate(PARTS):
        columns |= dict(
            zip((part, f"{part}_diff", f"{part}_se"), paired(scores[:, i], counts[i]), strict=True)
        )
    return pd.DataFrame(columns, pd.Index(names, name="model"))


def _legend(names: list[str], counts: np.ndarray) -> str:
    return (
        f"Log probability per vote of held-out cases ({counts[0].sum():,} opening votes, {counts[1].sum():,} "
        f"later ones); higher is better. Differences are from {names[0]!r}, with errors paired by case."
    )


def _caveats(names: list[str], found: list[list[Scored]], counts: np.ndarray) -> list[Said]:
    notes: list[Said] = []
    for name, folds in zip(names, found, strict=True):
        if failed := sum(not fold.converged for fold in folds):
            warning = (
                f"{name!r} HAS NOT CONVERGED in {failed} of {len(folds)} folds ({refits.STANDARD}). "
                "Compare again with more draws=, warmup= or retries=."
            )
            notes.append(Remark(warning, is_warning=True))
        score = np.hstack([fold.score for fold in folds]).sum(1)
        variance = np.hstack([fold.variance for fold in folds]).sum(1)
        if (np.sqrt(variance) > np.maximum(0.005 * np.abs(score), 1)).any():
            error = (np.sqrt(variance) / np.maximum(counts.sum(1), 1)).max()
            notes.append(f"The scores of {name!r} carry a simulation error of about {error:.2g} per vote.")
    if (cases := int((counts[int(counts[1].any())] > 0).sum())) < FEW_CASES:
        notes.append(f"Standard errors that rest on {cases} cases are rough.")
    return notes


def compare(
    source: Log | Fit,
    models: Iterable[str] | None = None,
    seed: int = 0,
    *,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    folds: int = 5,
    by_case: bool = False,
    chains: int = 2,
    draws: int = 400,
    warmup: int = 160,
    retries: int = 2,
    jobs: int = -1,
    progress: bool = True,
    **options: Any,
) -> Table:
    """Score models on whole held-out cases, with everything fitted inside each fold.

    ``opening`` and ``later`` are log probabilities per vote, the later ones given earlier rounds.
    ``*_diff`` is the difference from the first row, and ``*_se`` its standard error, paired by case.

    Args:
        source: A log, or a fit whose log and options are used.
        models: Any of ``"full"``, ``"lemma2"``, ``"no-peers"``, ``"transitions"``, ``"friedkin-johnsen"`` and
            ``"boosting"``. All by default.
        variants: Further rows, each a name and the options of `fit` that it changes.
        by_case: Return each model's log probability of each case instead.
        retries: How often a fold that has not converged is fitted again, twice as long each time.
        jobs: How many joblib workers; −1 is one per core.
        options: Those of `fit` that define the model, such as ``stances`` and ``priors``.
    """
    log, given = refits.log_and_options(source, "compare")
    whole(0, seed=seed)
    whole(2, folds=folds)
    effort = Effort(chains, draws, warmup, retries)
    contenders, counts = _contenders(log, models, variants or {}, given | options), _votes_per_case(log)
    names, held = list(contenders), _folds(counts, folds, seed)
    work = [
        partial(_score_model, log, model, cases, effort, seed)
        if model
        else partial(_score_rival, log, name, cases)
        for cases in held
        for name, model in contenders.items()
    ]
    results = parallel_map(work, jobs, progress, "Folds")
    found, scores = (
        [results[i :: len(names)] for i in range(len(names))],
        np.zeros((len(names), *counts.shape)),
    )
    scores[..., np.concatenate(held)] = [np.hstack([fold.score for fold in each]) for each in found]
    notes = _caveats(names, found, counts)
    if by_case:
        index = pd.MultiIndex.from_product([names, log.cases], names=["model", "case"])
        columns = {part: scores[:, i].ravel() for i, part in enumerate(PARTS)}
        columns |= {f"{part}_votes": np.tile(counts[i], len(names)) for i, part in enumerate(PARTS)}
        return noted(pd.DataFrame(columns, index), notes)
    converged = [all(fold.converged for fold in each) for each in found]
    return noted(
        _summary(names, scores, counts).assign(converged=converged), [_legend(names, counts), *notes]
    )
