"""The colours of every figure and of the report.

Doves are blue and hawks are red, with grey between, which all three kinds of colour blindness keep apart.
Labels without an order take Okabe and Ito's colours.
"""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap, to_hex

DOVE, NEUTRAL, HAWK = "#1f5c9e", "#c8c8c8", "#b93a20"
INK, FAINT = "#222222", "#6b6b6b"
SCALE = LinearSegmentedColormap.from_list("hawkdove", [DOVE, "#74a9d8", NEUTRAL, "#f0a05c", HAWK], N=257)
"""From dove at 0 to hawk at 1."""
UNORDERED = ("#009e73", "#e69f00", "#56b4e9", "#cc79a7", "#0072b2", "#f0e442", "#d55e00", "#000000")


def colours(size: int, ordered: bool = True) -> list[str]:
    """One colour for each stance or label."""
    if not ordered and size <= len(UNORDERED):
        return list(UNORDERED[:size])
    scale = SCALE if ordered else colormaps["viridis"]
    return [to_hex(scale(place)) for place in np.linspace(0, 1, size)]
