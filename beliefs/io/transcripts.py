"""Logs from chat transcripts, whose votes have to be read out of free text."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.io.build import build_log
from beliefs.io.cells import cell_text, name_key
from beliefs.io.chats import replies
from beliefs.io.debates import KEYS, Batch, Keys, batches, debates_in, fields
from beliefs.io.files import check_rows
from beliefs.io.labels import label_names
from beliefs.io.replies import read_vote
from beliefs.io.tables import read_table
from beliefs.log import DEFAULT_LABELS, Log

type Extractor = Callable[[str], object]
type Personas = Sequence[str] | Mapping[str, str]


def read_transcripts(
    source: str | Path | Iterable[Any],
    labels: Iterable[object] = DEFAULT_LABELS,
    ordered: bool | None = None,
    *,
    extract: Extractor | None = None,
    personas: Personas | Mapping[str, Personas] | None = None,
    keys: Mapping[str, str | None] | None = None,
    agents: Collection[str] | None = None,
) -> Log:
    """Read debates from chats. A reply without a readable label is a missing vote, counted in `Log.missing`.

    Args:
        source: A JSON Lines or JSON file, or a list, of debates. A debate holds a chat per agent,
            whose n-th ``assistant`` message is its reply in round n; or else one chat of named
            speakers. A folder, a list of paths or a mapping from names to paths gives an arm for each.
        labels: The possible answers, from dovish to hawkish if they are ordered.
        ordered: By default, true unless the labels are single letters.
        extract: From a reply's text to its label, or to None, in place of the built-in reader.
        personas: Each seat's persona, in order or by the agent's name; or a mapping from arms to either.
        keys: Your names for ``meeting``, ``case``, ``truth``, ``arm`` and ``chats``; None ignores one.
        agents: The speakers who vote, where a chat has others, such as a judge.
    """
    names = label_names(labels)
    for key in set(keys or ()) - set(KEYS):
        raise unknown("key of a debate,", key, KEYS)
    if isinstance(agents, str):
        raise HawkdoveError(f"agents= takes a list of names, not {agents!r}.")
    where = str(source) if isinstance(source, str | Path) else "the transcripts"
    read = cache(extract or partial(read_vote, labels=names))
    rows, places = [], []
    for batch in batches(source):
        for number, row in _rows(batch, keys or {}, lambda text: read(text) if text else None, agents):
            rows.append(row)
            places.append(number if batch.name is None else f"{number} of {batch.where}")
            check_rows(len(rows), where)
    votes = _table(rows, places, names)
    for agent in sorted(set(agents or ()) - set(votes["agent"])):
        raise HawkdoveError(f"agents= lists {agent!r}, who never speaks in {where}.")
    if personas is not None:
        votes["persona"] = _personas(personas, votes)
    if ordered is None:
        ordered = not all(len(name) == 1 and name.isalpha() for name in names)
    log = build_log(votes, where, names, ordered)
    if log.missing:
        never = sorted(set(log.votes["agent"]) - set(log.votes.dropna(subset="label")["agent"]))
        warnings.warn(
            f"{log.missing:,} of {len(votes):,} replies in {where} have no readable label, and are missing "
            "votes. Their text is in the log's justification column; extract= takes another reader."
            + (f" {listing(never)} never voted; agents= lists those who do." if never else ""),
            stacklevel=2,
        )
    return log


def _rows(
    batch: Batch, keys: Keys, read: Extractor, agents: Collection[str] | None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """A row per reply, with the number of its debate."""
    empty = True
    for number, debate in enumerate(debates_in(batch.values, keys)):
        at = f"{batch.where}, debate {number + 1}"
        about = {"meeting": number, **fields(debate, keys, at)}
        said = replies(about.pop("chats"), at, lambda text: read(text) is not None, agents)
        if batch.name is not None:
            about |= _in_arm(about, batch, no_arms=keys.get("arm", "") is None)
        for agent, round_, turn, text in said:
            empty = False
            reply = {
                "round": round_,
                "turn": turn,
                "agent": agent,
                "label": read(text),
                "justification": text,
            }
            yield number + 1, about | reply
    if empty:
        wanted = f"by {listing(agents)}" if agents else "with the role 'assistant' or with an agent's name"
        raise HawkdoveError(f"There is no message {wanted} in {batch.where}.")


def _in_arm(about: Mapping[str, Any], batch: Batch, no_arms: bool) -> dict[str, Any]:
    """A debate's meeting and arm among several files. Any arm of its own subdivides its file's."""
    meeting, own = cell_text(about["meeting"]), cell_text(about.get("arm"))
    arm = batch.arm if not own or name_key(own) == name_key(batch.arm) else f"{batch.arm}/{own}"
    return {"meeting": meeting and f"{batch.name}/{meeting}"} | ({} if no_arms else {"arm": arm})


def _table(rows: list[dict[str, Any]], places: Sequence[object], labels: Sequence[str]) -> pd.DataFrame:
    votes = read_table(pd.DataFrame(rows, dtype=object)).set_axis(pd.Index(places, name="debate"))
    if "truth" in votes:
        votes["truth"] = votes["truth"].replace({f"({label})": label for label in labels})
    if "turn" in votes and votes["turn"].notna().any():
        return votes.fillna({"turn": "0"})  # those with a chat each speak at once
    return votes.drop(columns="turn", errors="ignore")


def _personas(personas: Any, votes: pd.DataFrame) -> pd.Series:
    by_arm = isinstance(personas, Mapping) and any(
        pd.api.types.is_list_like(each) for each in personas.values()
    )
    if not by_arm:
        return votes["agent"].map(_by_agent(personas, votes["agent"].unique())).astype("str")
    arms = votes.get("arm", pd.Series(index=votes.index, dtype="str"))
    for arm in sorted(set(personas) - set(arms)):
        raise unknown("arm", arm, arms.dropna().unique())
    seats = {
        arm: _by_agent(each, votes["agent"][(arms == arm).to_numpy()].unique())
        for arm, each in personas.items()
    }
    chosen = [seats.get(arm, {}).get(agent) for arm, agent in zip(arms, votes["agent"], strict=True)]
    return pd.Series(chosen, index=votes.index, dtype="str")


def _by_agent(personas: Personas, agents: Sequence[str]) -> Mapping[str, str]:
    if isinstance(personas, Mapping):
        for agent in set(personas) - set(agents):
            raise unknown("agent", agent, agents)
        return personas
    if isinstance(personas, str) or len(personas) != len(agents):
        raise HawkdoveError(f"personas= needs one name for each of the agents {listing(agents)}.")
    seats = [f"a{i}" for i in range(len(agents))]
    return dict(zip(seats if set(seats) == set(agents) else agents, personas, strict=True))
