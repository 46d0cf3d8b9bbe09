"""Writes a model as a preset folder or as a file to deploy."""

from denoisezoo.quiet import start_tensorflow

start_tensorflow()

from denoisezoo.export.preset_folder import preset  # noqa: E402

__all__ = ["preset"]
