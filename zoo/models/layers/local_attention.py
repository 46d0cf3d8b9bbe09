"""Self-attention with finite support and a cost that is linear in length."""

from typing import Any

import keras
from keras import ops

from .frames import Float32Layer, Tensor


@keras.saving.register_keras_serializable("denoisezoo")
class LocalAttention(Float32Layer):
    """Each step attends to its own block of steps and to both neighbours. Length is a multiple of `block`.

    In an ECG this lets a beat borrow from the beats around it that look the same.
    """

    def __init__(self, block: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.block, self.width = block, width
        self.query, self.key, self.value = (keras.layers.Conv1D(width, 1, dtype=self.dtype) for _ in range(3))

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        for projection in (self.query, self.key, self.value):
            projection.build(input_shape)
        # With keys that start as the queries, like steps find each other from the first step of training.
        self.key.kernel.assign(self.query.kernel)

    def _with_neighbours(self, x: Tensor) -> Tensor:
        # Plain slices: the gradients of strided ones cost more than the attention.
        batch, length = ops.shape(x)[:2]
        padded = ops.pad(x, [[0, 0], [self.block, self.block], [0, 0]])
        shifted = (ops.slice(padded, (0, i * self.block, 0), (batch, length, self.width)) for i in range(3))
        return ops.concatenate([ops.reshape(part, (-1, self.block, self.width)) for part in shifted], axis=1)

    def call(self, x: Tensor) -> Tensor:
        query = ops.reshape(self.query(x) * self.width**-0.5, (-1, self.block, self.width))
        key, value = self._with_neighbours(self.key(x)), self._with_neighbours(self.value(x))
        weights = ops.softmax(ops.matmul(query, ops.transpose(key, (0, 2, 1))))
        return ops.reshape(ops.matmul(weights, value), (ops.shape(x)[0], -1, self.width))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:-1], self.width)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"block": self.block, "width": self.width}
