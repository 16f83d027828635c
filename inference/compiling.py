"""How the package's functions are compiled, and where the code is kept."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
import platformdirs

from beliefs.errors import HawkdoveError

_STARTED_IN: set[int] = set()
"""The processes in which work has begun. A forked process inherits its parent's entry."""


def refuse_fork() -> None:
    """Note that work begins in this process, unless it was forked from one where work had begun.

    A fork copies JAX's and joblib's queues without the threads that serve them, so work would wait for ever.
    """
    if _STARTED_IN - {os.getpid()}:
        raise HawkdoveError(
            "This process was forked after hawkdove had computed in its parent, and JAX would hang in it. "
            "Make the pool with multiprocessing.get_context('spawn'), or use joblib.Parallel."
        )
    _STARTED_IN.add(os.getpid())


def compiled(*static: int) -> Callable[[Callable[..., Any]], Any]:
    """`jax.jit` with these static arguments. Matrix products keep all their digits, which GPUs would drop."""

    def decorate(function: Callable[..., Any]) -> Any:
        inner = jax.jit(function, static_argnums=static)  # traced once, whether called alone or from others

        @wraps(function)
        def exact(*args: Any) -> Any:
            with jax.default_matmul_precision("highest"):
                return inner(*args)

        outer = jax.jit(exact, static_argnums=static)

        @wraps(function)
        def guarded(*args: Any) -> Any:
            refuse_fork()
            return outer(*args)

        return guarded

    return decorate


def keep_compiled_code() -> None:
    """Have JAX keep compiled code between runs, unless the user has arranged that or switched it off."""
    if jax.config.jax_compilation_cache_dir is None and jax.config.jax_enable_compilation_cache:
        folder = platformdirs.user_cache_path("hawkdove") / "jax"
        if os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
