"""Simple rivals of the belief model: a table of transitions, Friedkin-Johnsen, and gradient boosting.

The belief model's score for a case is a joint probability, so each vote in effect profits from all the
case's votes that were scored before it, those of its other meetings too. The rivals are shown the same votes:
`Clues` counts them in one order, by round, turn and meeting, which makes their scores joint as well.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from beliefs.hearing import one_hot
from inference.model.design import Design

INNER_FOLDS = 3
TREES = (5, 10, 20, 30, 45, 65, 100, 150, 220)
FLOORS = (0.001, 0.01, 0.05)
"""Each rival also tunes the share of its probability that it spreads evenly over the labels."""


class Clues(NamedTuple):
    """What is known before each readable vote. Arrays lead with the vote."""

    label: np.ndarray
    case: np.ndarray
    member: np.ndarray
    round: np.ndarray
    allowed: np.ndarray
    """``[vote, label]``"""
    counts: np.ndarray
    """``[vote, source, label]``: its own last vote, its peers' latest, its own opening vote, the case's
    opening votes so far, and its later votes so far."""
    regressors: np.ndarray

    @classmethod
    def of(cls, design: Design) -> Self:
        """Read them off a design."""
        votes, past, labels = design.log.votes, design.history, len(design.log.labels)
        rounds, cast = votes["round"].to_numpy(), one_hot(past.label, labels).T
        seats = pd.Series(past.label).groupby([votes["meeting"], votes["agent"]], sort=False)
        opening = np.where(seats.cumcount() > 0, seats.transform("first"), -1)
        order = np.lexsort([votes["turn"].to_numpy(), rounds] if "turn" in votes else [rounds])

        def so_far(part: np.ndarray) -> np.ndarray:
            marks = pd.DataFrame(cast * part[:, None]).iloc[order]
            return (marks.groupby(design.case[order]).cumsum() - marks).sort_index().to_numpy()

        sources = [one_hot(past.own, labels).T, past.peers.sum(0).T, one_hot(opening, labels).T]
        counts = np.stack([*sources, so_far(rounds == 0), so_far(rounds > 0)], 1).astype(float)
        allowed, regressors = design.log.allowed().T[design.case], design.regressors[design.case]
        clues = cls(past.label, design.case, design.roster.member, rounds, allowed, counts, regressors)
        return clues.only(design.readable)

    def only(self, votes: np.ndarray) -> Self:
        """Some of the votes."""
        return type(self)(*(field[votes] for field in self))

    @property
    def shares(self) -> np.ndarray:
        """``counts`` as shares of each source; zero for a source with no votes."""
        return self.counts / np.maximum(self.counts.sum(2, keepdims=True), 1)

    @property
    def positions(self) -> np.ndarray:
        """Where ordered labels lie, from −1 to 1."""
        return np.linspace(-1, 1, self.allowed.shape[1])


type Rival = Callable[[Clues, Clues, bool], Iterator[np.ndarray]]
"""From training votes, other votes and whether labels are ordered, to ``[vote, label]`` odds per setting."""


def _contexts(clues: Clues) -> Iterator[np.ndarray]:
    """Ever finer descriptions of each vote's situation, as columns to add to the table's key."""
    shares = clues.shares
    lead, strength = np.where(shares.any(2), shares.argmax(2), -1), np.ceil(4 * shares.max(2))
    seen = np.minimum(clues.counts[:, 3].sum(1), 3)
    yield from (lead[:, 0], lead[:, 1], np.ceil(3 * (shares[:, 0] * shares[:, 1]).sum(1)), lead[:, 3])
    yield from (strength[:, 3], seen, clues.member)


def transitions(train: Clues, test: Clues, ordered: bool) -> Iterator[np.ndarray]:
    """Frequencies by own last vote, then peers' leading label and so on, each table shrunk to the last."""
    labels, size = train.allowed.shape[1], len(train.label)
    strengths = np.array([1.0, 4.0, 16.0, 64.0])[:, None, None]
    chances, cell = np.bincount(train.label, minlength=labels) + 1.0, np.zeros(size + len(test.label), int)
    chances /= chances.sum()
    for ours, theirs in zip(_contexts(train), _contexts(test), strict=True):
        cell = pd.MultiIndex.from_arrays([cell, np.append(ours, theirs)]).factorize()[0]
        counts = np.zeros((cell.max() + 1, labels))
        np.add.at(counts, (cell[:size], train.label), 1)
        if len(np.unique(ours)) > 1:
            seen = counts[cell[size:]]
            chances = (seen + strengths * chances) / (seen.sum(1, keepdims=True) + strengths)
        yield from np.broadcast_to(chances, (len(strengths), *test.allowed.shape))


def _pulls(clues: Clues, ordered: bool, members: int) -> tuple[sparse.csr_array, int]:
    """``[vote × label, term]``: the shared terms, then each member's. Also returns how many are shared."""
    votes, labels = clues.allowed.shape
    shares, sizes = clues.shares, clues.counts[:, 3:].sum(2, keepdims=True)
    shares[:, 3:] *= sizes / (sizes + 1)
    axes = clues.positions[:, None] if ordered else np.eye(labels)
    own = [shares.swapaxes(1, 2), np.broadcast_to(axes, (votes, *axes.shape))]
    if ordered:
        own.append(axes * (shares @ clues.positions)[:, None] * (labels - 1))
    evidence = (axes[:, :, None] * clues.regressors[:, None, None]).reshape(votes, labels, -1)
    shared = np.dstack([*own, np.broadcast_to(np.eye(labels), (votes, labels, labels)), evidence])
    terms = np.dstack(own).reshape(votes * labels, -1)
    columns = clues.member.repeat(labels)[:, None] * terms.shape[1] + np.arange(terms.shape[1])
    starts = np.arange(len(terms) + 1) * terms.shape[1]
    each = sparse.csr_array((terms.ravel(), columns.ravel(), starts), (len(terms), members * terms.shape[1]))
    return sparse.hstack([sparse.csr_array(shared.reshape(len(terms), -1)), each], "csr"), shared.shape[2]


def friedkin_johnsen(train: Clues, test: Clues, ordered: bool) -> Iterator[np.ndarray]:
    """An opinion is a weighted sum of one's opening one, one's last and the peers' mean, voted by a logit.

    Opinions are shares per label and, if labels are ordered, positions on the scale as well. Each member's
    weights are shrunk to the committee's. The case's other votes and features enter as further terms.
    """
    members = max(train.member.max(), test.member.max()) + 1
    (terms, shared), others = _pulls(train, ordered, members), _pulls(test, ordered, members)[0]
    cast, barred = one_hot(train.label, train.allowed.shape[1]).T, np.where(train.allowed, 0, -1e3)

    def loss(weights: np.ndarray, sd: np.ndarray) -> tuple[float, np.ndarray]:
        chances = softmax((terms @ (sd * weights)).reshape(cast.shape) + barred, 1)
        value = weights @ weights / 2 - np.log((chances * cast).sum(1) + 1e-300).sum()
        return value, sd * ((chances - cast).ravel() @ terms) + weights

    for spread in (0.1, 0.5, 2.0):
        for width in (1.0, 5.0):
            sd = np.where(np.arange(terms.shape[1]) < shared, width, spread)
            found = minimize(loss, 0 * sd, (sd,), "L-BFGS-B", True, options={"ftol": 1e-6, "maxcor": 30}).x
            yield softmax((others @ (sd * found)).reshape(test.allowed.shape), 1)


def _candidates(clues: Clues, ordered: bool) -> np.ndarray:
    """``[vote × label, feature]``: each label that a vote could be, and how it stands to the history."""
    votes, labels = clues.allowed.shape
    shares, sizes = clues.shares, clues.counts.sum(2)
    of_vote = [clues.member[:, None], clues.round[:, None], sizes, shares.max(2), clues.regressors]
    of_vote.append((shares[:, :1] * shares[:, 1:]).sum(2))
    of_label = [shares, clues.counts[:, [1, 3, 4]], np.broadcast_to(np.arange(labels), (votes, 1, labels))]
    if ordered:
        gaps = clues.positions - np.where(sizes > 0, shares @ clues.positions, 3)[..., None]
        of_label += [gaps, np.abs(gaps)]
    per_label = np.hstack(of_label).swapaxes(1, 2).reshape(votes * labels, -1)
    return np.hstack([np.hstack(of_vote).repeat(labels, 0), per_label])


def boosting(train: Clues, test: Clues, ordered: bool) -> Iterator[np.ndarray]:
    """Boosted trees that say of each label whether it is the vote, so that labels share what is learnt."""
    cast = one_hot(train.label, train.allowed.shape[1]).T.ravel()
    features, others = _candidates(train, ordered), _candidates(test, ordered)
    for leaves in (4, 12):
        trees = HistGradientBoostingClassifier(
            max_iter=TREES[-1],
            max_leaf_nodes=leaves,
            min_samples_leaf=10,
            l2_regularization=3.0,
            max_features=0.5,
            early_stopping=False,
            random_state=0,
        ).fit(features, cast)
        for size, chances in enumerate(trees.staged_predict_proba(others), 1):
            if size in TREES:
                yield chances[:, 1].reshape(test.allowed.shape)


RIVALS: dict[str, Rival] = {
    "transitions": transitions,
    "friedkin-johnsen": friedkin_johnsen,
    "boosting": boosting,
}


def _log_chances(rival: Rival, train: Clues, test: Clues, ordered: bool) -> np.ndarray:
    """``[setting, vote]``: the log probability of what was voted."""
    even, cast = 1 / test.allowed.sum(1), (np.arange(len(test.label)), test.label)
    chances = [odds[cast] / ((odds * test.allowed).sum(1) + 1e-300) for odds in rival(train, test, ordered)]
    return np.log([(1 - floor) * chance + floor * even for floor in FLOORS for chance in chances])


def tuned(rival: Rival, train: Clues, test: Clues, ordered: bool) -> np.ndarray:
    """Each test vote's log probability, at the setting that does best on folds of the training cases."""
    cases = np.unique(train.case, return_inverse=True)[1]
    if not cases.any():  # too few training cases to tune on
        return -np.log(test.allowed.sum(1))
    folds = [cases % INNER_FOLDS == fold for fold in range(min(INNER_FOLDS, int(cases.max()) + 1))]
    with threadpool_limits(1):
        scores = sum(
            _log_chances(rival, train.only(~held), train.only(held), ordered).sum(1) for held in folds
        )
        return _log_chances(rival, train, test, ordered)[np.argmax(scores)]


def rival_scores(rival: Rival, design: Design, cases: np.ndarray) -> np.ndarray:
    """``[(opening, later), case]``: the log probability of these cases' votes, learnt from the others."""
    clues, scores = Clues.of(design), np.zeros((2, len(design.regressors)))
    held = np.isin(clues.case, cases)
    for score, part in zip(scores, (clues.round == 0, clues.round > 0), strict=True):
        if (part & held).any():
            train, test = clues.only(part & ~held), clues.only(part & held)
            np.add.at(score, test.case, tuned(rival, train, test, design.log.ordered))
    return scores[:, cases]
