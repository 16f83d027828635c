"""How the package's functions are compiled, and where the code is kept."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
import platformdirs


def compiled(*static: int) -> Callable[[Callable[..., Any]], Any]:
    """`jax.jit` with these static arguments. Matrix products keep all their digits, which GPUs would drop."""

    def decorate(function: Callable[..., Any]) -> Any:
        inner = jax.jit(function, static_argnums=static)  # traced once, whether called alone or from others

        @wraps(function)
        def exact(*args: Any) -> Any:
            with jax.default_matmul_precision("highest"):
                return inner(*args)

        return jax.jit(exact, static_argnums=static)

    return decorate


def keep_compiled_code() -> None:
    """Have JAX keep compiled code between runs, unless the user has arranged that or switched it off."""
    if jax.config.jax_compilation_cache_dir is None and jax.config.jax_enable_compilation_cache:
        folder = platformdirs.user_cache_path("hawkdove") / "jax"
        if os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
