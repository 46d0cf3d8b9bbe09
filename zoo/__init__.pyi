from . import calibration as calibration

# datasets/, export/ and recipes/ are beside this folder in a clone, and inside it once installed.
from . import datasets as datasets  # type: ignore[attr-defined, unused-ignore]
from . import export as export  # type: ignore[attr-defined, unused-ignore]
from .calibration.drift.removal import DriftFit as DriftFit
from .calibration.drift.removal import estimate_drift as estimate_drift
from .calibration.drift.removal import remove_drift as remove_drift
from .card import Card as Card
from .catalogue import presets as presets
from .errors import DriftWarning as DriftWarning
from .errors import InputError as InputError
from .estimation.chirp_fit import ChirpFit as ChirpFit
from .estimation.every_chirp import find_chirps as find_chirps
from .estimation.regions import chirp_region as chirp_region
from .estimation.strongest_chirp import estimate_chirp as estimate_chirp
from .evaluation.pairs import evaluate as evaluate
from .loading import load as load
from .recipes.tuning.finetune import finetune as finetune  # type: ignore[import-not-found, unused-ignore]
from .recordings.doubt import Doubt as Doubt
from .recordings.doubt import find_doubt as find_doubt
from .recordings.reading import read as read
from .recordings.recording import Recording as Recording
from .recordings.writing import write as write
from .runtime.offline import denoise as denoise
from .runtime.streaming import stream as stream

__version__: str
