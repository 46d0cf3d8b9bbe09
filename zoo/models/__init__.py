"""One file per architecture. After `import denoisezoo.models`, Keras can open any saved model of ours."""

import pkgutil
from importlib import import_module

from ..system.quiet import start_tensorflow

start_tensorflow()
# Importing registers a class with Keras. A checkpoint also names the losses and optimisers in `training`.
for _package in (import_module(__name__), import_module("..training", __name__)):
    for _module in pkgutil.walk_packages(_package.__path__, f"{_package.__name__}."):
        import_module(_module.name)
