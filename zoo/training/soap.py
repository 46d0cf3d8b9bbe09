"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each kernel's gradient statistics."""

import math
from typing import Any

import keras
from keras import ops

from ..models.layers.frames import Tensor


@keras.saving.register_keras_serializable("denoisezoo")
class Soap(keras.optimizers.Optimizer):
    """Needs far fewer steps than Adam on small regression networks, for a few more matrix products a step.

    A kernel counts as a matrix of (everything else, output channels). Its bases follow the gradients by one
    power iteration every `refresh` steps, and more often at the start. Vectors get plain Adam.
    """

    def __init__(
        self,
        learning_rate: Any = 3e-3,
        beta_1: float = 0.95,
        beta_2: float = 0.99,
        refresh: int = 40,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta_1, self.beta_2, self.refresh = beta_1, beta_2, refresh

    def build(self, variables: list[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self._means, self._squares, self._statistics, self._bases = [], [], [], []
        for variable in variables:
            shape = (math.prod(variable.shape[:-1]), variable.shape[-1])
            sides = shape if len(variable.shape) > 1 else ()
            self._means.append(self.add_variable(shape, name="mean"))
            self._squares.append(self.add_variable(shape, name="square"))
            self._statistics.append([self.add_variable((n, n), name="statistics") for n in sides])
            self._bases.append([self.add_variable((n, n), "identity", name="basis") for n in sides])

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        mean, square, bases = self._means[index], self._squares[index], self._bases[index]
        gradient = ops.reshape(gradient, mean.shape)
        step = ops.cast(self.iterations + 1, "float32")
        self.assign(mean, self.beta_1 * mean + (1 - self.beta_1) * gradient)

        def rotated(x: Tensor) -> Tensor:
            return ops.transpose(bases[0]) @ x @ bases[1] if bases else x

        self.assign(square, self.beta_2 * square + (1 - self.beta_2) * ops.square(rotated(gradient)))
        update = rotated(mean.value) / (ops.sqrt(square / (1 - self.beta_2**step)) + 1e-8)
        if bases:
            update = bases[0] @ update @ ops.transpose(bases[1])
            self._follow(index, gradient)
        rate = ops.cast(learning_rate, "float32") / (1 - self.beta_1**step)
        self.assign_sub(variable, rate * ops.reshape(update, variable.shape))

    def _follow(self, index: int, gradient: Tensor) -> None:
        statistics, bases, square = self._statistics[index], self._bases[index], self._squares[index]
        for total, side in zip(statistics, (gradient, ops.transpose(gradient)), strict=True):
            self.assign(total, self.beta_2 * total + side @ ops.transpose(side))

        def refreshed() -> list[Tensor]:
            new_bases, moved = [], square.value
            for axis, (total, basis) in enumerate(zip(statistics, bases, strict=True)):
                # Normalised and damped, so that a kernel without gradients keeps its basis.
                product = (total / (ops.max(total) + 1e-30)) @ basis + 1e-6 * basis
                order = ops.argsort(-ops.sum(basis * product, axis=0))
                new_bases.append(ops.qr(ops.take(product, order, axis=1))[0])
                moved = ops.take(moved, order, axis=axis)
            return [*new_bases, moved]

        due = self.iterations % ops.where(self.iterations < self.refresh, 8, self.refresh) == 1
        state = [*bases, square]
        for old, new in zip(state, ops.cond(due, refreshed, lambda: [v + 0 for v in state]), strict=True):
            self.assign(old, new)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"beta_1": self.beta_1, "beta_2": self.beta_2, "refresh": self.refresh}


def warm_up_and_decay(
    peak_rate: float, steps: int, warm_up_steps: int, first_rate: float = 0.0, last_fraction: float = 0.0
) -> keras.optimizers.schedules.CosineDecay:
    """A learning rate that rises linearly to its peak, then falls along a cosine to a fraction of it."""
    return keras.optimizers.schedules.CosineDecay(
        first_rate, steps - warm_up_steps, last_fraction, warmup_target=peak_rate, warmup_steps=warm_up_steps
    )


def annealed_soap(peak_rate: float, steps: int, weight_decay: float = 0.04) -> Soap:
    """SOAP whose rate rises for a hundredth of `steps`, then falls along a cosine to a hundredth."""
    rate = warm_up_and_decay(peak_rate, steps, steps // 100, peak_rate / 30, last_fraction=0.01)
    return Soap(rate, weight_decay=weight_decay, global_clipnorm=10)
