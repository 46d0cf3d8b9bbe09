"""A preset as it was before fine-tuning, for labelling and judging windows at its own rate."""

import numpy as np
from numpy.typing import NDArray

from denoisezoo.catalogue import PresetName, find_preset
from denoisezoo.runtime.conversion import Block
from denoisezoo.runtime.graph import preset_graph
from denoisezoo.runtime.stateful import run_whole


class Teacher:
    def __init__(self, preset: PresetName) -> None:
        found = find_preset(preset)
        self.card, self._graph = found.card, preset_graph(found)

    def with_std(self, window: NDArray[np.floating]) -> tuple[Block, Block]:
        """Cleans (samples, channels). The standard deviations are zero if the preset predicts none."""
        card, noisy = self.card, window.astype(np.float32)
        if card.has_std:
            clean, std = np.split(self._graph.with_std(noisy), 2, axis=1)
            return clean, std
        if card.frame is None or card.lookahead is None:
            return self._graph(noisy), np.zeros_like(noisy)
        return run_whole(self._graph, card.frame, card.lookahead, noisy), np.zeros_like(noisy)

    def __call__(self, window: NDArray[np.floating]) -> Block:
        return self.with_std(window)[0]
