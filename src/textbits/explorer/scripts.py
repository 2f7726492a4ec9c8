"""The Python that gives a panel's numbers: the panel's source, with its arguments written in."""

import ast
import inspect
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from textbits.explorer.panels import Panel

_WIDTH = 100


def call(function: str, *arguments: Any, **options: Any) -> str:
    """A call with plain values, less the options that are None.

    >>> print(call("tb.read", "l'été", per="line", sheet=None))
    tb.read("l'été", per='line')
    """
    named = (f"{name}={value!r}" for name, value in options.items() if value is not None)
    return f"{function}({', '.join([*map(repr, arguments), *named])})"


def script(opening: Sequence[str], panel: Panel, arguments: Mapping[str, Any]) -> str:
    """A whole program, which leaves the panel's numbers in `result`. `opening` defines `corpus`."""
    (function,) = _Literals(arguments).visit(ast.parse(_source(panel))).body
    *steps, returned = function.body
    body = [*map(ast.unparse, steps), f"result = {_laid_out(returned.value)}", "print(result)"]
    uses_corpus = any(
        isinstance(node, ast.Name) and node.id == "corpus" for node in ast.walk(function)
    )
    return "\n".join(["import textbits as tb", "", *(opening if uses_corpus else ()), *body])


class _Literals(ast.NodeTransformer):
    """Puts values in the place of names. `repr` quotes them, so a user's text stays text."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self._values:
            return node
        return ast.parse(repr(self._values[node.id]), mode="eval").body

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        """Of `x if argument is None else y`, only the branch that applies is shown."""
        match node.test:
            case ast.Compare(ast.Name(name), [ast.Is()], [ast.Constant(None)]):
                return self.visit(node.body if self._values[name] is None else node.orelse)
        return self.generic_visit(node)


@cache
def _source(panel: Panel) -> str:
    return inspect.getsource(panel)


def _laid_out(value: ast.expr) -> str:
    """A long dictionary gets a line per entry."""
    if len(line := ast.unparse(value)) <= _WIDTH or not isinstance(value, ast.Dict):
        return line
    pairs = zip(value.keys, value.values, strict=True)
    entries = (f"    {ast.unparse(key)}: {ast.unparse(own)},\n" for key, own in pairs if key)
    return "{\n" + "".join(entries) + "}"
