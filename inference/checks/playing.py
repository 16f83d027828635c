"""The logged committee, ready to debate again under given terms."""

import numpy as np

from beliefs.rules import Stop
from inference.counterfactual.intervention import logged_protocol
from inference.counterfactual.newcomers import draw_lineup
from inference.counterfactual.schedule import Schedule
from inference.counterfactual.simulation import Simulation
from inference.model.design import Design


def logged_committee(
    design: Design, terms: dict[str, np.ndarray], stop: Stop | None, seed: int
) -> Simulation:
    """Every meeting once under each draw of the terms, with fresh opening votes."""
    schedule = Schedule.of(design, np.arange(len(design.log.meetings)), logged_protocol(design, stop))
    members = draw_lineup(design, terms, [], np.zeros(0, int), seed)
    return Simulation(design, schedule, terms, members, design.log.evidence, design.usual_peers, 1, seed)
