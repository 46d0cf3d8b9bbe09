"""Writes the C of convolutions and dense layers. Each keeps a block of its sums in registers."""

from collections.abc import Iterator

import numpy as np

from .literals import Tables
from .loops import Buffer, Place
from .templating import filled
from .tracing import Product

WIDEST_BLOCK = 12  # float sums at a time. With as many weights and 4 inputs, they fit a Cortex-M4's FPU
GROUP = 4  # the int8 kernels take taps and outputs in groups of this many
_FIRST_FACTOR_REGISTER, _FIRST_WEIGHT_REGISTER = 16, 20  # of the FPU's 32, in float_kernel.c.in


def in_groups(count: int) -> int:
    return count + -count % GROUP


def _blocks(count: int) -> Iterator[tuple[int, int]]:
    """Splits some sums into blocks, and yields each one's start and width."""
    for start in range(0, count, WIDEST_BLOCK):
        yield start, min(WIDEST_BLOCK, count - start)


def _offset(pointer: str, start: int) -> str:
    return f"{pointer} + {start}" if start else pointer


def _in_row(pointer: str, row_size: int, rows: int) -> str:
    return f"{pointer} + {row_size} * row" if rows > 1 else pointer


def _repeated(calls: list[str], rows: int) -> list[str]:
    if rows == 1:
        return calls
    return [f"for (int row = 0; row < {rows}; row++) {{", *(f"  {call}" for call in calls), "}"]


class Products:
    """Writes the calls for each product, and collects the kernels and tables that they need."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self.kernels: dict[str, str] = {}
        self.most_rounded = 0  # the length that the array of rounded inputs needs

    def _kernel(self, width: int, slides: bool = False) -> str:
        """Returns the name of a float kernel. It reads a matrix by rows, or `slides` along a signal."""
        name, sums = f"{'filter' if slides else 'dense'}_{width}", range(width)
        registers = [f"s{_FIRST_WEIGHT_REGISTER + j}" for j in sums]
        row, spoilt = (
            f"{{{', '.join(registers)}}}",
            range(_FIRST_FACTOR_REGISTER, _FIRST_WEIGHT_REGISTER + width),
        )
        self.kernels[name] = filled(
            "float_kernel.c",
            name=name,
            width=width,
            hop=1 if slides else width,
            start=", ".join(f"sum{j} = bias[{0 if slides else j}]" for j in sums),
            load=f"vldmia %[b], {row}\\n add %[b], %[b], #4" if slides else f"vldmia %[b]!, {row}",
            multiply_in_assembly=" ".join(f'"vfma.f32 %{j}, {registers[j]}, " factor "\\n"' for j in sums),
            sums=", ".join(f'"+t"(sum{j})' for j in sums),
            registers=", ".join(f'"s{number}"' for number in spoilt),
            multiply=" ".join(f"sum{j} = MULTIPLY_ADD(factor, b[{j}], sum{j});" for j in sums),
            finish=" ".join(f"out[{j}] = sum{j};" for j in sums),
        )
        return name

    def in_float(self, product: Product, source: Place, target: Buffer) -> list[str]:
        (rows, outputs), taps = product.results.shape, product.weights.shape[1]
        signal, bias = source.buffer.pointer(source.position), self._tables.add("bias", product.bias)
        if outputs == product.hop == 1 and rows > 1:  # one filter: neighbouring samples share each tap
            weights = self._tables.add("taps", product.weights)
            return [
                f"{self._kernel(width, slides=True)}"
                f"({target.pointer(start)}, {bias}, {weights}, {_offset(signal, start)}, {taps});"
                for start, width in _blocks(rows)
            ]
        blocks = [product.weights[start : start + width].T for start, width in _blocks(outputs)]
        weights = self._tables.add("weights", np.concatenate(blocks, axis=None))
        row_out, row_in = _in_row(target.name, outputs, rows), _in_row(signal, product.hop, rows)
        calls = [
            f"{self._kernel(width)}({_offset(row_out, start)}, {_offset(bias, start)}, {row_in}, "
            f"{_offset(weights, start * taps)}, {taps});"
            for start, width in _blocks(outputs)
        ]
        return _repeated(calls, rows)

    def in_int8(self, product: Product, source: Place, count: int, target: Buffer) -> list[str]:
        """Rounds the weights, with a scale for each output. The inputs and `target` are padded to groups."""
        padding = [(0, -length % GROUP) for length in product.weights.shape]
        weights, bias = np.pad(product.weights, padding), np.pad(product.bias, padding[0])
        (outputs, taps), together = weights.shape, 2 - len(product.results) % 2
        scales = np.maximum(np.abs(weights).max(axis=1) / 127, 1e-20)
        factors = self._tables.add("scale_and_bias", np.c_[scales, bias])
        rounded = np.round(weights / scales[:, None]).astype(np.int8)
        blocks = rounded.reshape(-1, GROUP // together, taps // GROUP, GROUP).swapaxes(1, 2)
        table = self._tables.add("weights", blocks[..., [0, 2, 1, 3]])  # see add_four_products
        self.most_rounded, rows = max(self.most_rounded, count), len(product.results) // together
        row_out = _in_row(target.name, together * outputs, rows)
        row_in = _in_row("rounded", together * product.hop, rows)
        arguments = f"{row_out}, {row_in}, unit, {table}, {factors}, {outputs}, {taps}"
        call = f"int8_row({arguments});" if together == 1 else f"int8_two_rows({arguments}, {product.hop});"
        rounding = f"unit = round_to_int16(rounded, {source.buffer.pointer(source.position)}, {count});"
        return [rounding, *_repeated([call], rows)]
