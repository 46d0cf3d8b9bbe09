"""One file per architecture. Keras only: nothing here knows a file, a dataset or a unit."""

from ..system.quiet import start_tensorflow

start_tensorflow()
