"""`plot`."""

from pathlib import Path
from typing import Any

import click

from pwl_export.cli import options as shared
from pwl_export.cli.help import Command
from pwl_export.errors import require


@click.command(cls=Command)
@shared.model_argument
@click.argument("data", type=shared.PATH, required=False)
@click.option("-o", "--out", "output", required=True, type=shared.PATH, help="A .png, .svg or .pdf file.")
@shared.force
@click.option("--label", metavar="COL", help="The true classes, to colour the rows by.  [default: the predictions]")
@click.option("--features", metavar="X,Y", callback=shared.comma_list, help="The two columns to draw on.")
@click.option(
    "--projection", is_flag=True, help="Draw on the two combinations of columns that best separate the classes."
)
@click.option("--steps/--no-steps", default=True, help="tenmoto: draw the construction too (default).")
@shared.recording
@shared.rate
@shared.background
@shared.reading
def plot(
    model_file: Path,
    data: Path | None,
    output: Path,
    force: bool,
    label: str | None,
    features: list[str] | None,
    projection: bool,
    steps: bool,
    recording: str | None,
    rate: float | None,
    background: list[str] | None,
    **options: Any,
) -> None:
    """Draw DATA's rows, with MODEL's regions if two axes can show them exactly.

    For a scorecard, which needs no DATA, or a forest, it draws the points that each column gives. For a window model,
    it draws each class's signal, and the answers over time. For a model of events, it draws the events and the firings.
    """
    import numpy as np

    from pwl_export.data import ReadOptions, read_labelled, read_rows
    from pwl_export.data.recordings import Scoring
    from pwl_export.files import STANDARD_STREAM, write_all
    from pwl_export.model import Forest, load
    from pwl_export.ownership import Kind, check_replaceable
    from pwl_export.report.figures import FORMATS, drawn
    from pwl_export.report.picture import picture
    from pwl_export.report.points import points_figure

    kind = "png" if output is STANDARD_STREAM else output.suffix.lower().removeprefix(".")
    require(kind in FORMATS, f"the picture's name must end in .png, .svg or .pdf, unlike {output}")
    require(not (features and projection), "give --features or --projection, not both")
    shared.refuse_overwriting([model_file, data], [output])
    check_replaceable(output, Kind.PICTURE, force)
    model, reading = load(model_file), shared.take(ReadOptions, options)
    if model.window:
        require(data, "give DATA, whose labelled recordings this picture is drawn on")
        require(not (features or projection), "--features and --projection are for a model of rows")
        origin = shared.one_origin([data or Path()])
        require(label or origin is not data, "give DATA and its --label, whose recordings this picture is drawn on")
        write_all({output: _signals(model, origin, Scoring(reading, recording, rate, label, background or ()), kind)})
        return
    require(recording is None, "--recording is for a model that was trained with --window")
    require(rate is None and background is None, "--rate and --background are for a model of recordings")
    axes = [shared.column_of(model.encoding.names, name) for name in features or ()]
    require(features is None or len(axes) == len(set(axes)) == 2, "--features takes two different columns, as in a,b")
    if data is None:
        is_scorecard = isinstance(model.rule, Forest) and not model.rule.trees
        require(is_scorecard and not (axes or projection or label), "give DATA, whose rows this picture is drawn on")
        write_all({output: drawn(lambda: points_figure(model, np.empty((0, len(model.encoding.names)))), kind)})
        return
    if label:
        rows, labels = read_labelled(data, model, label, reading, also=axes)
    else:
        rows, labels = read_rows(data, model, reading, also=axes), None
    write_all({output: picture(model, rows, labels, kind, "projection" if projection else axes or None, steps)})


def _signals(model: Any, origin: Any, scoring: Any, kind: str) -> bytes:
    from pwl_export.data.recordings import read_labelled_samples
    from pwl_export.evaluation.events import streamed
    from pwl_export.evaluation.streams import timeline
    from pwl_export.evaluation.takes import as_streams, takes_of
    from pwl_export.report.figures import drawn
    from pwl_export.report.firings import firings_figure
    from pwl_export.report.signals import Strip, signals_figure
    from pwl_export.train.windows.examples import labelled_windows

    samples = read_labelled_samples(origin, model, scoring)
    if model.trigger:
        outcomes = streamed(
            model, as_streams(takes_of(samples.recordings, samples.labels, samples.breaks.edges), model.window)
        )
        return drawn(lambda: firings_figure(model, outcomes, f"Events in {origin.name}"), kind)
    windows, labels = labelled_windows(samples, model.window.length, model.window.hop)
    strip = Strip(f"Answers to the windows of {origin.name}", windows, timeline([(model, windows, labels)]))
    return drawn(lambda: signals_figure(model, (windows, labels), strip), kind)
