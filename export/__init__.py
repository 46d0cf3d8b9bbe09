"""Writes a model as a preset folder or as a file to deploy.

No module shares a name with a function here, which it would shadow.
"""

from denoisezoo.system.quiet import start_tensorflow

start_tensorflow()

from .c_files import c_source  # noqa: E402
from .firmware.files import plain_c  # noqa: E402
from .onnx_file import onnx  # noqa: E402
from .preset_folder import preset  # noqa: E402
from .report import Report  # noqa: E402
from .serving_folder import saved_model  # noqa: E402
from .tflite_file import tflite  # noqa: E402

__all__ = ["Report", "c_source", "onnx", "plain_c", "preset", "saved_model", "tflite"]
