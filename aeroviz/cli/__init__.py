"""The `aeroviz` command. Each module with a `command` is one, and imports its work lazily."""

import io
import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from aeroviz.cli.common import progress_on_stderr
from aeroviz.core.errors import AeroVizError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Run, verify and present forecasts of particulate matter. "
        "With no command, opens the app.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(lambda: None)
    for module in iter_modules(__path__):
        if command := getattr(import_module(f"{__name__}.{module.name}"), "command", None):
            app.command(module.name.replace("_", "-"))(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments = ["serve", *arguments]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows has an encoding that lacks most names and some units.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with progress_on_stderr():
            build_app()(arguments, prog_name="aeroviz")
    except AeroVizError as error:
        print(f"aeroviz: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"aeroviz: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(AeroVizError.exit_status)
