"""The logged committee, ready to debate again under given terms."""

import numpy as np

from beliefs.rules import Stop
from inference.counterfactual.newcomers import cast
from inference.counterfactual.intervention import logged_protocol
from inference.model.design import Design
from inference.counterfactual.simulation import Rehearsal
from inference.counterfactual.schedule import Stage


def logged_committee(design: Design, terms: dict[str, np.ndarray], stop: Stop | None, seed: int) -> Rehearsal:
    """Every meeting once under each draw of the terms, with fresh opening votes."""
    stage = Stage.of(design, np.arange(len(design.log.meetings)), logged_protocol(design, stop))
    members = cast(design, terms, [], np.zeros(0, int), seed)
    return Rehearsal(design, stage, terms, members, design.log.evidence, design.usual_peers, 1, seed)
