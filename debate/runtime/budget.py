"""A cap on a journal's spending, held by reserving the most that each call can cost before it is sent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from beliefs.errors import HawkdoveError
from debate.config.models import LLM
from debate.config.settings import Limits
from debate.runtime import prices
from debate.runtime.questions import count_tokens
from debate.runtime.writer import JournalWriter

# Larger margins make an overrun rarer, and leave more of the budget unspent at the end.
_PROMPT_MARGIN = 1.25
_OVERHEAD = 200
"""Tokens for a server's chat template and the schema."""
_OVERRUN_MARGIN = 2
"""For a model that has passed its limit, this many times its longest reply are reserved."""


class Spent(Exception):
    """The next call might pass the budget."""


class _Reservation(NamedTuple):
    model: str
    dollars: float
    tokens: int


class Budget:
    """Admits a call only if it fits beside what is spent and what is in flight.

    A server may ignore the limit on a reply, or bill thinking on top of it. So a model's first call goes alone,
    and every later one reserves at least what that model's largest call took.
    """

    def __init__(self, limits: Limits, journal: JournalWriter) -> None:
        if limits.budget is not None and journal.totals.cost is None:
            raise HawkdoveError(
                "The journal holds calls with no price. Limit it with --token-budget instead."
            )
        self._dollars, self._tokens, self._journal = limits.budget, limits.token_budget, journal
        self._held: list[_Reservation] = []
        self._released = asyncio.Event()

    def _passed(self, needs: list[_Reservation]) -> str | None:
        totals = self._journal.totals
        if self._dollars is not None and (totals.cost or 0) + sum(n.dollars for n in needs) > self._dollars:
            return f"the budget of ${self._dollars:g}"
        if self._tokens is not None and totals.tokens + sum(need.tokens for need in needs) > self._tokens:
            return f"the budget of {self._tokens:,} tokens"
        return None

    def _need(self, model: LLM, sent: int, limit: int) -> _Reservation:
        seen = self._journal.models[model.name]
        received = limit if seen.most_output <= limit else _OVERRUN_MARGIN * seen.most_output
        dollars = prices.highest_cost(model, sent, received) if self._dollars is not None else 0.0
        return _Reservation(model.name, max(dollars, seen.most_cost), max(sent + received, seen.most_tokens))

    def _awaits_first_call(self, model: LLM) -> bool:
        untried = not self._journal.models[model.name].most_tokens
        return untried and any(need.model == model.name for need in self._held)

    @asynccontextmanager
    async def reserve(self, model: LLM, prompt: str, limit: object) -> AsyncIterator[None]:
        """Wait until a call with this limit on its reply fits. Raises `Spent` if it would not fit alone."""
        if self._dollars is None and self._tokens is None:
            yield
            return
        sent = round(_PROMPT_MARGIN * count_tokens(prompt)) + _OVERHEAD
        longest = max(limit if isinstance(limit, int) else 0, model.longest_reply or 0)
        while True:
            need = self._need(model, sent, longest)
            if passed := self._passed([need]):
                raise Spent(
                    f"The next call could pass {passed}. Repeat the command with a larger one to go on."
                )
            if not (self._awaits_first_call(model) or self._passed([*self._held, need])):
                break
            self._released.clear()
            await self._released.wait()
        self._held.append(need)
        try:
            yield
        finally:
            self._held.remove(need)
            self._released.set()
