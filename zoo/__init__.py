"""Pretrained denoisers. Names load on first use, so that `denoise` never imports TensorFlow."""

from typing import TYPE_CHECKING

from denoisezoo.lazy import lazy_names

if TYPE_CHECKING:
    from denoisezoo import datasets as datasets
    from denoisezoo import export as export
    from denoisezoo.card import Card as Card
    from denoisezoo.catalogue import presets as presets
    from denoisezoo.errors import InputError as InputError
    from denoisezoo.loading import load as load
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
        "InputError": "errors",
        "Recording": "recordings.recording",
        "chirp_region": "regions",
        "datasets": None,
        "denoise": "runtime.offline",
        "export": None,
        "load": "loading",
        "presets": "catalogue",
        "read": "recordings.reading",
        "write": "recordings.writing",
        "stream": "runtime.streaming",
    },
)
