"""What moved a belief: the update rule with its parts switched off, shared out by Shapley values."""

from itertools import product
from math import comb

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from beliefs import update
from beliefs.caveats import Said
from beliefs.errors import unknown
from beliefs.log import Log
from beliefs.results import Table, noted
from inference.compiling import compiled
from inference.counterfactual.schedule import find_meetings
from inference.model import likelihood
from inference.model.design import Data
from inference.model.hierarchy import Terms
from inference.result import Fit

PARTS = ("persona", "evidence", "own_vote", "peers")
_SWITCHES = np.array(list(product([0, 1], repeat=len(PARTS))), np.float32)
WORK = 1e6
"""Many rows are averaged over fewer draws, to keep rows times draws near this."""


def _shapley_weights() -> np.ndarray:
    """``[part, setting]``: each part's gain, averaged over the orders of switching the parts on."""
    others = (_SWITCHES.sum(1) - _SWITCHES.T).astype(int)
    orders = len(PARTS) * np.vectorize(comb)(len(PARTS) - 1, others)
    return (2 * _SWITCHES.T - 1) / orders


def _switched(votes: likelihood.VoteModel, evidence: Array, switches: Array, ordered: bool) -> Array:
    """The belief behind each vote as one number, with only some parts at work."""
    persona, case, own, peers = switches
    heard = votes.heard._replace(
        own=own * votes.heard.own, switch=own * votes.heard.switch, peers=peers * votes.heard.peers
    )
    traits = votes.traits._replace(lean=persona * votes.traits.lean)
    stances = (
        votes._replace(traits=traits, offset=case * votes.offset, heard=heard)
        .belief(case * evidence)
        .stances()
    )
    return update.stance_positions(len(stances)) @ stances if ordered else (stances * votes.label).sum(0)


@compiled(2)
def _values(draws: Terms, data: Data, ordered: bool) -> Array:
    """``[setting, vote]``, averaged over draws."""

    def add(total: Array, terms: Terms) -> tuple[Array, None]:
        votes, evidence = likelihood.vote_model(terms, data), terms["evidence"][:, data.votes.case]
        return total + jax.lax.map(lambda on: _switched(votes, evidence, on, ordered), _SWITCHES), None

    start = jnp.zeros((len(_SWITCHES), len(data.votes.case)), jnp.float32)
    return jax.lax.scan(add, start, draws)[0] / len(draws["emission"])


def meeting_rows(log: Log, meetings: object) -> np.ndarray:
    """The log's rows at one meeting or several."""
    names = list(meetings) if pd.api.types.is_list_like(meetings) else [meetings]  # type: ignore[call-overload]
    places = find_meetings(log.meetings, names)
    if not names or (places < 0).any():
        raise unknown("meeting", names[places.argmin()] if names else "", log.meetings)
    return np.flatnonzero(log.votes["meeting"].isin(log.meetings[places]))


def attribution(fit: Fit, meetings: object = None) -> Table:
    """Per logged vote, how far ``persona``, ``evidence``, ``own_vote`` and ``peers`` moved the belief.

    ``start`` and the four parts add up to ``belief``: the mean stance before the vote, from −1 for a strong
    dove to 1 for a strong hawk. With unordered labels it is the belief in the label that was then voted for.
    Each part is a posterior mean of its Shapley value, so the order of counting them does not matter.

    Args:
        meetings: One meeting or several. All by default.
    """
    design, log = fit.design, fit.log
    rows = np.arange(len(log.votes)) if meetings is None else meeting_rows(log, meetings)
    draws = jax.device_put(fit.draws.some(int(np.clip(WORK / len(rows), 50, 400))))
    values = np.hstack(
        [np.asarray(_values(draws, data, log.ordered), float)[:, :size] for data, size in design.chunks(rows)]
    )
    if not log.ordered:
        values[:, design.history.label[rows] < 0] = np.nan
    parts = (_shapley_weights() @ (values - values[0])).round(6) + 0.0
    columns = {
        "start": values[0].round(6) + 0.0,
        **dict(zip(PARTS, parts, strict=True)),
        "belief": values[-1],
    }
    votes = log.votes.iloc[rows]
    table = votes[[name for name in ("meeting", "round", "turn", "agent", "label") if name in votes]]
    notes: list[Said] = [fit.diagnostics.warning]
    if design.options.model != "full" and design.talks:
        notes.append(f"The {design.options.model} model fixes the weights of peers and of the own vote.")
    return noted(table.assign(**columns), notes)
