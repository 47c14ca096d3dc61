"""A command whose --help lists its options under headings."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import click

Function = Callable[..., Any]


class Command(click.Command):
    """`main_options` names the few options that most users need, which are listed first.

    The option `greedy` takes all the paths that follow it, once DATA has been given. A shell's pattern after it would
    otherwise put all its files but the first among DATA.
    """

    def __init__(self, *arguments: Any, main_options: Sequence[str] = (), greedy: str = "", **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._main_options = main_options
        self._greedy = greedy

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = list(args)
        with_values = {name for param in self.params if not getattr(param, "is_flag", True) for name in param.opts}
        spelt_out: list[str] = []
        last_option = ""
        has_data = False
        for previous, argument in pairwise(["", *args]):
            if previous in with_values:
                pass
            elif argument.startswith("-") and argument != "-":
                last_option = argument.partition("=")[0]
            elif has_data and self._greedy and last_option == self._greedy:
                spelt_out.append(self._greedy)
            else:
                has_data, last_option = True, ""
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[Any]] = defaultdict(list)
        params = {param.name: param for param in self.get_params(ctx)}
        for name in self._main_options:
            sections["Main options"].append(params[name].get_help_record(ctx))
        for param in params.values():
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections[getattr(param, "heading", "Options")].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def together(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def under(heading: str, *options: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def apply(function: Any) -> Any:
        for param in together(*options)(function).__click_params__[-len(options) :]:  # type: ignore[attr-defined]
            param.heading = heading
        return function

    return apply
