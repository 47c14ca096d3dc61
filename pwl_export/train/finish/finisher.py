"""Giving the winner of a search, and the models of its folds, their probabilities, decision and refusals."""

from pwl_export.model import Model
from pwl_export.model.window import Window
from pwl_export.train.finish.calibrate import calibrate
from pwl_export.train.finish.familiar import ranges_to_watch
from pwl_export.train.finish.stages import Finish
from pwl_export.train.finish.thresholds import Places, Reached
from pwl_export.train.options import Options, goal_of
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.folds import Plan
from pwl_export.train.search.trial import FoldResult


class Finisher:
    """It learns once from the winner's held-out results, and then finishes any model of the same candidate."""

    def __init__(self, options: Options, model: Model, results: list[FoldResult], plan: Plan) -> None:
        self._options = options
        self._goal = goal_of(options)
        # Without a rare class a tree can shrink to one plane, whose answers say little about the whole.
        alike = [
            pair for pair in zip(results, plan.folds, strict=False) if pair[0].model.has_scores == model.has_scores
        ]
        self._scores = [result.scores for result, _ in alike]

        self._places = None
        label = self._goal.flagged_class(model.classes)
        finish = Finish(options.missing)
        folds = [(finish.abstaining(result.model), fold.train, fold.held) for result, fold in alike]
        folds = [fold for fold in folds if label in fold[0].classes]
        if label is not None and any(label in held.classes for _, _, held in folds):
            self._places = Places.of(label, folds, plan.is_honest)

    def finished(self, model: Model, data: Dataset, window: Window | None) -> tuple[Model, Reached | None]:
        """Finish a model that was trained on these rows, and say what its decision reached."""
        stages = stages_for(self._options, data, window)
        model = calibrate(stages.abstaining(model), data, self._scores, self._options.min_confidence)
        model, reached = self._goal.apply(model, data, self._places)
        return stages.complete(model), reached


def stages_for(options: Options, data: Dataset, window: Window | None) -> Finish:
    """Return the stages that the options put around a model of these rows."""
    return Finish(
        missing="reject" if window else options.missing,
        ties=options.ties,
        has_threshold=bool(options.min_confidence),
        has_offsets=bool(goal_of(options).targets or (window and window.trigger)),
        ranges=data.cached("ranges", lambda: ranges_to_watch(data, window, options.reject_unfamiliar)),
        window=window,
        optimize="size" if options.max_instructions is None else "speed",
        formulas=data.formulas,
    )
