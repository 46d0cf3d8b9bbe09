"""The `denoisezoo` command. Each command imports what it needs when it runs, so that start-up is quick."""

import sys
from contextvars import copy_context

import typer

from denoisezoo.errors import InputError
from denoisezoo.system.quiet import quiet_process

from . import catalogue, demo, denoise, estimate, export, inspection, training
from .flags import use_flags

app = typer.Typer(
    help="Pretrained denoisers for ECG, gyroscope and chirp signals.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command("list")(catalogue.list_presets)
app.command()(catalogue.info)
app.command()(inspection.inspect)
app.command()(denoise.denoise)
app.command()(estimate.estimate_chirp)
app.command()(export.export)
app.command()(training.finetune)
app.command()(training.train)
app.command()(training.evaluate)


def main() -> None:
    context = copy_context()  # so that a Python caller's own messages stay as they were
    context.run(use_flags)
    try:
        with quiet_process():
            context.run(app)
    except (InputError, ModuleNotFoundError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
