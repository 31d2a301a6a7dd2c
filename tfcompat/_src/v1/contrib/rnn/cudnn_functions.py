"""`cudnn_rnn_ops`' recurrent networks, which hold no weights. Standalone Keras's cuDNN layers call them."""

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.random.random_seed import seed_attrs
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


class _Network:
    def __init__(
        self,
        num_layers: int,
        num_units: int,
        input_size: int,
        input_mode: str = "linear_input",
        direction: str = "unidirectional",
        dtype: DTypeLike = dtypes.float32,
        dropout: float = 0.0,
        seed: int = 0,
    ) -> None:
        self.num_layers, self.num_units, self.input_size = num_layers, num_units, input_size
        self.input_mode, self.direction, self._dropout, self._seed = input_mode, direction, dropout, seed

    def _run(self, mode: str, x: Tensor, h: Tensor, c: Tensor, params: Tensor, is_training: bool) -> tuple[Tensor, ...]:
        settings = {"rnn_mode": mode, "input_mode": self.input_mode, "direction": self.direction}
        attrs = seed_attrs(self._seed) | settings
        return tuple(raw.CudnnRNN(x, h, c, params, dropout=self._dropout, is_training=is_training, **attrs))


class CudnnLSTM(_Network):
    """An LSTM over time-major input, with its weights given to each call as cuDNN's one flat vector."""

    def __call__(
        self, input_data: Tensor, input_h: Tensor, input_c: Tensor, params: Tensor, is_training: bool = True
    ) -> tuple[Tensor, ...]:
        """The outputs, the last hidden state and the last carry."""
        return self._run("lstm", input_data, input_h, input_c, params, is_training)[:3]


class CudnnGRU(_Network):
    """A GRU over time-major input, with its weights given to each call as cuDNN's one flat vector."""

    def __call__(
        self, input_data: Tensor, input_h: Tensor, params: Tensor, is_training: bool = True
    ) -> tuple[Tensor, ...]:
        """The outputs and the last state."""
        return self._run("gru", input_data, input_h, input_h, params, is_training)[:2]
