"""The network of the `ecg_leads` preset: that of `ecg` on every lead, with exchanges between the leads."""

import math

import keras
from keras import layers

from .ecg_unet import ATTENTION_BLOCK, STRIDE, WIDTHS, GatedCorrection, first_features, gates, unet
from .error_bars import DenoiserWithStd, std_head
from .layers.across_leads import exchanged
from .layers.blocks import Regroup
from .layers.ecg_leads_ends import (
    AddEstimates,
    ElectrodeEstimates,
    LeadsBackEnd,
    LeadsFrontEnd,
    LinearEstimates,
)
from .layers.frames import Tensor

ADDED = "across"  # starts the name of each layer with weights that `ecg` does not have
# Where in the U-Net the leads exchange features, and how many.
EXCHANGES = {"down16": 32, "down32": 48, "down64": 64, "up16": 32}


def ecg_leads_unet(
    sample_rate: float = 500, cancels_electrodes: bool = True, name: str = "ecg_leads_unet"
) -> DenoiserWithStd:
    """Builds a model that cleans (batch, samples, leads) for up to 16 leads, and gives error bars.

    Every lead goes through the same layers, so their number and order do not matter. Without
    `cancels_electrodes` it lacks the `ElectrodeEstimates`, as in the first stage of its training.
    """

    def added(part: str, channels: int, size: int, **options: str) -> layers.Layer:
        return layers.Conv1D(channels, size, padding="same", name=f"{ADDED}_{part}", **options)

    def exchange(x: Tensor, place: str) -> Tensor:
        return exchanged(x, leads, EXCHANGES[place], f"{ADDED}_{place}") if place in EXCHANGES else x

    leads = keras.Input((None, None))
    features, further, scale, upper = LeadsFrontEnd(sample_rate, ATTENTION_BLOCK, name="front_end")(leads)
    x, width = first_features(features), WIDTHS[0]
    x += added("further", width, 3, kernel_initializer="zeros")(Regroup(2 * STRIDE)(further))
    x = unet(x, exchange)
    cleaned = GatedCorrection(name="back_end_correction")(features, scale, gates(x))
    estimates = LinearEstimates(name="back_end_estimates")(leads, features, scale, cleaned)
    compared = added("estimates", width, 3)(Regroup(2 * STRIDE)(estimates)) + added("own", width, 1)(x)
    if cancels_electrodes:
        more = ElectrodeEstimates(name="back_end_electrodes")(leads, features, scale, cleaned)
        compared += added("electrodes", width, 3, kernel_initializer="zeros")(Regroup(2 * STRIDE)(more))
    compared = layers.ReLU()(compared)
    if cancels_electrodes:
        weights = added("electrode_weights", 2 * STRIDE, 3, kernel_initializer="zeros")(compared)
        cleaned = AddEstimates(name="back_end_added")(cleaned, scale, more, weights)
    output = added("output", 4 * STRIDE, 3, kernel_initializer="zeros")(compared)
    log_std = std_head(x + added("doubt", width, 1, kernel_initializer="zeros")(compared), STRIDE)
    outputs = LeadsBackEnd(name="back_end")(
        leads, features, scale, upper, cleaned, estimates, output, log_std
    )
    return DenoiserWithStd(keras.Model(leads, outputs, name="core"), name=name)


def widen_error_bars(model: DenoiserWithStd, factor: float) -> None:
    """Multiplies the predicted standard deviations by `factor`, and leaves the cleaning as it is."""
    (log_std,) = (x for x in model.core.layers if isinstance(x, layers.Conv1D) and x.filters == STRIDE)
    log_std.bias.assign_add(math.log(factor) * keras.ops.ones(STRIDE))


def start_from(model: DenoiserWithStd, earlier: DenoiserWithStd) -> None:
    """Copies the weights of an `ecg_unet` or a smaller `ecg_leads_unet`, so that `model` starts as that."""

    def in_order_of_making(core: keras.Model) -> list[layers.Layer]:
        shared = [layer for layer in core.layers if layer.weights and not layer.name.startswith(ADDED)]
        return sorted(
            shared, key=lambda layer: (layer.name.rstrip("_0123456789"), len(layer.name), layer.name)
        )

    for new, old in zip(in_order_of_making(model.core), in_order_of_making(earlier.core), strict=True):
        new.set_weights(old.get_weights())
    for old in earlier.core.layers:
        if old.name.startswith(ADDED):
            model.core.get_layer(old.name).set_weights(old.get_weights())
