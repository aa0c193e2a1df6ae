"""Cells: `cell(input, states)` gives the output of one step and the new states."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from graphlab.errors import ArgumentError
from graphlab.symbol.symbol import Symbol
from graphlab.training.gluon._operands import op
from graphlab.training.gluon.block import Block, HybridBlock
from graphlab.training.gluon.nn.basic import Stack
from graphlab.training.gluon.parameter import ParameterDict
from graphlab.training.gluon.rnn import _sequences as seq

__all__ = [
    "BidirectionalCell", "GRUCell", "HybridRecurrentCell", "HybridSequentialRNNCell", "LSTMCell",
    "RNNCell", "RecurrentCell", "SequentialRNNCell",
]  # fmt: skip


class RecurrentCell(Block):
    """The base of cells. A subclass defines `state_info` and `forward(inputs, states)`."""

    _merges = False
    """Whether `unroll` gives one array unless it is told otherwise."""

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._counter = -1
        """The number of the step that is being traced, for naming symbols."""

    def reset(self) -> None:
        """Forget the last sequence."""
        self._counter = -1
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """The "shape" and the "__layout__" of each state."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info")

    def begin_state(self, batch_size: int = 0, func: Any = None, **kwargs: Any) -> list[Any]:
        """States to start from: zeros, or what `func(shape=..., **kwargs)` gives."""
        return seq.new_states(self, batch_size, func, kwargs)

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """The outputs and the last states over `length` steps.

        The inputs are one array or a list of steps. The outputs are one array if `merge_outputs`,
        which is the default with `valid_length`, and else a list. Past its `valid_length`, a
        sequence gives zeros and keeps its states.
        """
        self.reset()
        axis = seq.time_axis(layout)
        steps = seq.steps_of(inputs, length, axis)
        states = seq.zero_states(self, steps[0], 0) if begin_state is None else begin_state
        outputs, states = self._unroll(steps, states, valid_length)
        if merge_outputs is None:
            merge_outputs = valid_length is not None or self._merges
        if not merge_outputs and valid_length is None:
            return outputs, states
        whole = seq.masked(outputs, valid_length, axis)
        return whole if merge_outputs else seq.steps_of(whole, len(steps), axis), states

    def _unroll(self, steps: list[Any], states: Any, valid_length: Any) -> tuple[Any, list[Any]]:
        outputs, history = [], []
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
            history.append(states)
        if valid_length is not None:
            stacks = (seq.merged(state, 0) for state in zip(*history, strict=True))
            states = [op("SequenceLast", x, valid_length, use_sequence_length=True) for x in stacks]
        return outputs, states

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], Symbol):
            self._counter += 1
        return super().__call__(*args, **kwargs)

    def _get_activation(self, F: Any, inputs: Any, activation: Any, **kwargs: Any) -> Any:
        if isinstance(activation, str):
            return op("Activation", inputs, act_type=activation, **kwargs)
        return activation(inputs)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A cell that defines `hybrid_forward(F, inputs, states, **params)`."""


class _Gated(HybridRecurrentCell):
    """A cell whose gates see the input and the last output, each through an affine map."""

    _gates: ClassVar[int]
    _state_count = 1

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._input_size = hidden_size, input_size
        rows = self._gates * hidden_size
        for name, shape, init in [
            ("i2h_weight", (rows, input_size), i2h_weight_initializer),
            ("h2h_weight", (rows, hidden_size), h2h_weight_initializer),
            ("i2h_bias", (rows,), i2h_bias_initializer),
            ("h2h_bias", (rows,), h2h_bias_initializer),
        ]:
            param = self.params.get(name, shape=shape, init=init, allow_deferred_init=True)
            setattr(self, name, param)

    def _alias(self) -> str:
        return {1: "rnn", 3: "gru", 4: "lstm"}[self._gates]

    def _settings(self) -> str:
        rows, columns = self._reg_params["i2h_weight"].shape
        return f"{columns or None} -> {rows}"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        shape = batch_size, self._hidden_size
        return [{"shape": shape, "__layout__": "NC"} for _ in range(self._state_count)]

    def _affine(self, side: str, x: Any, params: dict[str, Any]) -> Any:
        weights = params[f"{side}_weight"], params[f"{side}_bias"]
        rows, name = self._gates * self._hidden_size, f"t{self._counter}_{side}"
        return op("FullyConnected", x, *weights, num_hidden=rows, name=name)

    def _split(self, x: Any) -> list[Any]:
        return seq.parts(op("SliceChannel", x, num_outputs=self._gates))


class RNNCell(_Gated):
    """h = activation(W x + U h + the biases). Its other arguments are those of `GRUCell`."""

    _gates = 1

    def __init__(self, hidden_size: int, activation: Any = "tanh", *args: Any, **kwargs: Any):
        super().__init__(hidden_size, *args, **kwargs)
        self._activation = activation

    def hybrid_forward(self, F: Any, inputs: Any, states: Any, **params: Any) -> Any:
        total = self._affine("i2h", inputs, params) + self._affine("h2h", states[0], params)
        output = self._get_activation(F, total, self._activation)
        return output, [output]


class LSTMCell(_Gated):
    """Long short-term memory. The states are the output and the memory; see `mx.nd.RNN`."""

    _gates, _state_count = 4, 2

    def __init__(
        self,
        *args: Any,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._activation, self._recurrent_activation = activation, recurrent_activation

    def hybrid_forward(self, F: Any, inputs: Any, states: Any, **params: Any) -> Any:
        total = self._affine("i2h", inputs, params) + self._affine("h2h", states[0], params)
        admit, keep, new, emit = self._split(total)
        admit, keep, emit = (
            self._get_activation(F, x, self._recurrent_activation) for x in (admit, keep, emit)
        )
        memory = keep * states[1] + admit * self._get_activation(F, new, self._activation)
        output = emit * self._get_activation(F, memory, self._activation)
        return output, [output, memory]


class GRUCell(_Gated):
    """A gated recurrent unit, whose reset gate applies after the product; see `mx.nd.RNN`."""

    _gates = 3

    def hybrid_forward(self, F: Any, inputs: Any, states: Any, **params: Any) -> Any:
        fed = self._split(self._affine("i2h", inputs, params))
        recalled = self._split(self._affine("h2h", states[0], params))
        reset, update = (op("sigmoid", fed[i] + recalled[i]) for i in (0, 1))
        candidate = op("tanh", fed[2] + reset * recalled[2])
        output = candidate + update * (states[0] - candidate)
        return output, [output]


class _Several(RecurrentCell):
    """A cell whose states are those of its children, one after the other."""

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return [info for cell in self._children.values() for info in cell.state_info(batch_size)]

    def begin_state(self, batch_size: int = 0, func: Any = None, **kwargs: Any) -> list[Any]:
        kwargs |= {"batch_size": batch_size} | ({"func": func} if func else {})
        return [state for cell in self._children.values() for state in cell.begin_state(**kwargs)]

    def _shares(self, states: Any) -> Iterator[tuple[Any, list[Any]]]:
        if len(states) != (count := len(self.state_info())):
            raise ArgumentError(f"{self.name!r} has {count} states, not {len(states)}")
        remaining = iter(states)
        for cell in self._children.values():
            yield cell, [next(remaining) for _ in cell.state_info()]


class SequentialRNNCell(_Several, Stack):
    """Cells on top of each other."""

    def __call__(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        updated = []
        for cell, own in self._shares(states):
            inputs, new = cell(inputs, own)
            updated += new
        return inputs, updated

    def _unroll(self, steps: list[Any], states: Any, valid_length: Any) -> tuple[Any, list[Any]]:
        updated = []
        for cell, own in self._shares(states):
            steps, new = cell.unroll(len(steps), steps, own, "TNC", False, valid_length)
            updated += new
        return steps, updated


class HybridSequentialRNNCell(SequentialRNNCell, HybridRecurrentCell):
    """A `SequentialRNNCell` that can be part of a HybridBlock."""


class BidirectionalCell(_Several, HybridRecurrentCell):
    """Joins the outputs of a cell that reads forwards and of one that reads backwards."""

    def __init__(self, l_cell: Any, r_cell: Any, output_prefix: str = "bi_") -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise ArgumentError("a BidirectionalCell needs the whole sequence: call unroll")

    def _unroll(self, steps: list[Any], states: Any, valid_length: Any) -> tuple[Any, list[Any]]:
        (left, left_states), (right, right_states) = self._shares(states)
        options, turned = ("TNC", False, valid_length), seq.backwards(steps, valid_length)
        forth, left_states = left.unroll(len(steps), steps, left_states, *options)
        back, right_states = right.unroll(len(steps), turned, right_states, *options)
        pairs = zip(forth, seq.backwards(back, valid_length), strict=True)
        return [op("Concat", *pair, dim=1) for pair in pairs], [*left_states, *right_states]
