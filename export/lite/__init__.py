"""Edits to TFLite graphs."""
