"""Runs notebooks in an empty folder, and saves their outputs into them.

python notebooks/refresh.py [NOTEBOOK...]
"""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def _is_chatter(output: nbformat.NotebookNode) -> bool:
    """Tells the libraries' messages, which would hold this machine's paths."""
    text = output.get("text", "")
    return output.get("name") == "stderr" or text.startswith(("INFO:tensorflow", "WARNING:tensorflow"))


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, record_timing=False, resources={"metadata": {"path": folder}}).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_chatter(output)]
    nbformat.write(notebook, path)


if __name__ == "__main__":
    os.environ.pop("MPLBACKEND", None)  # with any backend but the kernel's own, no plot is saved
    for path in [*map(Path, sys.argv[1:])] or sorted(Path(__file__).parent.glob("*.ipynb")):
        refresh(path)
