"""Beam's own options on varitext's command line."""

import argparse
from collections.abc import Iterable
from typing import NoReturn

from varitext.errors import UserError, did_you_mean


def split_arguments(unknown: list[str], our_flags: Iterable[str]) -> tuple[list[str], list[str]]:
    """The inputs, and Beam's options. Only Beam's parser can tell an input from the value of one of its options."""
    if not any(argument.startswith("-") for argument in unknown):
        return unknown, []
    parser = _beam_parser()
    marked = [_Argument(argument) for argument in unknown]
    rest = parser.parse_known_args(marked)[1]
    for argument in rest:
        if argument.startswith("-"):
            name = argument.partition("=")[0]
            hint = did_you_mean(name, [*our_flags, *parser._option_string_actions])
            raise UserError(f"There is no option {name}.{hint or ' See `varitext run --help`.'}")
    inputs = {id(argument) for argument in rest}
    return list(map(str, rest)), [str(argument) for argument in marked if id(argument) not in inputs]


def parse(arguments: list[str]) -> argparse.Namespace:
    """Only the options that were given, so that `name in result` tells them from defaults."""
    if not arguments:
        return argparse.Namespace()
    parser = _beam_parser()
    for action in parser._actions:
        action.default = argparse.SUPPRESS
    return parser.parse_known_args(arguments)[0]


class _Argument(str):
    """Each has an identity of its own, even where two are spelt alike."""


def _beam_parser() -> argparse.ArgumentParser:
    from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

    class Parser(_BeamArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise UserError(f"Beam's {message}.")

    parser = Parser(allow_abbrev=False, add_help=False, conflict_handler="resolve")
    for group in PipelineOptions.__subclasses__():
        group._add_argparse_args(parser)
    return parser
