"""A cap on a journal's spending that calls in flight cannot overshoot."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from beliefs.errors import HawkdoveError
from debate.journal import Totals
from debate.questions import count_tokens
from debate.settings import Limits
from debate.study import Model

_MARGIN = 1.25
_OVERHEAD = 200
"""Tokens for a server's chat template and the schema."""


class Spent(Exception):
    """The next call might pass the budget."""


class Budget:
    """Sets aside the most that each call can cost before it is sent."""

    def __init__(self, limits: Limits, totals: Totals) -> None:
        if limits.budget is not None and totals.cost is None:
            raise HawkdoveError(
                "The journal holds calls with no price. Limit it with --token-budget instead."
            )
        self._dollars, self._tokens, self._totals = limits.budget, limits.token_budget, totals
        self._held: list[tuple[float, int]] = []
        self._released = asyncio.Event()

    def _passed(self, needs: list[tuple[float, int]]) -> str | None:
        dollars, tokens = map(sum, zip((self._totals.cost or 0.0, self._totals.tokens), *needs, strict=True))
        if self._dollars is not None and dollars > self._dollars:
            return f"the budget of ${self._dollars:g}"
        if self._tokens is not None and tokens > self._tokens:
            return f"the budget of {self._tokens:,} tokens"
        return None

    @asynccontextmanager
    async def reserve(self, model: Model, prompt: str) -> AsyncIterator[None]:
        """Wait until a call fits beside those in flight. Raises `Spent` if it would not fit alone."""
        if self._dollars is None and self._tokens is None:
            yield
            return
        sent = round(_MARGIN * count_tokens(prompt)) + _OVERHEAD
        need = model.price.of(sent, model.max_tokens) if model.price else 0.0, sent + model.max_tokens
        while self._passed([*self._held, need]):
            if limit := self._passed([need]):
                raise Spent(
                    f"The next call could pass {limit}. Repeat the command with a larger one to go on."
                )
            self._released.clear()
            await self._released.wait()
        self._held.append(need)
        try:
            yield
        finally:
            self._held.remove(need)
            self._released.set()
