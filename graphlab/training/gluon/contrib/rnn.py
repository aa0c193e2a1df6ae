"""Dropout with one mask for a whole sequence."""

from __future__ import annotations

from typing import Any

from graphlab.training.gluon.rnn.modifiers import Remembering, dropout_mask

__all__ = ["VariationalDropoutCell"]


class VariationalDropoutCell(Remembering):
    """Drops the same inputs, elements of the first state and outputs at each step until `reset`."""

    def __init__(
        self,
        base_cell: Any,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        super().__init__(base_cell)
        self.drop_inputs, self.drop_states = drop_inputs, drop_states
        self.drop_outputs, self._merges = drop_outputs, not drop_states

    def _alias(self) -> str:
        return "vardrop"

    def _dropped(self, role: str, x: Any, rate: float) -> Any:
        if rate and role not in self._kept:
            self._kept[role] = dropout_mask(x, rate)
        return x * self._kept[role] if rate else x

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        states = [self._dropped("states", states[0], self.drop_states), *states[1:]]
        output, states = self.base_cell(self._dropped("inputs", inputs, self.drop_inputs), states)
        return self._dropped("outputs", output, self.drop_outputs), states

    def _unroll(self, steps: list[Any], states: Any, valid_length: Any) -> tuple[Any, list[Any]]:
        if self.drop_states:
            return super()._unroll(steps, states, valid_length)
        steps = [self._dropped("inputs", step, self.drop_inputs) for step in steps]
        steps, states = self.base_cell.unroll(len(steps), steps, states, "TNC", False, valid_length)
        return [self._dropped("outputs", step, self.drop_outputs) for step in steps], states
