"""The curves by which a ranking is judged."""

import numpy as np
from matplotlib.figure import Figure

from pwl_export.evaluation.assessment import Assessment
from pwl_export.report.canvas import palette, shortened

_MOST_CLASSES, _MOST_POINTS = 10, 400
# Only fixed words and short numbers stand round the axes, so the margins need not be worked out.
_MARGINS = {"left": 0.075, "right": 0.985, "bottom": 0.06, "top": 0.965, "wspace": 0.23, "hspace": 0.22}


def ranking_figure(found: Assessment) -> Figure:
    figure = Figure(figsize=(8.6, 7.4))
    roc, precision, lift, calibration = figure.subplots(2, 2, gridspec_kw=_MARGINS).flat
    shown = [found.focus] if found.is_about_one else sorted(found.rankings, key=lambda one: one.auc)[:_MOST_CLASSES]
    for one, colour in zip(shown, palette(len(shown)), strict=True):
        share, step = one.truth.mean(), 1 + len(one.gains[0]) // _MOST_POINTS
        flagged, recall = (np.r_[values[:-1:step], 1] for values in one.gains)
        false_alarms = (flagged - share * recall) / (1 - share)
        roc.plot(false_alarms, recall, color=colour, label=f"{shortened(one.label, 24)}: AUC {one.auc:.1%}")
        precision.plot(recall[1:], share * recall[1:] / flagged[1:], color=colour)
        lift.plot(flagged[1:], recall[1:] / flagged[1:], color=colour)
        calibration.plot(*one.calibration[:2], "o-", color=colour, markersize=4)
        if one.label in found.precisions:
            precision.plot(
                found.recalls[one.label], found.precisions[one.label], "o", color=colour, markeredgecolor="k"
            )
    reach = min(1, 1.1 * max(np.max(one.calibration[:2]) for one in shown))
    for axes, start, end in ((roc, (0, 0), (1, 1)), (lift, (0, 1), (1, 1)), (calibration, (0, 0), (reach, reach))):
        axes.plot(*zip(start, end, strict=True), ":", color="#888888", zorder=0)
    roc.set(title="ROC", xlabel="share of the other rows flagged", ylabel="recall")
    precision.set(title="Precision and recall (a dot is the model's decision)", xlabel="recall", ylabel="precision")
    precision.set(xlim=(-0.02, 1.02), ylim=(0, 1.03))
    lift.set(title="Lift", xlabel="share of the rows flagged, likeliest first", ylabel="times the class's usual share")
    lift.set_ylim(bottom=0)
    calibration.set(title="Calibration", xlabel="probability given", ylabel="share that was of the class")
    roc.legend(frameon=False, loc="lower right")
    return figure
