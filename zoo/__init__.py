"""Pretrained denoisers. Names load on first use, so that `denoise` never imports TensorFlow."""

from typing import TYPE_CHECKING

from .lazy import lazy_names

if TYPE_CHECKING:
    from denoisezoo import datasets as datasets
    from denoisezoo import export as export
    from denoisezoo.recipes.tuning.finetune import finetune as finetune

    from . import calibration as calibration
    from .card import Card as Card
    from .catalogue import presets as presets
    from .errors import InputError as InputError
    from .estimation.chirp_fit import ChirpFit as ChirpFit
    from .estimation.chirp_fit import estimate_chirp as estimate_chirp
    from .estimation.regions import chirp_region as chirp_region
    from .evaluation.pairs import evaluate as evaluate
    from .loading import load as load
    from .recordings.reading import read as read
    from .recordings.recording import Recording as Recording
    from .recordings.writing import write as write
    from .runtime.offline import denoise as denoise
    from .runtime.streaming import stream as stream

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    {
        "Card": "card",
        "ChirpFit": "estimation.chirp_fit",
        "InputError": "errors",
        "Recording": "recordings.recording",
        "calibration": None,
        "chirp_region": "estimation.regions",
        "datasets": None,
        "denoise": "runtime.offline",
        "evaluate": "evaluation.pairs",
        "estimate_chirp": "estimation.chirp_fit",
        "export": None,
        "finetune": "recipes.tuning.finetune",
        "load": "loading",
        "presets": "catalogue",
        "read": "recordings.reading",
        "write": "recordings.writing",
        "stream": "runtime.streaming",
    },
)
