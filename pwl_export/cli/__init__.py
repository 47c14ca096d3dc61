"""The `pwl-export` command. Each command imports what it needs when it runs, so that --help is quick."""

import atexit
import gc
import io
import os
import signal
import sys
import traceback
import warnings
from typing import NoReturn

import click

from pwl_export.cli.build import build
from pwl_export.cli.compare import compare
from pwl_export.cli.evaluate import evaluate
from pwl_export.cli.explain import explain
from pwl_export.cli.export import export
from pwl_export.cli.fit import fit
from pwl_export.cli.importing import import_
from pwl_export.cli.info import info
from pwl_export.cli.options import without_passwords
from pwl_export.cli.plot import plot
from pwl_export.cli.predict import predict
from pwl_export.cli.training import with_options
from pwl_export.cli.verify import verify
from pwl_export.errors import InputError, Notice
from pwl_export.version import VERSION

_FAULT, _BROKEN_PIPE = 3, 141


@click.group(
    commands=[build, fit, import_, predict, evaluate, export, verify, info, explain, plot, compare],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(VERSION)
def commands() -> None:
    """Train or import a piecewise-linear classifier, and export it as exact C, ONNX and SQL.

    \b
    Start with:  pwl-export build DATA.csv --label COLUMN --out FOLDER
    """


def main(arguments: list[str] | None = None) -> NoReturn:
    """Exits with 0 when done, 1 when a target disagrees, 2 on bad input or usage, and 3 on a fault of its own."""
    if arguments is None:  # the process is the command's own, and not that of a program which calls it
        _cut_idle_work()
    _allow_any_text()
    shown: set[str] = set()

    def show_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            _say(f"note: {message}")

    # Stopping by an exception lets half-written files be removed.
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show_once
        try:
            with commands.make_context("pwl-export", sys.argv[1:] if arguments is None else arguments) as context:
                sys.exit(commands.invoke(context))
        except click.exceptions.Exit as done:
            sys.exit(done.exit_code)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:  # the reader, such as head, has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(_BROKEN_PIPE)
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
        except click.ClickException as error:
            _say(f"error: {error.format_message()}")
        except InputError as error:
            _say(f"error: {error}")
        except MemoryError:
            _say("error: out of memory; try fewer rows, or fewer columns and categories with --features or --ignore")
        except OSError as error:
            _say(f"error: {os.fspath(error.filename)}: {error.strerror}" if error.filename else f"error: {error}")
        except Exception:  # Python's own status would be 1, which says that a target disagrees
            traceback.print_exc()
            sys.exit(_FAULT)
        finally:
            signal.signal(signal.SIGTERM, handler)
    sys.exit(2)


def _cut_idle_work() -> None:
    """Spare the CPU time that Python and OpenBLAS would spend on nothing, which is a quarter of a small build."""
    # The libraries load a great many objects that never become garbage, and each collection looks through them.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A thread with no work spins for 2 to this power of cycles before it sleeps. There is one for each core.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")


def _allow_any_text() -> None:
    """Make every label printable. Windows would give a file or a pipe a code page that lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _say(message: str) -> None:
    message = without_passwords(with_options(message))
    click.echo(" ".join(line.strip() for line in message.splitlines()), err=True)
