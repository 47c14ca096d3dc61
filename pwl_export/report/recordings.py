"""The pictures of a model of recordings, for its report and for `plot`."""

from matplotlib.figure import Figure

from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.events import EventAssessment, streamed
from pwl_export.evaluation.streams import timeline
from pwl_export.model import Model
from pwl_export.model.window import Windows
from pwl_export.report.figures import drawn
from pwl_export.report.firings import firings_figure
from pwl_export.report.signals import Strip, signals_figure
from pwl_export.train.windows.examples import Examples


def report_pictures(
    model: Model, examples: Examples, found: Assessment | EventAssessment | None, tested: Windows | None
) -> list[bytes]:
    """Return the answers over time, and then a typical window of each class. `tested` are any test windows."""
    which = "held-out" if found else "training"

    def over_time() -> Figure:
        if model.trigger:
            outcomes = found.outcomes if isinstance(found, EventAssessment) else streamed(model, examples.streams)
            return firings_figure(model, outcomes, f"Events in {which} streams")
        answers = found.timeline if isinstance(found, Assessment) else None
        answers = answers or timeline([(model, examples.windows, examples.labels)])
        return signals_figure(model, strip=Strip(f"Answers to {which} windows", tested or examples.windows, answers))

    return [drawn(over_time, "svg"), drawn(lambda: signals_figure(model, (examples.windows, examples.labels)), "svg")]
