"""Derived columns in C. Each entry point turns its row into doubles, and then goes on as the one for doubles does."""

from typing import NamedTuple

from pwl_export.model import Model
from pwl_export.model.formulas import Formula, Operand, operands, operations

_FUNCTIONS = {"+": "plus", "-": "minus", "*": "times", "/": "over"}

# The most that was measured on a Cortex-M4F, whose doubles are libgcc's routines. The conversions come with addition.
_SHARED_BYTES = 888 + 200
_ROUTINE_BYTES = {"+": 0, "-": 0, "*": 596, "/": 1_060}
_FUNCTION_BYTES, _STEP_BYTES, _CONSTANT_BYTES, _OPERAND_BYTES = 64, 32, 12, 24
_INSTRUCTIONS = {"+": 160, "-": 160, "*": 130, "/": 720}
_OPERAND_INSTRUCTIONS, _INPUT_INSTRUCTIONS = 30, 40


class Step(NamedTuple):
    """A local variable, and the C that gives its value."""

    name: str
    value: str


class Derived:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._operands = operands(model.used_formulas.values())
        self._operations = operations(model.used_formulas.values())
        names: dict[Formula, str] = {}
        self.steps = []
        for name in self._operands:
            at = model.features.index(name)
            names[Operand(name)] = f"operand{at}"
            self.steps.append(Step(f"operand{at}", f"settled(row[{at}])"))
        for number, step in enumerate(self._operations, 1):
            left, right = (names.get(side) or repr(side) for side in (step.left, step.right))
            names[step] = f"step{number}"
            self.steps.append(Step(names[step], f"{_FUNCTIONS[step.operator]}({left}, {right})"))
        self.results = {at: names[formula] for at, formula in model.used_formulas.items()}
        self.functions = {_FUNCTIONS[step.operator]: step.operator for step in self._operations}

    @property
    def row_bytes(self) -> int:
        """What the row of doubles and the steps take on the stack."""
        return 8 * (len(self._model.encoding.columns) + len(self.steps) + 4)

    @property
    def flash_bytes(self) -> int:
        constants = sum(isinstance(side, float) for step in self._operations for side in (step.left, step.right))
        routines = max((_ROUTINE_BYTES[operator] for operator in self.functions.values()), default=0)
        own = _STEP_BYTES * len(self._operations) + _CONSTANT_BYTES * constants
        own += _OPERAND_BYTES * (len(self._operands) + len(self.results))
        return _SHARED_BYTES + routines + _FUNCTION_BYTES * len(self.functions) + own

    @property
    def instructions(self) -> int:
        """The most that it takes to make the row. That is done again for a check on familiar values."""
        once = _INPUT_INSTRUCTIONS * len(self._model.features) + _OPERAND_INSTRUCTIONS * len(self._operands)
        once += sum(_INSTRUCTIONS[step.operator] for step in self._operations)
        return once * (2 if self._model.familiar else 1)
