"""Layers that run the op `RNN` over whole sequences."""

from __future__ import annotations

from typing import Any

from graphlab.errors import ArgumentError, ArgumentTypeError, one_of
from graphlab.ops.nn.cells import GATES
from graphlab.training.gluon._operands import op
from graphlab.training.gluon.block import HybridBlock
from graphlab.training.gluon.parameter import Parameter, tensor_types
from graphlab.training.gluon.rnn import _sequences as seq

__all__ = ["GRU", "LSTM", "RNN"]


class _RNNLayer(HybridBlock):
    """`layer(x)` gives the outputs, and `layer(x, states)` the last states as well."""

    _mode: str
    _always_compiles = True  # planning costs less than running the steps from Python once

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        dtype: Any = "float32",
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._hidden_size, self._num_layers, self._layout = hidden_size, num_layers, layout
        self._dir, self._time_axis = 2 if bidirectional else 1, seq.time_axis(layout)
        self._width, rows = projection_size or hidden_size, GATES[self._mode] * hidden_size
        self._kwargs: dict[str, Any] = {
            "mode": self._mode,
            "state_size": hidden_size,
            "num_layers": num_layers,
            "bidirectional": bidirectional,
            "p": dropout,
            "state_outputs": True,
            "projection_size": projection_size,
            "lstm_state_clip_min": state_clip_min,
            "lstm_state_clip_max": state_clip_max,
            "lstm_state_clip_nan": state_clip_nan,
            "use_sequence_length": use_sequence_length,
        }
        options = {"dtype": dtype, "allow_deferred_init": True}
        for layer in range(num_layers):
            features = self._dir * self._width if layer else input_size
            table: list[tuple[str, Any, Any]] = [
                ("i2h_weight", (rows, features), i2h_weight_initializer),
                ("h2h_weight", (rows, self._width), h2h_weight_initializer),
                ("i2h_bias", (rows,), i2h_bias_initializer),
                ("h2h_bias", (rows,), h2h_bias_initializer),
                ("h2r_weight", (self._width, hidden_size), h2r_weight_initializer),
            ]
            for side in "lr"[: self._dir]:
                for role, shape, init in table if projection_size else table[:-1]:
                    name = f"{side}{layer}_{role}"
                    setattr(self, name, self.params.get(name, shape=shape, init=init, **options))

    def _settings(self) -> str:
        features = self._reg_params["l0_i2h_weight"].shape[1] or None
        sizes = f"{features} -> {self._hidden_size}, {self._layout}, num_layers={self._num_layers}"
        return sizes + ", bidirectional" * (self._dir == 2)

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """In files, the parameters have the paths that they would have in a stack of cells."""
        start, found = f"{prefix}._unfused" if prefix else "_unfused", {}
        for name, param in self._reg_params.items():
            place, _, role = name.partition("_")
            side = f"{place[0]}_cell." if self._dir == 2 else ""
            found[f"{start}.{place[1:]}.{side}{role}"] = param
        return found

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """The "shape" and the "__layout__" of each state."""
        sizes = [self._width, self._hidden_size][: 2 if self._mode == "lstm" else 1]
        count = self._num_layers * self._dir
        return [{"shape": (count, batch_size, size), "__layout__": "LNC"} for size in sizes]

    def begin_state(self, batch_size: int = 0, func: Any = None, **kwargs: Any) -> list[Any]:
        """States to start from: zeros, or what `func(shape=..., **kwargs)` gives."""
        return seq.new_states(self, batch_size, func, kwargs)

    def __call__(self, inputs: Any, states: Any = None, sequence_length: Any = None) -> Any:
        if (sequence_length is not None) != self._kwargs["use_sequence_length"]:
            raise ArgumentTypeError("sequence_length goes with use_sequence_length=True")
        start = [states] if isinstance(states, tensor_types) else states
        if states is None:
            start = seq.zero_states(self, self._first_operand([inputs]), 1 - self._time_axis)
        elif len(start) != (count := len(self.state_info())):
            raise ArgumentError(f"{self.name!r} has {count} states, not {len(start)}")
        lengths = [] if sequence_length is None else [sequence_length]
        outputs, last = super().__call__(inputs, start, *lengths)
        return outputs if states is None else (outputs, last)

    def hybrid_forward(self, F: Any, inputs: Any, states: Any, *lengths: Any, **params: Any) -> Any:
        def swapped(x: Any) -> Any:
            return op("SwapAxis", x, dim1=0, dim2=1) if self._time_axis else x

        names = sorted(params, key=lambda name: name.endswith("bias"))
        vectors = [op("Reshape", params[name], shape=(-1,)) for name in names]
        weights = op("_rnn_param_concat", *vectors, dim=0)
        operands = swapped(inputs), weights, *states, *lengths
        outputs, *last = seq.parts(op("RNN", *operands, **self._kwargs))
        return swapped(outputs), last


class LSTM(_RNNLayer):
    """Layers of long short-term memory. With `states`, a call gives the last states too."""

    _mode = "lstm"


class GRU(_RNNLayer):
    """Layers of gated recurrent units. With `states`, a call gives the last states too."""

    _mode = "gru"


class RNN(_RNNLayer):
    """Layers of h = activation(W x + U h + the biases). Its other arguments are those of `GRU`."""

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        **kwargs: Any,
    ) -> None:
        self._mode = "rnn_" + one_of("RNN: activation", activation, "relu", "tanh")
        super().__init__(hidden_size, num_layers, layout, dropout, bidirectional, **kwargs)
