"""The parameters that every method takes."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from pwl_export.errors import notify, require
from pwl_export.model import Label
from pwl_export.train.checks import check_choice, check_flag, check_list, check_range
from pwl_export.train.finish.decide import Goal
from pwl_export.train.finish.quantise import BITS
from pwl_export.train.search.budget import Budget, parse_bytes
from pwl_export.train.search.family import EFFORTS


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    """Every estimator takes these parameters.

    budget : int, str such as "2KB", or None
        The most flash that the C export may take, code included.
    max_instructions : int or None
        The most Cortex-M4F instructions that a prediction may take. The budget then counts the header for speed.
    max_ram : int, str such as "2KB", or None
        The most RAM that a prediction may take.
    max_features : int or None
        The most columns that the model may read.
    bits : 4, 8, 16 or None
        The width of a weight. None picks the fewest bits that keep the accuracy.
    missing : "fill" or "reject"
        Whether a row with a missing value is scored, or gets no class.
    ties : "first" or "reject"
        Whether a tie goes to the lowest class index, or gives no class.
    min_confidence : float or None
        Give no class where the margin is too low for the answer to be right this often.
    reject_unfamiliar : bool
        Give no class to a row with a number far outside its range in training.
    positive : a label or None
        The class that is looked for. Reasons, and the next three parameters, are about it.
    threshold, recall, precision : float or None
        Give the positive class from this probability up, or wherever held-out rows reach this recall or precision.
    miss_cost : dict or None
        What missing a row of each class costs, and 1 for a class that is not named. The cheapest answer is given.
    derive : dict or None
        Further columns by their names, each with a formula of + - * / over the columns, such as "debt / income".
        They are part of the model, so its exports still take the raw columns.
    time : str or None
        The column of X that dates each row. The model is chosen, calibrated and given its decision on the latest rows,
        and then trained on all of them.
    categorical : list of str or None
        Columns to treat as categories, even if they hold numbers.
    class_weight : "balanced", dict or None
        The weight of each class's rows. "balanced" gives every class the same weight in all.
    effort : "quick", "normal" or "thorough"
        How many rows are held out, how many candidates are tried, and how long each is trained.
    n_jobs : int or None
        How many processes train. None means one, and -1 one for each core. The model does not depend on it.
    random_state : int, RandomState or None
        The seed of the folds and of the training. The same seed gives the same model file.
    verbose : bool
        Whether to show a progress bar.
    """

    budget: int | str | None = None
    max_instructions: int | None = None
    max_ram: int | str | None = None
    max_features: int | None = None
    bits: int | None = None
    missing: str = "fill"
    ties: str = "first"
    min_confidence: float | None = None
    reject_unfamiliar: bool = False
    positive: Any = None
    threshold: float | None = None
    recall: float | None = None
    precision: float | None = None
    miss_cost: Mapping[Any, float] | None = None
    derive: Mapping[str, str] | None = None
    time: str | None = None
    categorical: Collection[str] | None = None
    class_weight: Any = None
    effort: str = "normal"
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False


def goal_of(options: Options) -> Goal:
    return Goal(options.positive, options.threshold, options.recall, options.precision, options.miss_cost)


def budget_of(options: Options) -> Budget:
    return Budget(
        most=math.inf if options.budget is None else parse_bytes(options.budget),
        most_instructions=options.max_instructions or math.inf,
        most_ram=math.inf if options.max_ram is None else parse_bytes(options.max_ram, "max_ram"),
    )


def check_options(options: Options) -> None:
    """Refuse whatever is wrong on any data."""
    check_choice("bits", options.bits, (None, *BITS))
    check_choice("missing", options.missing, ("fill", "reject"))
    check_choice("ties", options.ties, ("first", "reject"))
    check_choice("effort", options.effort, EFFORTS)
    check_range("max_features", options.max_features, 1)
    check_range("max_instructions", options.max_instructions, 1)
    check_range("min_confidence", options.min_confidence, 0.0, 0.9999)
    check_list("categorical", options.categorical)
    check_flag("verbose", options.verbose)
    check_flag("reject_unfamiliar", options.reject_unfamiliar)
    is_count = isinstance(options.n_jobs, Integral | None) and options.n_jobs != 0
    require(is_count, f"n_jobs must be a number of processes, or -1 for one on each core, not {options.n_jobs!r}")
    if isinstance(options.class_weight, Mapping):
        for label, weight in options.class_weight.items():
            check_range(f"the class_weight of {label!r}", weight, 0.0, 1e300)


def check_decision(options: Options, classes: tuple[Label, ...]) -> None:
    """Refuse a goal that does not suit these classes, or the other options."""
    goal = goal_of(options)
    goal.check(classes)
    for target in goal.targets:
        require(not options.min_confidence, f"give {target} or min_confidence, but not both")
        require(options.ties != "reject", f"give {target} or ties=reject, but not both")
        if options.class_weight is not None and not goal.least_held_rows:
            notify(f"with weighted classes the probabilities are not the true ones, and {target} goes by them")
