"""The tables of a fit: agents, stances, the emission and the belief behind each vote."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from scipy.sparse import csr_array

from beliefs import update
from beliefs.caveats import Remark, Said
from beliefs.errors import HawkdoveError, listing
from beliefs.results import Table, estimate, noted
from inference.caveats import OnPriorColumn
from inference.compiling import compiled
from inference.diagnostics import experience
from inference.model import likelihood
from inference.model.design import Data, Design
from inference.model.draws import stance_names
from inference.model.evidence import with_values
from inference.model.hierarchy import Terms
from inference.posterior import Posterior

WORK = 1e8
"""Tables over many rows average over fewer draws, to keep rows times draws near this."""
_SITUATIONS = {"openness": "peers", "stubbornness": "own"}
"""The column of `experience` that informs each of a member's weights."""
_WEIGHT_COLUMNS = tuple(f"{term}{end}" for term in _SITUATIONS for end in ("", "_low", "_high"))


def _against_colleagues(design: Design, leans: np.ndarray) -> np.ndarray:
    """Each spell's lean less the mean of those it sat beside, weighted by meetings together."""
    seats = pd.factorize(design.log.votes["meeting"])[0], design.roster.spell
    sat = csr_array((np.ones(len(design.case)), seats)).sign()
    together, member = (sat.T @ sat).toarray(), design.pooling.member
    together[member[:, None] == member] = 0
    with np.errstate(invalid="ignore"):
        return leans - leans @ (together / together.sum(0))


def _p_positive(draws: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(draws[0]), np.nan, (draws > 0).mean(0))


def _leans(fit: Posterior, level: float) -> dict[str, np.ndarray]:
    design, leans = fit.design, fit.draws.pooled("lean")
    if not fit.log.ordered:
        per_label = [estimate(f"lean_{label}", leans[:, i], level) for i, label in enumerate(fit.log.labels)]
        return {name: column for columns in per_label for name, column in columns.items()}
    spells = fit.draws.pooled("spell_lean" if design.options.drift else "lean")[:, 0]
    apart, member = _against_colleagues(design, spells), design.pooling.member
    per_member = np.add.reduceat(apart, np.flatnonzero(np.diff(member, prepend=-1)), axis=1)
    return estimate("lean", leans[:, 0], level) | {"p_hawkish": _p_positive(per_member)}


def _two_way_dissenters(design: Design) -> str | None:
    """A note on those whose record in one-round votes no single lean can describe."""
    if design.talks or design.options.drift or not design.log.ordered:
        return None
    votes = design.log.votes.iloc[design.readable]
    codes = votes["label"].cat.codes
    side = np.sign(codes - codes.groupby(votes["meeting"]).transform("median"))
    counts = pd.DataFrame({"below": side < 0, "above": side > 0}).groupby(votes["agent"]).sum()
    both = counts.index[(counts.min(axis=1) >= 2) & (2 * counts.min(axis=1) >= counts.max(axis=1))]
    if both.empty or design.log.anonymous:
        return None
    return (
        f"Dissented about as often one way as the other: {listing(both)}. A single lean may take one side's "
        "dissents for noise, and be too sure of the other. If views changed over time, fit with drift=."
    )


def agents(fit: Posterior, level: float) -> Table:
    """See `Fit.agents`."""
    design, members = fit.design, fit.design.roster.members
    notes: list[Said] = [fit.diagnostics.warning]
    table = pd.DataFrame(
        {"persona": members["persona"].where(members["persona"] != ""), "votes": members["votes"]}
    )
    informed = members["votes"] > 0
    table = table.join(pd.DataFrame(_leans(fit, level)).where(informed))
    open_terms, met = {"lean": ~informed}, experience(design)
    for term, situation in _SITUATIONS.items():
        columns = pd.DataFrame(estimate(term, fit.draws.pooled(term), level))
        if design.options.model == "full":
            columns, open_terms[term] = columns.where(met[situation] > 0), met[situation] == 0
        table = table.join(columns)
    if design.options.model != "full":
        fixed = f"The {design.options.model} model fixes openness and stubbornness; they are not findings."
        notes.append(Remark(fixed, _WEIGHT_COLUMNS))
    elif not design.talks:
        unheard = (
            "Nobody in this log had heard another vote, so openness and stubbornness cannot be estimated."
        )
        notes.append(Remark(unheard, _WEIGHT_COLUMNS))
    else:
        open_terms["openness"] |= met["majority"] == 0
    if design.options.speaker_weights:
        table = table.join(pd.DataFrame(estimate("speaker_weight", fit.draws.pooled("voice"), level)))
    marks = pd.DataFrame(open_terms)
    table["on_prior"] = [", ".join(marks.columns[row]) for row in marks.to_numpy()]
    if design.talks and marks.any(axis=None):
        notes.append(OnPriorColumn())
    table = table.set_axis(design.roster.index)
    if fit.log.ordered:
        table = table.iloc[np.lexsort((table["lean"], design.pooling.arm))]
    return noted(table, [*notes, _two_way_dissenters(design)])


def drift(fit: Posterior, level: float) -> Table:
    """See `Fit.drift`."""
    design, roster = fit.design, fit.design.roster
    if not design.options.drift or not fit.log.ordered:
        raise HawkdoveError(
            "Leans by period need ordered labels and a fit with drift=, such as drift='smooth'."
        )
    apart = _against_colleagues(design, fit.draws.pooled("spell_lean")[:, 0])
    votes = np.bincount(roster.spell[design.readable], minlength=len(roster.spells))
    names = roster.index.to_frame(index=False).iloc[roster.spells["member"]]
    index = pd.MultiIndex.from_frame(names.assign(period=roster.spells["period"].to_numpy()))
    table = pd.DataFrame(
        {"votes": votes, **estimate("lean", apart, level), "p_hawkish": _p_positive(apart)}, index
    )
    return noted(
        table, [fit.diagnostics.warning, "Leans are relative to the colleagues sitting in that period."]
    )


def emission(fit: Posterior) -> Table:
    """See `Fit.emission`."""
    mean = fit.draws.pooled("emission").mean(0, dtype=float)
    index, columns = pd.Index(stance_names(fit.design), name="stance"), pd.Index(fit.log.labels, name="label")
    if mean.ndim == 2:
        return noted(pd.DataFrame(mean, index, columns), [fit.diagnostics.warning])
    personas = fit.design.roster.members["persona"].drop_duplicates()
    frames = {
        persona: pd.DataFrame(mean[..., member], index, columns) for member, persona in personas.items()
    }
    return noted(pd.concat(frames, names=["persona"]), [fit.diagnostics.warning])


@compiled()
def _opening_beliefs(draws: Terms, regressors: Array, weights: Array, allowed: Array | None) -> Array:
    """``[stance, member]``, averaged over draws and weighted cases."""

    def one(terms: Terms) -> Array:
        evidence = terms["evidence"][:, None]
        if "slope_offsets" in terms:
            evidence += jnp.einsum("dfm,cf->dmc", terms["slope_offsets"], regressors)
        scale = update.Scale(terms["precision"], terms["emission"], jnp.ones(()))
        scores = update.prior_scores(scale, terms["lean"][..., None] + evidence)
        return jax.nn.softmax(scores, 0, where=None if allowed is None else allowed[:, None]) @ weights

    return jax.lax.map(one, draws).mean(0)


def stances(fit: Posterior, at: Mapping[str, object] | None) -> Table:
    """See `Fit.stances`."""
    design = fit.design
    regressors, allowed = design.regressors, None if fit.log.ordered else design.allowed
    draws = fit.draws.some(int(np.clip(WORK / len(regressors) / len(design.roster.members), 100, 2000)))
    if at is not None:
        regressors = design.features.of(with_values(design, at), len(regressors))
        draws["evidence"] = draws["evidence"] + draws["slopes"] @ (regressors - design.regressors).T
    meetings = np.bincount(design.case[~fit.log.votes["meeting"].duplicated()])
    mean = np.asarray(_opening_beliefs(draws, regressors, meetings / meetings.sum(), allowed), float)
    table = pd.DataFrame(
        (mean / mean.sum(0)).T, design.roster.index, pd.Index(stance_names(design), name="stance")
    )
    return noted(table.loc[agents(fit, 0.9).index], [fit.diagnostics.warning])


@compiled()
def _beliefs(draws: Terms, data: Data) -> Array:
    """Rows of P(θ) before the vote, P(θ) after it and P(vote), averaged over draws."""

    def add(total: Array, terms: Terms) -> tuple[Array, None]:
        votes = likelihood.vote_model(terms, data)
        evidence = terms["evidence"][:, data.votes.case]
        before, chance = votes.belief(evidence).stances(), jnp.exp(votes.log_likelihood(evidence))
        after = before * update.vote_likelihood(votes.scale.emission, votes.label)
        return total + jnp.vstack([before, after / after.sum(0), chance]), None

    start = jnp.zeros((2 * draws["emission"].shape[1] + 1, len(data.votes.case)), jnp.float32)
    return jax.lax.scan(add, start, draws)[0] / len(draws["emission"])


def beliefs(fit: Posterior) -> Table:
    """See `Fit.beliefs`."""
    votes, names = fit.log.votes, stance_names(fit.design)
    draws = jax.device_put(fit.draws.some(int(np.clip(WORK / len(votes), 100, 2000))))
    parts = [
        np.asarray(_beliefs(draws, data), float)[:, :size]
        for data, size in fit.design.chunks(np.arange(len(votes)))
    ]
    before, after, chance = np.split(np.hstack(parts), [len(names), 2 * len(names)])
    missing = votes["label"].isna().to_numpy()
    after[:, missing], chance[:, missing] = before[:, missing], np.nan
    table = votes[[name for name in ("meeting", "round", "turn", "agent", "label") if name in votes]]
    columns = {"probability": chance[0]}
    for when, belief in {"before": before / before.sum(0), "after": after / after.sum(0)}.items():
        if fit.log.ordered:
            columns[when] = np.asarray(update.stance_positions(len(names)), float) @ belief
        columns |= {f"{when}_{name}": row for name, row in zip(names, belief, strict=True)}
    return noted(table.join(pd.DataFrame(columns)), [fit.diagnostics.warning])


@compiled()
def _log_likelihood(draws: Terms, data: Data) -> Array:
    return jax.lax.map(
        lambda t: likelihood.vote_model(t, data).log_likelihood(t["evidence"][:, data.votes.case]), draws
    )


def log_likelihood(
    design: Design, draws: dict[str, np.ndarray], rows: np.ndarray | None = None
) -> np.ndarray:
    """log P(vote | terms, its case's evidence), ``[draw, row]``, by default for all readable rows."""
    chunks = design.chunks(design.readable if rows is None else rows)
    return np.hstack([np.asarray(_log_likelihood(draws, data))[:, :size] for data, size in chunks])
