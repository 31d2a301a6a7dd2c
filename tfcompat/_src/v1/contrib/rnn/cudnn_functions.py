"""`cudnn_rnn_ops`' recurrent networks, which hold no weights. Standalone Keras's cuDNN layers call them."""

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.random.random_seed import seed_attrs
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


class _Network:
    _MODE: str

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
        self._dtype = dtype

    def _settings(self) -> dict[str, str]:
        return {"rnn_mode": self._MODE, "input_mode": self.input_mode, "direction": self.direction}

    def params_size(self) -> Tensor:
        """The length of the flat vector of weights."""
        sizes = self.num_layers, self.num_units, self.input_size
        return raw.CudnnRNNParamsSize(*sizes, T=self._dtype, S=dtypes.int32, **self._settings())[0]

    def _run(self, x: Tensor, h: Tensor, c: Tensor, params: Tensor, is_training: bool) -> tuple[Tensor, ...]:
        attrs = seed_attrs(self._seed) | self._settings()
        return tuple(raw.CudnnRNN(x, h, c, params, dropout=self._dropout, is_training=is_training, **attrs))


class CudnnLSTM(_Network):
    """An LSTM over time-major input, with its weights given to each call as cuDNN's one flat vector."""

    _MODE = "lstm"

    def __call__(
        self, input_data: Tensor, input_h: Tensor, input_c: Tensor, params: Tensor, is_training: bool = True
    ) -> tuple[Tensor, ...]:
        """The outputs, the last hidden state and the last carry."""
        return self._run(input_data, input_h, input_c, params, is_training)[:3]


class CudnnGRU(_Network):
    """A GRU over time-major input, with its weights given to each call as cuDNN's one flat vector."""

    _MODE = "gru"

    def __call__(
        self, input_data: Tensor, input_h: Tensor, params: Tensor, is_training: bool = True
    ) -> tuple[Tensor, ...]:
        """The outputs and the last state."""
        return self._run(input_data, input_h, input_h, params, is_training)[:2]
