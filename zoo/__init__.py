"""Pretrained denoisers. Names load on first use, so that `denoise` never imports TensorFlow."""

from typing import TYPE_CHECKING

from denoisezoo.lazy import lazy_names

if TYPE_CHECKING:
    from denoisezoo import calibration as calibration
    from denoisezoo import datasets as datasets
    from denoisezoo import export as export
    from denoisezoo.card import Card as Card
    from denoisezoo.catalogue import presets as presets
    from denoisezoo.errors import InputError as InputError
    from denoisezoo.estimation import ChirpFit as ChirpFit
    from denoisezoo.estimation import estimate_chirp as estimate_chirp
    from denoisezoo.evaluation import evaluate as evaluate
    from denoisezoo.loading import load as load
    from denoisezoo.recipes.user_tuning import finetune as finetune
    from denoisezoo.recordings.reading import read as read
    from denoisezoo.recordings.recording import Recording as Recording
    from denoisezoo.recordings.writing import write as write
    from denoisezoo.regions import chirp_region as chirp_region
    from denoisezoo.runtime.offline import denoise as denoise
    from denoisezoo.runtime.streaming import stream as stream

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    {
        "Card": "card",
        "ChirpFit": "estimation",
        "InputError": "errors",
        "Recording": "recordings.recording",
        "calibration": None,
        "chirp_region": "regions",
        "datasets": None,
        "denoise": "runtime.offline",
        "evaluate": "evaluation",
        "estimate_chirp": "estimation",
        "export": None,
        "finetune": "recipes.user_tuning",
        "load": "loading",
        "presets": "catalogue",
        "read": "recordings.reading",
        "write": "recordings.writing",
        "stream": "runtime.streaming",
    },
)
