"""Builds a plain C export into a whole firmware for a Cortex-M4, and runs that under QEMU."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FIRMWARE = Path(__file__).with_name("cortex_m4_firmware")
PACKAGES = "gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm"  # Debian's
COMPILE = (
    "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -O2 -std=c99 "
    "-Wall -Wextra -pedantic -Werror --specs=nano.specs -nostartfiles -Wl,--gc-sections"
)
EMULATE = "qemu-system-arm -M mps2-an386 -nographic -nic none -semihosting -icount shift=0 -kernel"
INSTRUCTIONS_PER_TICK = 40  # an instruction takes 1 ns with that -icount, and the board's clock is 25 MHz


@dataclass(frozen=True)
class Run:
    clean: NDArray[np.float32]  # as the firmware gave it, so late by the look-ahead
    instructions_per_sample: float  # in the slowest call
    flash_bytes: int
    ram_bytes: int  # variables and the deepest stack


def has_tools() -> bool:
    return all(shutil.which(command.split()[0]) for command in (COMPILE, EMULATE))


def emulate(source: Path, noisy: NDArray[np.floating], chunk: int, *flags: str) -> Run:
    """Runs an export that was written as denoiser.c on one channel. `flags` go to the compiler."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def run(*command: str | Path) -> bytes:
            done = subprocess.run(command, cwd=folder, input=b"", capture_output=True, timeout=300)
            if done.returncode:
                raise RuntimeError(f"{command[0]} failed: {done.stderr.decode(errors='replace')}")
            return done.stdout

        files = ("-I", source.parent, "-T", FIRMWARE / "memory.ld", FIRMWARE / "main.c", source)
        run(*COMPILE.split(), *flags, *files, "-lm", "-o", "firmware.elf")
        code, data, zeroed = map(int, run("arm-none-eabi-size", "firmware.elf").splitlines()[1].split()[:3])
        noisy.astype("<f4").tofile(folder / "noisy")
        run(*EMULATE.split(), "firmware.elf")
        ticks, stack = np.fromfile(folder / "counts", "<u4").tolist()
        clean = np.fromfile(folder / "clean", "<f4")
    return Run(clean, ticks * INSTRUCTIONS_PER_TICK / chunk, code + data, data + zeroed + stack)
