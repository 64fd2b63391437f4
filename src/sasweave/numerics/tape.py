"""Flattening a formula into the list of instructions that the interpreter runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sasweave.numerics import operations as op
from sasweave.numerics.arrays import Array
from sasweave.numerics.expressions import (
    ONE,
    Column,
    Expression,
    External,
    Loop,
    Operation,
    Sample,
    Sum,
    Sums,
    Value,
    Variable,
    as_expression,
)

FIELDS = 6  # of an instruction: operation, target register, operands a and b, constants c and d
_CALL_WORK = 2000  # what a Python function is taken to cost, in passes over the grid


class Pool:
    """The known arrays and Python functions that tapes refer to."""

    def __init__(self) -> None:
        self.arrays: list[Array] = [np.zeros(0)]
        self.size = 0
        self.functions: list[Callable[..., Array]] = []

    def add(self, values: Array) -> int:
        """Return the offset at which `values` is stored."""
        self.arrays.append(values)
        self.size += len(values)
        return self.size - len(values)


class _Block:
    """The instructions of one loop's body, or of the top level, and the registers they fill."""

    def __init__(self, loop: Loop | None, counter: int) -> None:
        self.loop, self.counter = loop, counter
        self.code: list[float] = []
        self.registers: dict[Any, int] = {}
        self.work = 0


class Tape:
    """The instructions for one formula on a grid of `points`.

    Attributes
    ----------
    code
        `FIELDS` numbers for each instruction.
    result
        The register that holds the formula's value at the end.
    unknowns
        The formula's variables, in the order that the instructions number them.
    on_grid
        The registers that may hold a value for each point, and so need working rows.
    work
        Roughly the number of passes over the grid that one evaluation takes.
    """

    def __init__(self, formula: Value, points: int, pool: Pool) -> None:
        self.points, self.pool = points, pool
        self.unknowns: list[Variable] = []
        self.on_grid: set[int] = set()
        self.extra_rows = 0
        self.registers = 1
        top = _Block(None, 0)
        top.code += (op.UNIT, 0, 0, 0, 0, 0)
        top.registers[ONE] = 0
        self.result = self._emit(as_expression(formula), [top])
        self.code = top.code
        self.work = top.work

    def _emit(self, node: Expression, blocks: list[_Block]) -> int:
        """Return the register of `node`, computing it in the outermost block that can."""
        if len(blocks) > 1:
            depth = len(blocks)
            while depth > 1 and blocks[depth - 1].loop not in node.loops:
                depth -= 1
            blocks = blocks[:depth]
        block = blocks[-1]
        target = block.registers.get(node)
        if target is not None:
            return target
        if type(node) is Operation:
            a = self._emit(node.a, blocks)
            b = 0 if node.b is ONE else self._emit(node.b, blocks)
            target = self._register(a in self.on_grid or b in self.on_grid)
            block.code += (node.code, target, a, b, node.c, node.d)
            block.work += target in self.on_grid
        elif isinstance(node, Variable):
            target = self._register(False)
            block.code += (op.VARIABLE, target, len(self.unknowns), 0, 0, 0)
            self.unknowns.append(node)
            if node.logarithmic:
                logarithm, target = target, self._register(False)
                block.code += (op.EXP, target, logarithm, 0, 0, 0)
        elif isinstance(node, Column):
            if len(node.values) != self.points:
                raise ValueError("a column must have one value for each point of the grid")
            target = self._register(True)
            block.code += (op.COLUMN, target, self.pool.add(node.values), 0, 0, 0)
        elif isinstance(node, Sample):
            if block.loop is not node.loop:
                raise ValueError("a loop's sample is used outside its sums")
            target = self._register(False)
            block.code += (op.SAMPLE, target, block.counter, self.pool.add(node.values), 0, 0)
        elif isinstance(node, Sum):
            if node.group not in block.registers:
                block.registers[node.group] = self._emit_sums(node.group, blocks)
            target = block.registers[node.group] + node.index
        else:
            assert isinstance(node, External)
            target = self._emit_call(node, blocks)
        block.registers[node] = target
        return target

    def _register(self, on_grid: bool) -> int:
        if on_grid:
            self.on_grid.add(self.registers)
        self.registers += 1
        return self.registers - 1

    def _emit_sums(self, group: Sums, blocks: list[_Block]) -> int:
        """Return the first of the registers that hold the group's totals."""
        body = _Block(group.loop, self._register(False))
        terms = [self._emit(term, [*blocks, body]) for term in group.terms]
        totals = [self._register(term in self.on_grid) for term in terms]
        blocks[-1].work += group.loop.count * (body.work + len(terms))
        code = blocks[-1].code
        for target, term in zip(totals, terms, strict=True):
            code += (op.ZERO, target, term in self.on_grid, 0, 0, 0)
            body.code += (op.ACCUMULATE, target, term, 0, 0, 0)
        code += (op.LOOP, body.counter, 0, 0, 0, 0)
        code += body.code
        code += (op.NEXT, body.counter, len(body.code) // FIELDS, group.loop.count, 0, 0)
        return totals[0]

    def _emit_call(self, node: External, blocks: list[_Block]) -> int:
        arguments = [self._emit(argument, blocks) for argument in node.arguments]
        if not self.on_grid.isdisjoint(arguments):
            raise ValueError("an external function takes single numbers")
        target = self._register(True)
        self.extra_rows += len(arguments)
        blocks[-1].work += _CALL_WORK
        code = blocks[-1].code
        for number, argument in enumerate(arguments):
            code += (op.ARGUMENT, target, argument, number, 0, 0)
        code += (op.CALL, target, len(self.pool.functions), len(arguments), 0, 0)
        for number, argument in enumerate(arguments):
            code += (op.CHAIN, target, argument, number, 0, 0)
        self.pool.functions.append(node.function)
        return target
