"""Turns a trace into the statements of one C function: what is stored, in which order, and where.

A formula is written out where it is used, so a chain of elementwise operators becomes one loop. Only the
inputs of a matrix product, and formulas that are used twice, are stored.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from denoisezoo.runtime.graph import INPUT, OUTPUT

from ..memory_plan import Lifetime, planned_offsets
from .formulas import Formula, Number
from .literals import Tables
from .loops import Buffer, Expression, Place, loops
from .products import Products, in_groups
from .tracing import Product, Reduction, Trace


@dataclass(frozen=True)
class _Statement:
    lines: list[str]
    reads: set[Buffer]
    writes: Buffer


def _count_uses(trace: Trace) -> Counter[Number]:
    uses: Counter[Number] = Counter()
    waiting = [x for numbers in (*trace.outputs.values(), *(s.inputs for s in trace.steps)) for x in numbers]
    while waiting:
        uses[number := waiting.pop()] += 1
        if isinstance(number, Formula) and uses[number] == 1:
            waiting += number.operands
    return uses


def _places_in(expression: Expression) -> list[Place]:
    return [operand for operand in expression.operands if isinstance(operand, Place)]


def _buffers_in(expressions: Sequence[Expression]) -> set[Buffer]:
    return {place.buffer for expression in expressions for place in _places_in(expression)}


class Program:
    """The C that reads `noisy` and `state`, writes `clean`, and updates `state`.

    Attributes:
        states: the number of floats in each field of `state`.
        tables, products: the constants and kernels that the code refers to.
    """

    def __init__(self, trace: Trace, int8: bool) -> None:
        self.tables = Tables()
        self.products = Products(self.tables)
        self.states = {name: len(numbers) for name, numbers in trace.inputs.items() if name != INPUT}
        self._uses, self._places = _count_uses(trace), dict[Number, Place]()
        self._statements, self._temporaries = list[_Statement](), list[Buffer]()
        states = {name: Buffer(f"state->{name}", size) for name, size in self.states.items()}
        for name, buffer in (states | {INPUT: Buffer("noisy", len(trace.inputs[INPUT]))}).items():
            self._remember(trace.inputs[name], buffer)
        for step in trace.steps:
            if isinstance(step, Reduction):
                self._reduce(step)
            else:
                self._multiply(step, int8 and step.may_round)
        clean = Buffer("clean", len(trace.outputs[OUTPUT]))
        self._statements.append(self._assignment(clean, self._expressions(trace.outputs[OUTPUT])))
        self._update_states({buffer: trace.outputs[f"next_{name}"] for name, buffer in states.items()})

    def _temporary(self, size: int, is_array: bool = True) -> Buffer:
        self._temporaries.append(Buffer(f"t{len(self._temporaries)}", size, is_array))
        return self._temporaries[-1]

    def _remember(self, numbers: Sequence[Number], buffer: Buffer, start: int = 0) -> None:
        for position, number in enumerate(numbers, start):
            if isinstance(number, Formula):
                self._places[number] = Place(buffer, position)

    def _is_worth_storing(self, number: Number) -> bool:
        return isinstance(number, Formula) and number not in self._places and self._uses[number] > 1

    def _store_shared(self, numbers: Sequence[Number]) -> None:
        """Stores each formula that is used twice, among these or within them."""
        for number in numbers:
            if isinstance(number, Formula) and number not in self._places:
                if self._is_worth_storing(number):
                    self._store([sibling for sibling in number.siblings if self._is_worth_storing(sibling)])
                else:
                    self._store_shared(number.operands)

    def _expression(self, number: Number) -> Expression:
        if not isinstance(number, Formula) or number in self._places:
            return Expression("{}", [self._places[number] if isinstance(number, Formula) else number])
        parts = [self._expression(operand) for operand in number.operands]
        operands = [operand for part in parts for operand in part.operands]
        return Expression(number.code.format(*(part.code for part in parts)), operands)

    def _expressions(self, numbers: Sequence[Number]) -> list[Expression]:
        for number in numbers:
            if isinstance(number, Formula) and number not in self._places:
                self._store_shared(number.operands)
        return [self._expression(number) for number in numbers]

    def _assignment(self, target: Buffer, expressions: Sequence[Expression]) -> _Statement:
        lines = []
        for loop in loops(expressions, self.tables):
            if loop.copied:
                source = loop.copied.buffer.pointer(loop.copied.position)
                lines.append(f"copy_floats({target.pointer(loop.start)}, {source}, {loop.length});")
            else:
                lines.append(loop.around(f"{target.at(loop.start, int(loop.length > 1))} = {loop.code};"))
        return _Statement(lines, _buffers_in(expressions), target)

    def _store(self, numbers: Sequence[Number]) -> Place:
        """Stores the numbers side by side in a new temporary, and returns the place of the first."""
        expressions = self._expressions(numbers)
        target = self._temporary(len(numbers), is_array=len(numbers) > 1)
        self._statements.append(self._assignment(target, expressions))
        self._remember(numbers, target)
        return Place(target, 0)

    def _side_by_side(self, numbers: Sequence[Number]) -> Place:
        """Returns the place of the first number, after storing them all unless they already lie in a row."""
        first = self._places.get(numbers[0])
        if first and all(
            self._places.get(number) == (first.buffer, position)
            for position, number in enumerate(numbers, first.position)
        ):
            return first
        return self._store(numbers)

    def _multiply(self, product: Product, int8: bool) -> None:
        (rows, width), inputs, taps = product.results.shape, product.inputs, product.weights.shape[1]
        if int8:
            width, count = in_groups(width), in_groups(len(inputs) - taps + in_groups(taps))
            inputs = inputs + [0.0] * (count - len(inputs))
        source, target = self._side_by_side(inputs), self._temporary(rows * width)
        lines = (
            self.products.in_int8(product, source, len(inputs), target)
            if int8
            else self.products.in_float(product, source, target)
        )
        self._statements.append(_Statement(lines, {source.buffer}, target))
        for row, results in enumerate(product.results):
            self._remember(results, target, row * width)

    def _reduce(self, reduction: Reduction) -> None:
        self._store_shared(reduction.inputs)
        expressions, total = self._expressions(reduction.inputs), self._temporary(1, is_array=False)
        lines = self._assignment(total, expressions[:1]).lines + [
            loop.around(f"{total.name} = {reduction.code.format(total.name, loop.code)};")
            for loop in loops(expressions[1:], self.tables)
        ]
        self._statements.append(_Statement(lines, _buffers_in(expressions), total))
        self._remember([reduction.result], total)

    def _update_states(self, following: dict[Buffer, list[Number]]) -> None:
        """Writes each state as early as it can be written, which frees the temporaries that it comes from."""
        updates = []
        for state, numbers in following.items():
            expressions = self._expressions(numbers)
            if any(  # would the update read what it or another has already overwritten?
                place.buffer in following and (place.buffer != state or place.position < position)
                for position, expression in enumerate(expressions)
                for place in _places_in(expression)
            ):
                self._store(numbers)
                expressions = self._expressions(numbers)
            updates.append(self._assignment(state, expressions))
        for update in updates:
            before = [
                index
                for index, statement in enumerate(self._statements)
                if statement.writes in update.reads or update.writes in statement.reads
            ]
            self._statements.insert(max(before, default=-1) + 1, update)

    def _declarations(self) -> Iterator[str]:
        arrays = [buffer for buffer in self._temporaries if buffer.is_array]
        uses = [
            [index for index, s in enumerate(self._statements) if buffer in s.reads or buffer == s.writes]
            for buffer in arrays
        ]
        lifetimes = [Lifetime(b.size, used[0], used[-1]) for b, used in zip(arrays, uses, strict=True)]
        offsets, size = planned_offsets(lifetimes)
        if arrays:
            yield f"float scratch[{size}]; /* temporaries that are never in use together share a place */"
        for buffer, offset in zip(arrays, offsets, strict=True):
            yield f"float *const {buffer.name} = scratch + {offset};"
        yield from (f"float {buffer.name};" for buffer in self._temporaries if not buffer.is_array)
        if self.products.most_rounded:
            yield f"WORD_ALIGNED int16_t rounded[{self.products.most_rounded}];"
            yield "float unit;"

    def body(self) -> str:
        lines = [*self._declarations(), *(line for statement in self._statements for line in statement.lines)]
        return "\n".join(f"  {line}" for line in lines)
