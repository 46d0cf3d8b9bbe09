"""How each preset and table is trained and scored."""

from denoisezoo.system.quiet import start_tensorflow

start_tensorflow()
