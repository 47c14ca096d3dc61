"""A model's vital figures."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from pwl_export.errors import notify
from pwl_export.evaluation.assessment import Assessment
from pwl_export.evaluation.breakdown import breakdown_of
from pwl_export.evaluation.events import EventAssessment
from pwl_export.export.c.size import flash_bytes, instructions, ram_bytes
from pwl_export.model import Model, Origin, as_model
from pwl_export.model.formulas import operands, parse, spelt_name
from pwl_export.model.frame import counted, listing
from pwl_export.model.window import Window
from pwl_export.report.accuracy import for_terminal
from pwl_export.report.document import as_text, named
from pwl_export.report.tables import segment_table

if TYPE_CHECKING:
    from pwl_export.train.finish.thresholds import Reached


_FOR_RARE = "; to find a rare class, name it with `positive` and give `recall` or `threshold`"


def facts(model: Model) -> dict[str, Any]:
    """What `info --json` prints."""
    columns, window = model.encoding.columns, model.window
    dates = [column.name for column in columns if column.is_date]
    optional = {
        "dates": dates or None,
        "derived": {column.name: column.formula for column in columns if column.formula} or None,
        "window": window and window.length,
        "hop": window and window.hop,
        "smooth": window and window.smooth,
        "rate": window and window.rate,
        "trigger": asdict(model.trigger) if model.trigger else None,
        "ranges": dict(zip(window.names, map(list, window.ranges), strict=True)) if window and window.ranges else None,
        "exponents": window and {one.name: one.exponent for one in window.channels},
        "rejects_unfamiliar": bool(model.familiar) or None,
        "optimize": model.optimize if model.optimize != "size" else None,
        "input_type": model.input_type if model.input_type != "float32" else None,
        "positive": model.positive,
        "offsets": list(model.offsets) or None,
        "agreement": model.agreement,
        "origin": model.origin and asdict(model.origin),
    }
    return {
        "method": model.method,
        "rule": model.rule.kind,
        "planes": model.rule.plane_count,
        "bits": model.rule.bits,
        "classes": list(model.classes),
        "features": model.features,
        "used_features": [model.features[at] for at in model.used_inputs],
        "categories": {column.name: list(column.levels) for column in columns if column.levels},
        "missing": model.encoding.missing,
        "min_margin": model.min_margin,
        "flash_bytes": flash_bytes(model),
        "instructions": instructions(model),
        "ram_bytes": ram_bytes(model),
        "fingerprint": model.fingerprint,
    } | {name: value for name, value in optional.items() if value is not None}


def training_lines(estimator: Any, rows: Any, test_rows: Any = None) -> dict[str, str]:
    """What training gave: each line's title and text. `estimator` is a fitted one, or a model."""
    model, lines = as_model(estimator), {}
    if trials := getattr(estimator, "trials_", None):
        families = ", ".join(dict.fromkeys(trial["method"] for trial in trials))
        lines["Picked"] = (
            f"{model.method}, on validation rows, from {counted(len(trials), 'candidate')} of these methods: {families}"
        )
    lines["Model"] = one_line(model)
    lines["Size"] = f"{flash_bytes(model):,} bytes of flash on a Cortex-M4F, code included"
    if model.window or model.optimize == "speed":
        what = "the pushes of one hop take" if model.window else "a prediction from integers takes"
        where = "" if model.optimize == "speed" else " with --optimize speed"
        lines["Speed"] = f"{what} at most {instructions(model):,} instructions there{where}"
    if model.window or getattr(estimator, "max_ram", None):
        lines["RAM"] = f"at most {ram_bytes(model):,} bytes" + ", state and stack together" * bool(model.window)
    if model.window:
        lines["Window"] = window_line(model)
        if model.trigger:
            lines["Trigger"] = trigger_line(model)
    elif len(model.used_inputs) < len(model.features):
        lines["Reads"] = listing([model.features[at] for at in model.used_inputs])
    if model.used_formulas:
        lines["Derives"] = "; ".join(formula_lines(model))
    if model.input_type == "float64":
        lines["Inputs"] = "doubles, since float32 cannot tell the values apart; in C, call _predict_f64 or _predict_int"
    if model.origin or model.agreement is not None:
        lines["Source"] = source_line(model)
    answers = model.predict_index(rows)
    if unreached := [label for at, label in enumerate(model.classes) if at not in answers]:
        notify(
            f"the model gives {listing(unreached)} to none of the {'given' if model.origin else 'training'} rows"
            + _FOR_RARE * (not model.offsets and not model.origin)
        )
    unit = "windows" if model.window else "rows"
    which = "training" if hasattr(estimator, "model_") else "given"
    if test_rows is not None:
        which, answers = "test", model.predict_index(test_rows)
    if model.origin and model.familiar:
        odd = "a spelling unlike" if model.rule.reads_codes else "a value far beyond"
        lines["No class"] = (
            f"for a row with {odd} those given, as {(answers < 0).mean():.2%} of the {which} rows have; "
            "explain gives the limits"
        )
    elif (model.min_margin or model.familiar) if model.window else model.can_abstain:
        unsure = " or too unsure" * bool(getattr(estimator, "min_confidence", None)) + " or unfamiliar" * bool(
            model.familiar
        )
        lines["No class"] = f"{(answers < 0).mean():.2%} of the {which} {unit} are unclassifiable{unsure}"
    return lines


def summary_text(lines: dict[str, str], found: Assessment | EventAssessment | None, leak: str | None) -> str:
    """The lines for the terminal. Any leak comes before them, and any figures by period after."""
    text = for_terminal(({"Leak": leak} if leak else {}) | lines)
    breakdown = breakdown_of(found)
    return f"{text}\n\n{as_text([segment_table(breakdown)])}".rstrip() if breakdown else text


def formula_lines(model: Model) -> list[str]:
    """The formula of each derived column that is read, and of each that those use."""
    columns = [column for column in model.encoding.columns if column.formula]
    needed = {model.encoding.names[at] for at in model.used_formulas}
    for column in reversed(columns):
        if column.name in needed:
            needed.update(operands([parse(column.formula)]))
    return [f"{spelt_name(column.name)} = {column.formula}" for column in columns if column.name in needed]


def window_line(model: Model) -> str:
    window = model.window
    assert window
    by_family: dict[str, list[str]] = {}
    for part in window.parts_giving(model.used_columns):
        by_family.setdefault(part.family.kind, []).append(named(window.names[part.channel]))
    parts = "; ".join(f"the {kind} of {', '.join(channels)}" for kind, channels in by_family.items())
    frames = f", in {window.frames} frames" * (window.frames > 1)
    rate = f", at {window.rate:,g} Hz" if window.rate else ""
    read = [window.channels[channel] for channel in model.used_inputs]
    scales = ", ".join(f"{named(one.name)} times 2^{one.exponent}" for one in read if one.exponent)
    return (
        f"{window.length:,} samples, every {window.hop:,}{frames}{rate}. It measures {parts}."
        + f" {_levels_line(model, window)}"
        + f" A stream answers with the commonest class of the last {window.smooth} windows." * (window.smooth > 1)
        + f" In C, _push_float takes the raw values, and _push takes {scales}." * bool(scales)
    )


def _levels_line(model: Model, window: Window) -> str:
    columns = {model.encoding.features[feature].column for feature in model.used_features} - set(window.strengths)
    channels = sorted({part.channel for part in window.parts_giving(list(columns))})
    if not channels:
        return "An offset does not change its class."
    return f"Its class depends on the absolute level of {', '.join(named(window.names[one]) for one in channels)}."


def trigger_line(model: Model) -> str:
    trigger = model.trigger
    assert trigger
    background = model.classes[trigger.background]
    first = f"{trigger.run} windows in a row have the same class" if trigger.run > 1 else "a window has a class"
    quiet = f" Nothing fires in the next {counted(trigger.quiet, 'window')}." * bool(trigger.quiet)
    return (
        f"It fires when {first}, other than the background {background!r}.{quiet} "
        f"The same class fires again only after it has been absent for {counted(trigger.hold, 'window')}."
    )


def source_line(model: Model) -> str:
    """How an imported or distilled model compares with its source."""
    if not (origin := model.origin):
        return f"the model imitates its source, and gives the same class on {model.agreement:.2%} of the rows"
    sentences = [_comparison(origin)]
    if origin.untested:
        sentences.append(f"It is of {origin.untested}, which is newer than any that pwl-export was tested with.")
    if origin.unknown_fields:
        sentences.append(f"It holds {listing(origin.unknown_fields)}, which pwl-export does not know.")
    if origin.guessed_categories:
        sentences.append(
            f"It names no categories for {listing(origin.guessed_categories)}. Those of the rows were ASSUMED, in "
            "order, and running the source cannot check them."
        )
    if origin.is_moved:
        sentences.append("The model was then given a decision of its own, so its classes may now differ.")
    elif origin.sure_margin is not None:
        sentences.append(_rounding(model, origin.sure_margin))
    return " ".join(sentences)


def _comparison(origin: Origin) -> str:
    rows = counted(origin.rows, "row")
    if origin.is_distilled:
        return (
            "was distilled, so the model only imitates its source. It gives the same class on "
            f"{1 - origin.differing / origin.rows:.2%} of {rows} that it did not learn from."
        )
    if not origin.rows:
        return (
            "could not be run here, so the model was NOT COMPARED with it. That needs the source's own library, in a "
            "version as new as the file."
        )
    if origin.probes:
        kind = "that mix their values" if origin.sure_margin is None else "at its thresholds"
        rows += f" and {origin.probes:,} probe rows {kind}"
    same = f"all but {origin.differing:,} of them" if origin.differing else "all of them"
    if origin.unanswered:
        same += f" ({origin.unanswered:,} get no class)"
    if origin.probability_gap is not None:
        same += f", and probabilities within {max(origin.probability_gap, 1e-6):.1g}"
    return f"was run on {rows}. The model gives the same class on {same}."


def _rounding(model: Model, sure_margin: int) -> str:
    if not sure_margin:
        return "Rounding the leaves can change the class nowhere."
    margin = f"{sure_margin:,} in its integer scores"
    if model.calibration and model.calibration.link == "softmax":
        margin += f" ({sure_margin * model.calibration.scale:.1g} in log-odds)"
    return f"Rounding the leaves can change the class only where the winner leads by less than {margin}."


def decision_line(
    model: Model, reached: "Reached | None", found: Assessment | EventAssessment | None
) -> dict[str, str]:
    """How the class is decided, and what that gave on the same rows as the other figures."""
    if not reached:
        is_own = model.offsets and not model.trigger and (not model.origin or model.origin.is_moved)
        return {"Decision": "the class whose mistakes are expected to cost least"} if is_own else {}
    about = "about " * (len(model.classes) > 2)  # an offset cannot follow a probability among more classes
    rule = f"{named(reached.label)} from a probability of {about}{reached.threshold:.3g} up"
    if isinstance(found, Assessment):
        return {"Decision": f"{rule}. {flagging(found, str(reached.label))}"}
    if not reached.rows:
        return {"Decision": rule}
    rows = f"{reached.rows:,} {'validation' if reached.is_held_out else 'training'} rows"
    figures = f"precision {reached.precision:.1%} and recall {reached.recall:.1%}"
    return {"Decision": f"{rule}. Of {rows}, that flags {reached.flagged:.1%}, with {figures}"}


def flagging(found: Assessment, label: str) -> str:
    """Say how many of the rows get this class, and how rightly."""
    rows = f"Of the {found.rows:,} {'held-out' if found.is_held_out else 'labelled'} {found.unit}, that flags"
    if label not in found.precisions:
        return f"{rows} none"
    figures = f"{rows} {found.share_given(label):.1%}, with precision {found.precisions[label]:.1%}"
    if label not in found.recalls:
        return figures
    recall = found.recalls[label]
    reach = max(abs(end - recall) for end in found.recall_interval(label))
    return f"{figures} and recall {recall:.1%}, give or take {counted(math.ceil(100 * reach), 'point')}"


def one_line(model: Model) -> str:
    planes = model.rule.size + f" of {model.rule.bits}-bit weights" * bool(model.rule.plane_count)
    planes += f" behind layers of {', '.join(str(len(one.planes)) for one in model.layers)} units" * bool(
        model.origin and model.layers
    )
    features = f"{len(model.used_inputs)} of {counted(len(model.features), 'channel' if model.window else 'feature')}"
    return f"{model.method}, {planes}, {features}, {counted(len(model.classes), 'class')}"
