"""The network of the `ecg_leads` preset: that of `ecg` on every lead, with exchanges between the leads."""

import keras
from keras import layers

from .ecg_unet import ATTENTION_BLOCK, STRIDE, GatedCorrection, first_features, gates, unet
from .error_bars import DenoiserWithStd, std_head
from .layers.across_leads import exchanged
from .layers.blocks import Regroup
from .layers.ecg_leads_ends import LeadsBackEnd, LeadsFrontEnd, LinearEstimates
from .layers.frames import Tensor

ADDED = "across"  # starts the name of each layer with weights that `ecg` does not have
# Where in the U-Net the leads exchange features, and how many.
EXCHANGES = {"down16": 32, "down32": 48, "down64": 64, "up16": 32}


def ecg_leads_unet(sample_rate: float = 500, name: str = "ecg_leads_unet") -> DenoiserWithStd:
    """Builds a model that cleans (batch, samples, leads) for up to 16 leads, and gives error bars.

    Every lead goes through the same layers, so their number and order do not matter.
    """

    def added(part: str, channels: int, size: int, **options: str) -> layers.Layer:
        return layers.Conv1D(channels, size, padding="same", name=f"{ADDED}_{part}", **options)

    def exchange(x: Tensor, place: str) -> Tensor:
        return exchanged(x, leads, EXCHANGES[place], f"{ADDED}_{place}") if place in EXCHANGES else x

    leads = keras.Input((None, None))
    features, further, scale, upper = LeadsFrontEnd(sample_rate, ATTENTION_BLOCK, name="front_end")(leads)
    x = first_features(features)
    x += added("further", x.shape[-1], 3, kernel_initializer="zeros")(Regroup(2 * STRIDE)(further))
    x = unet(x, exchange)
    cleaned = GatedCorrection(name="back_end_correction")(features, scale, gates(x))
    estimates = LinearEstimates(name="back_end_estimates")(leads, features, scale, cleaned)
    compared = added("estimates", x.shape[-1], 3)(Regroup(2 * STRIDE)(estimates)) + added(
        "own", x.shape[-1], 1
    )(x)
    compared = layers.ReLU()(compared)
    output = added("output", 4 * STRIDE, 3, kernel_initializer="zeros")(compared)
    log_std = std_head(x + added("doubt", x.shape[-1], 1, kernel_initializer="zeros")(compared), STRIDE)
    outputs = LeadsBackEnd(name="back_end")(
        leads, features, scale, upper, cleaned, estimates, output, log_std
    )
    return DenoiserWithStd(keras.Model(leads, outputs, name="core"), name=name)


def start_from_single_lead(model: DenoiserWithStd, single_lead: DenoiserWithStd) -> None:
    """Copies the weights of an `ecg_unet`, so that `model` starts out cleaning each lead as that does."""

    def in_order_of_making(core: keras.Model) -> list[layers.Layer]:
        shared = [layer for layer in core.layers if layer.weights and not layer.name.startswith(ADDED)]
        return sorted(
            shared, key=lambda layer: (layer.name.rstrip("_0123456789"), len(layer.name), layer.name)
        )

    for new, old in zip(in_order_of_making(model.core), in_order_of_making(single_lead.core), strict=True):
        new.set_weights(old.get_weights())
