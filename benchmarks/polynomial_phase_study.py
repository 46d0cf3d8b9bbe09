"""The paper's comparison: every variant on the same batches for the same steps, trained on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from denoisezoo.datasets.polynomial_phase_batches import batches, with_fresh_noise, with_own_noise
from denoisezoo.models.dncnn import dncnn
from denoisezoo.models.ffdnet import ffdnet
from denoisezoo.models.semantic_denoiser import CONNECTIONS, PAPER_THRESHOLD, semantic_denoiser
from denoisezoo.models.semantic_forms import Form
from denoisezoo.models.vgg_encoder_decoder import vgg_encoder_decoder
from denoisezoo.recipes.checkpoints import fit_resumably
from denoisezoo.recipes.polynomial_phase import CELL, STUDY_SEED, fit_stage, narrow_vgg
from denoisezoo.recipes.protocols.polynomial_phase import Recovered, gains_db, recovered, split_of
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.training.two_stage import DenoisingStage, SegmentationStage

STEPS = 1500
PAPER_BATCH = 32
PAPER_EPOCH = 10_000 // PAPER_BATCH  # in steps
SEGMENTER, BASELINE = "segmenter", "no semantics"
# Each variant's connection.
VARIANTS = {
    "strategy 1": "probability",
    "strategy 2": "binary",
    "strategy 3": "product",
    BASELINE: "none",
    "true region": "true_region",
    "DnCNN": "none",
    "FFDNet": "noise_level",
}
IMAGE_DENOISERS = ("DnCNN", "FFDNet")  # these are trained in the paper's form only
STRATEGIES = tuple(name for name in VARIANTS if name.startswith("strategy"))


@dataclass(frozen=True)
class Setup:
    """How every network of one study is built and trained."""

    form: Form
    denoiser_steps: int = STEPS
    segmenter_steps: int = 2 * STEPS
    full_size: bool = False
    papers_training: bool = False  # RMSProp, batches of 32 and fixed noise, in place of the preset's training

    def build(self, name: str) -> keras.Model:
        """Builds the untrained network of one of `VARIANTS`, or of the segmenter."""
        vgg: Callable[..., keras.Model] = vgg_encoder_decoder if self.full_size else narrow_vgg
        if name == SEGMENTER:
            return vgg(inputs=1, outputs=1, name=SEGMENTER)
        inputs = CONNECTIONS[VARIANTS[name]].channels
        # These narrow widths give about the multiply-adds of the narrow VGG16.
        if name == "DnCNN":
            return dncnn() if self.full_size else dncnn(width=0.25, cell=CELL)
        if name == "FFDNet":
            return ffdnet() if self.full_size else ffdnet(width=0.5, cell=CELL)
        return vgg(inputs=inputs, outputs=2)


AS_PUBLISHED = Setup("paper", 200 * PAPER_EPOCH, 140 * PAPER_EPOCH, full_size=True, papers_training=True)


class Study:
    """Trains one setup's networks. Higher orders start from order 2's weights, for a tenth as many steps."""

    def __init__(self, space: Workspace, setup: Setup) -> None:
        self.space, self.setup = space, setup
        self.cpu_seconds: dict[tuple[str, int], float] = {}  # by name and order
        self._trained: dict[tuple[str, int], keras.Model] = {}
        self._tested: dict[tuple[str, int, float], Recovered] = {}

    def network(self, name: str, order: int = 2) -> keras.Model:
        """Returns the trained network of one of `VARIANTS`, or of the segmenter."""
        if (name, order) in self._trained:
            return self._trained[name, order]
        segmenter = None if name == SEGMENTER else self._segmenter_for(name, order)
        start = self.network(name, 2).get_weights() if order != 2 else None
        keras.utils.set_random_seed(STUDY_SEED)
        network, form = self.setup.build(name), self.setup.form
        if name == SEGMENTER:
            stage, seed, steps = SegmentationStage(network, form), STUDY_SEED, self.setup.segmenter_steps
        else:
            stage = DenoisingStage(
                semantic_denoiser(network, VARIANTS[name], segmenter, form=form), segmenter
            )
            seed, steps = STUDY_SEED + 1, self.setup.denoiser_steps
        if start:
            network.set_weights(start)
            steps = max(steps // 10, 1)
        self.cpu_seconds[name, order] = self._fit(stage, order, seed, steps)
        return self._trained.setdefault((name, order), network)

    def _fit(self, stage: keras.Model, order: int, seed: int, steps: int) -> float:
        signals = split_of(self.space, order, "train")
        if not self.setup.papers_training:
            return fit_stage(stage, with_fresh_noise(signals), seed, steps, self.space)
        # We read the paper's "decay rate" as that of RMSProp's running mean.
        stage.compile(keras.optimizers.RMSprop(0.001, rho=0.995))
        data = partial(batches, with_own_noise(signals), PAPER_BATCH, seed)
        return fit_resumably(stage, data, steps, self.space.work / "polynomial_phase" / stage.name)

    def _segmenter_for(self, name: str, order: int) -> keras.Model | None:
        return self.network(SEGMENTER, order) if CONNECTIONS[VARIANTS[name]].guide == "segmenter" else None

    def denoiser(self, name: str, order: int = 2, threshold: float = PAPER_THRESHOLD) -> keras.Model:
        """Returns one of `VARIANTS`. It trains at the paper's threshold, whichever it then runs at."""
        network, segmenter = self.network(name, order), self._segmenter_for(name, order)
        return semantic_denoiser(network, VARIANTS[name], segmenter, threshold, self.setup.form)

    def tested(self, name: str, order: int = 2, threshold: float = PAPER_THRESHOLD) -> Recovered:
        """Returns what one of `VARIANTS` makes of the test split."""
        if (key := (name, order, threshold)) not in self._tested:
            self._tested[key] = recovered(self.denoiser(*key), split_of(self.space, order, "test"))
        return self._tested[key]

    def test_gains_db(self, name: str, order: int = 2, threshold: float = PAPER_THRESHOLD) -> NDArray[Any]:
        return gains_db(split_of(self.space, order, "test"), self.tested(name, order, threshold).samples)

    @cached_property
    def validation_gains_db(self) -> dict[str, float]:
        """Each strategy's gain on order 2's validation split, averaged over all the SNRs."""
        signals = split_of(self.space, 2, "validation")
        estimates = {name: recovered(self.denoiser(name), signals).samples for name in STRATEGIES}
        return {name: float(np.mean(gains_db(signals, x))) for name, x in estimates.items()}

    @property
    def winner(self) -> str:
        return max(STRATEGIES, key=self.validation_gains_db.__getitem__)
