"""The paper's comparison: every variant on the same batches for the same steps, trained on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import keras

from denoisezoo.datasets.polynomial_phase_batches import with_fresh_noise
from denoisezoo.models.dncnn import dncnn
from denoisezoo.models.ffdnet import ffdnet
from denoisezoo.models.semantic_denoiser import CONNECTIONS, PAPER_THRESHOLD, semantic_denoiser
from denoisezoo.recipes.polynomial_phase import (
    CELL,
    STEPS,
    STUDY_SEED,
    fit_stage,
    narrow_segmenter,
    narrow_vgg,
)
from denoisezoo.recipes.protocols.polynomial_phase import denoised, gains_db, split_of
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.training.two_stage import DenoisingStage, SegmentationStage


@dataclass(frozen=True)
class Variant:
    connection: str
    network: Callable[..., keras.Model] = narrow_vgg


VARIANTS = {
    "strategy 1": Variant("probability"),
    "strategy 2": Variant("binary"),
    "strategy 3": Variant("product"),
    "no semantics": Variant("none"),
    "true region": Variant("true_region"),
    # These widths give about the multiply-adds of the narrow VGG16.
    "DnCNN": Variant("none", partial(dncnn, width=0.25, cell=CELL)),
    "FFDNet": Variant("noise_level", partial(ffdnet, width=0.5, cell=CELL)),
}
STRATEGIES = tuple(name for name in VARIANTS if name.startswith("strategy"))


class Study:
    """Order 2 gets `steps` for each denoiser and twice that for the segmenter.

    Higher orders start from order 2's weights, and get a tenth as many steps.
    """

    def __init__(self, space: Workspace, steps: int = STEPS) -> None:
        self.space, self.steps = space, steps
        self.cpu_seconds: dict[tuple[str, int], float] = {}  # by name and order
        self._trained: dict[tuple[str, int], keras.Model] = {}

    def network(self, name: str, order: int = 2) -> keras.Model:
        """The trained network of one of `VARIANTS`, or of "segmenter"."""
        if (name, order) in self._trained:
            return self._trained[name, order]
        variant = VARIANTS.get(name)
        segmenter = self._segmenter_for(variant, order) if variant else None
        start = self.network(name, 2).get_weights() if order != 2 else None
        keras.utils.set_random_seed(STUDY_SEED)
        if variant:
            network = variant.network(inputs=CONNECTIONS[variant.connection].channels)
            stage = DenoisingStage(semantic_denoiser(network, variant.connection, segmenter), segmenter)
            seed, steps = STUDY_SEED + 1, self.steps
        else:
            network = narrow_segmenter()
            stage, seed, steps = SegmentationStage(network), STUDY_SEED, 2 * self.steps
        if start:
            network.set_weights(start)
            steps = max(steps // 10, 1)
        source = with_fresh_noise(split_of(self.space, order, "train"))
        self.cpu_seconds[name, order] = fit_stage(stage, source, seed, steps, self.space)
        return self._trained.setdefault((name, order), network)

    def _segmenter_for(self, variant: Variant, order: int) -> keras.Model | None:
        return self.segmenter(order) if CONNECTIONS[variant.connection].guide == "segmenter" else None

    def segmenter(self, order: int = 2) -> keras.Model:
        return self.network("segmenter", order)

    def denoiser(self, name: str, order: int = 2, threshold: float = PAPER_THRESHOLD) -> keras.Model:
        """One of `VARIANTS`. It trains at the paper's threshold, whichever it then runs at."""
        variant, network = VARIANTS[name], self.network(name, order)
        return semantic_denoiser(network, variant.connection, self._segmenter_for(variant, order), threshold)

    def validation_gain_db(self, name: str) -> float:
        """For order 2, averaged over all the SNRs."""
        signals = split_of(self.space, 2, "validation")
        return float(gains_db(signals, denoised(self.denoiser(name), signals)).mean())

    @cached_property
    def winner(self) -> str:
        return max(STRATEGIES, key=self.validation_gain_db)
