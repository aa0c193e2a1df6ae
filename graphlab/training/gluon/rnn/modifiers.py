"""Cells that change what another cell takes or gives."""

from __future__ import annotations

from typing import Any

from graphlab.training.gluon._operands import converted, op
from graphlab.training.gluon.parameter import ParameterDict
from graphlab.training.gluon.rnn.cells import HybridRecurrentCell

__all__ = ["DropoutCell", "ModifierCell", "ResidualCell", "ZoneoutCell"]


def dropout_mask(like: Any, rate: float) -> Any:
    return op("Dropout", op("ones_like", like), p=rate)


class DropoutCell(HybridRecurrentCell):
    """Dropout, as a cell without states."""

    def __init__(self, rate: float, axes: Any = (), *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._rate, self._axes = rate, axes

    def _alias(self) -> str:
        return "dropout"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return []

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        return op("Dropout", inputs, p=self._rate, axes=self._axes), states


class ModifierCell(HybridRecurrentCell):
    """The base of cells that wrap a `base_cell`, and have its parameters and its states."""

    def __init__(self, base_cell: Any) -> None:
        super().__init__(prefix=base_cell.prefix + self._alias())
        self.base_cell = base_cell

    @property
    def params(self) -> ParameterDict:
        params: ParameterDict = self.base_cell.params
        return params

    def state_info(self, batch_size: int = 0) -> Any:
        return self.base_cell.state_info(batch_size)

    def begin_state(self, batch_size: int = 0, func: Any = None, **kwargs: Any) -> Any:
        kwargs |= {"func": func} if func else {}
        return self.base_cell.begin_state(batch_size=batch_size, **kwargs)


class ResidualCell(ModifierCell):
    """Adds the input to the output."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        output, states = self.base_cell(inputs, states)
        return output + inputs, states

    def _unroll(self, steps: list[Any], states: Any, valid_length: Any) -> tuple[Any, list[Any]]:
        options = states, "TNC", False, valid_length
        outputs, states = self.base_cell.unroll(len(steps), steps, *options)
        return [output + step for output, step in zip(outputs, steps, strict=True)], states


class Remembering(ModifierCell):
    """A modifier that keeps values from step to step, which a graph of one step cannot."""

    def __init__(self, base_cell: Any) -> None:
        super().__init__(base_cell)
        self._kept: dict[str, Any] = {}

    def reset(self) -> None:
        super().reset()
        self._kept.clear()

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        super().hybridize(active, **kwargs)
        self._active = False
        self._kept.clear()


class ZoneoutCell(Remembering):
    """In training, elements of the output and of the states keep their old values at two rates."""

    def __init__(self, base_cell: Any, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0):
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def _alias(self) -> str:
        return "zoneout"

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        def mixed(new: Any, old: Any, rate: float) -> Any:
            return converted(F.where(dropout_mask(new, rate), new, old), numpy=new._numpy)

        output, updated = self.base_cell(inputs, states)
        if self.zoneout_outputs:
            previous = self._kept["output"] if self._kept else op("zeros_like", output)
            output = self._kept["output"] = mixed(output, previous, self.zoneout_outputs)
        if self.zoneout_states:
            updated = [mixed(*x, self.zoneout_states) for x in zip(updated, states, strict=True)]
        return output, updated
