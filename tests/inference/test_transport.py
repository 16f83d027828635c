"""The map to whitened coordinates is exact whatever its numbers, and learns a ridge and a tail."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inference.sampling import transport
from inference.sampling.mass_matrix import fisher_root
from inference.sampling.transport import LEADERS, TransportMap


@jax.jit
def there_and_back(transport, position):
    move, volume = transport.move(position)
    jacobian = jax.jacfwd(lambda at: transport.move(at)[0])(position)
    return transport.whiten(move), volume, jacobian


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([3, 12]))
def test_any_map_is_inverted_and_its_volume_is_its_jacobians(seed, size):
    rng = np.random.default_rng(seed)
    root = np.eye(size) + rng.normal(0, 0.1, (size, size))
    transport = TransportMap.linear(root)
    transport = transport._replace(
        leaders=np.eye(LEADERS, size)[:, rng.permutation(size)],
        numbers=rng.normal(0, 0.3, transport.numbers.shape),
        offset=rng.normal(size=size),
    )
    position = rng.normal(0, 2, size)
    with jax.enable_x64():
        back, volume, jacobian = jax.device_get(there_and_back(transport, position))
    assert back == pytest.approx(position, abs=1e-6)
    assert volume == pytest.approx(np.linalg.slogdet(jacobian)[1] - np.linalg.slogdet(root)[1], abs=1e-6)


def banana(rng, count):
    """Draws of a skewed term, one that bends around it and one that it spreads, with their gradients."""
    x, y, z = np.log(rng.gamma(3, size=count)), *rng.normal(size=(2, count))
    draws = np.column_stack([x, np.exp(x / 2) + y / 10, z * np.exp(x / 2)])
    along = np.exp(x) - 3 - 5 * y * np.exp(x / 2) + (1 - z**2) / 2
    return draws, np.column_stack([along, 10 * y, z * np.exp(-x / 2)])


def test_a_ridge_and_a_funnel_are_straightened_on_fresh_draws():
    rng = np.random.default_rng(0)
    (draws, gradients), (fresh, fresh_gradients) = banana(rng, 256), banana(rng, 2000)
    centre = draws.mean(0)
    root = fisher_root(np.linalg.cholesky(np.cov(draws.T)), draws - centre, gradients)
    with jax.enable_x64():
        maps = TransportMap.linear(root), transport.learn(root, draws - centre, gradients, 0)
        before, after = (float(transport._misfit(m, fresh - centre, fresh_gradients)[0][0]) for m in maps)
    assert after < before / 4
