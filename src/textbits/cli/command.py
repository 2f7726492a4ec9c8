"""A command is a function. Its annotations declare its arguments and options, and Click parses.

```
def greet(name: Annotated[str, Argument("NAME")], times: Annotated[int, Option(min=1)] = 1): ...
```

An option's flag is its parameter's name unless it gives others. A `list` may be repeated, a `bool`
is a switch, and a parameter that is a dataclass stands for the options that its fields declare.
The help lists those under the class's `HEADING`, if it has one.
"""

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import is_dataclass
from enum import Enum
from functools import partial
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import click

from textbits.cli import terminal
from textbits.core.errors import UsageError
from textbits.core.outputs import protecting_inputs
from textbits.core.redaction import conceal, public_condition

_GIVEN = "textbits.given"  # where Click's context keeps the options that were typed


class Argument:
    """Declares a positional argument."""

    def __init__(self, metavar: str, help: str = "") -> None:
        self.metavar, self.help = metavar, help


class Option:
    """Declares an option. `choices` are best given as the library's own collection."""

    def __init__(
        self,
        *flags: str,
        help: str = "",
        metavar: str | None = None,
        choices: Collection[str] = (),
        min: float | None = None,
        max: float | None = None,
    ) -> None:
        self.flags, self.help, self.metavar = flags, help, metavar
        self.choices, self.min, self.max = choices, min, max


class Command(click.Command):
    """A function as a command, with its docstring as the help.

    `without` lists shared flags that can have no effect on it. They are hidden, and refused.
    """

    def __init__(
        self, function: Callable[..., None], name: str | None = None, without: Collection[str] = ()
    ) -> None:
        self.function, self.without = function, without
        declared = list(_declared(function))
        self.arguments = [mark for _, mark in declared if isinstance(mark, Argument)]
        parameters = [_click_parameter(parameter, mark) for parameter, mark in declared]
        # Click wraps no paragraph that follows \b, so an example can be copied.
        help = inspect.cleandoc(function.__doc__ or "").replace("\nExample:", "\n\b\nExample:")
        super().__init__(name or function.__name__, params=parameters, help=help)
        for option in self.options:
            option.hidden = any(flag in without for flag in option.opts)

    @property
    def options(self) -> list[click.Option]:
        """The options that it takes."""
        return [each for each in self.params if isinstance(each, click.Option) and not each.hidden]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse an option that takes one value and is repeated. Click would keep the last."""
        *_, typed = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        times = Counter(option for option in typed if isinstance(option, click.Option))
        for option, count in times.items():
            if count > 1 and not option.multiple:
                flags = " or ".join([*option.opts, *option.secondary_opts])
                raise UsageError(f"{flags} is given {count} times. Give it once.")
        ctx.meta[_GIVEN] = list(times)
        return rest

    def invoke(self, ctx: click.Context) -> None:
        """Run the function. From here on, messages name this command's flags."""
        terminal.name_flags([(option.opts, option.secondary_opts) for option in self.options])
        refuse(*self.without, reason="on this command")
        with protecting_inputs():
            _call(self.function, ctx.params)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the arguments, then the command's own options, then those that it shares."""
        headings = _headings(self.function)
        sections = {"Arguments": [(a.metavar, a.help) for a in self.arguments if a.help]}
        for option in sorted(self.get_params(ctx), key=lambda each: each.name in headings):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                sections.setdefault(headings.get(str(option.name), "Options"), []).append(row)
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


class Group(click.Group):
    """Commands under one name, listed in the order given."""

    def __init__(self, help: str, *commands: Command) -> None:
        super().__init__(commands=commands, help=help)
        self.members = commands

    def list_commands(self, ctx: click.Context) -> list[str]:
        """The commands' names."""
        return list(self.commands)


def given(*flags: str) -> list[str]:
    """Those of these flags that were typed, in any spelling and even with the default value."""
    typed = click.get_current_context().meta[_GIVEN]
    return [flag for flag in flags if any(flag in option.opts for option in typed)]


def refuse(*flags: str, reason: str) -> None:
    """Stop if one of these flags was typed, as it would have no effect.

    The reason ends the sentence "--top has no effect ...", as "with --matrix" does.
    """
    for flag in given(*flags):
        raise UsageError(f"{flag} has no effect {reason}. Leave it out.")


def _declared(
    function: Callable[..., Any],
) -> Iterator[tuple[inspect.Parameter, Argument | Option]]:
    """The function's own parameters, then those of the dataclasses among them."""
    parameters = inspect.signature(function).parameters.values()
    for parameter in sorted(parameters, key=lambda each: is_dataclass(each.annotation)):
        if is_dataclass(parameter.annotation):
            yield from _declared(parameter.annotation)  # type: ignore[arg-type]
        else:
            yield parameter, parameter.annotation.__metadata__[0]


def _headings(function: Callable[..., Any]) -> dict[str, str]:
    """The heading of each parameter that has one."""
    found: dict[str, str] = {}
    for parameter in inspect.signature(function).parameters.values():
        if is_dataclass(kind := parameter.annotation) and isinstance(kind, type):
            found |= _headings(kind)
            for base in kind.__mro__:
                if heading := vars(base).get("HEADING"):
                    found |= dict.fromkeys(inspect.get_annotations(base), heading)
    return found


def _call(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if is_dataclass(parameter.annotation):
            arguments[name] = _call(parameter.annotation, values)  # type: ignore[arg-type]
        elif name == "paths":  # they may be shown, as in a title, so a URL loses its secrets here
            arguments[name] = list(map(conceal, values[name])) or None
        elif name.startswith("where"):
            arguments[name] = list(map(public_condition, values[name])) or None
        elif isinstance(values[name], tuple):
            arguments[name] = list(values[name]) or None
        elif issubclass(kind := _value_type(parameter)[0], Enum) and values[name] is not None:
            arguments[name] = kind(values[name])
        else:
            arguments[name] = values[name]
    return function(**arguments)


def _value_type(parameter: inspect.Parameter) -> tuple[type, bool]:
    """The type of one value, and whether the parameter takes several."""
    kind = parameter.annotation.__origin__
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    return (get_args(kind)[0], True) if get_origin(kind) is list else (kind, False)


def _click_parameter(parameter: inspect.Parameter, mark: Argument | Option) -> click.Parameter:
    kind, several = _value_type(parameter)
    name, required = parameter.name, parameter.default is parameter.empty
    if isinstance(mark, Argument):
        nargs = -1 if several else 1
        usage = mark.metavar + "..." * (several and " " not in mark.metavar)
        usage = usage if required else f"[{usage}]"
        return click.Argument([name], required=required, nargs=nargs, metavar=usage)
    flag = name.replace("_", "-")
    flags: Sequence[str] = mark.flags or [f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}"]
    settings: dict[str, Any] = {"is_flag": True} if kind is bool else {"type": _type(kind, mark)}
    if not required:
        default = parameter.default
        settings["default"] = default.value if isinstance(default, Enum) else default
    return click.Option(
        [name, *flags],
        required=required,
        multiple=several,
        metavar=mark.metavar or {int: "N", float: "X"}.get(kind),
        help=mark.help,
        callback=partial(_within_limits, mark),
        show_default=bool(settings.get("default") != ""),
        **settings,
    )


def _type(kind: type, option: Option) -> Any:
    if issubclass(kind, Enum):
        return click.Choice([member.value for member in kind])
    if option.choices:
        return click.Choice(list(option.choices))
    return kind


def _within_limits(mark: Option, _: click.Context, option: click.Parameter, value: Any) -> Any:
    """Click's own ranges would be worded as `x>=1`, in errors and all over the help."""
    flag = max(option.opts, key=len)
    if value is not None and mark.min is not None and value < mark.min:
        raise UsageError(f"{flag} must be at least {mark.min:g}, not {value}.")
    if value is not None and mark.max is not None and value > mark.max:
        raise UsageError(f"{flag} must be at most {mark.max:g}, not {value}.")
    return value
