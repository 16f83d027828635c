import numpy as np
import pandas as pd
import pytest

from beliefs.errors import HawkdoveError
from beliefs.features import Features


def test_new_cases_are_scaled_as_the_fitted_ones_were():
    features = Features.learn(pd.DataFrame({"x": [1.0, 3.0], "constant": [2.0, 2.0]}))
    assert features.names == ["x"]
    assert features.of(pd.DataFrame({"x": [5.0, np.nan]}), 2).ravel() == pytest.approx([3, 0])
    with pytest.raises(HawkdoveError, match="lacks 'x'"):
        features.of(pd.DataFrame({"y": [1.0]}), 1)


def test_texts_on_one_theme_lie_together():
    texts = [
        "prices rose",
        "prices rose fast",
        "wages and prices rose",
        "jobs fell",
        "jobs fell again",
        "output and jobs fell",
    ]
    features = Features.learn(pd.DataFrame({"text": texts}))
    fitted = features.of(pd.DataFrame({"text": texts}), 6)[:, 0]
    new = features.of(pd.DataFrame({"text": ["rents and prices rose", "factory jobs fell"]}), 2)[:, 0]
    assert list(np.sign(fitted)) == list(np.sign(new).repeat(3))
    assert new[0] * new[1] < 0


def test_an_embedding_is_reduced_to_components_that_keep_its_signal():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=50)
    embedding = pd.DataFrame(np.outer(signal, rng.normal(size=100)) + rng.normal(size=(50, 100)) / 10)
    embedding = embedding.add_prefix("e")
    found = Features.learn(embedding).of(embedding, 50)
    assert found.shape == (50, 8)
    assert abs(np.corrcoef(found[:, 0], signal)[0, 1]) > 0.99
