"""The options for training. Each is named after the estimator's parameter that it sets."""

import re

import click

from pwl_export.cli.help import together, under
from pwl_export.cli.options import METHODS, background, balanced, comma_list, effort, jobs, rate, recording, seed


def _costs(_: object, __: object, value: str | None) -> dict[str, float] | None:
    pairs = [pair.rpartition("=") for pair in comma_list(None, None, value) or ()]
    try:
        return None if value is None else {label.strip(): float(cost if label else "") for label, _, cost in pairs}
    except ValueError:
        raise click.BadParameter("give labels with their costs, as in fraud=20,error=3") from None


def _columns(_: object, __: object, values: tuple[str, ...]) -> list[str] | None:
    return [name for value in values for name in comma_list(None, None, value) or ()] or None


def _formulas(_: object, __: object, values: tuple[str, ...]) -> dict[str, str] | None:
    formulas = {}
    for value in values:
        found = re.fullmatch(r"\s*(?:`((?:[^`]|``)+)`|([^=`]*[^=`\s]))\s*=(.*)", value, re.DOTALL)
        if not found:
            raise click.BadParameter(f'give a name and a formula, as in "burden = debt / income", and not {value!r}')
        name = found[2] or found[1].replace("``", "`")
        if name in formulas:
            raise click.BadParameter(f"{name!r} has two formulas")
        formulas[name] = found[3].strip()
    return formulas or None


derive = click.option(
    "--derive",
    multiple=True,
    metavar='"NAME = FORMULA"',
    callback=_formulas,
    help="A column that the model works out with + - * /. Write odd names in backticks.",
)

decision = (
    click.option("--positive", metavar="LABEL", help="The class that you are looking for."),
    click.option("--threshold", type=float, metavar="P", help="Give the positive class from this probability up."),
    click.option("--recall", type=float, metavar="R", help="Find this share of the positive rows, such as 0.8."),
    click.option("--precision", type=float, metavar="P", help="Flag as many rows as this precision allows."),
    click.option(
        "--miss-cost",
        metavar="LABEL=COST,...",
        callback=_costs,
        help="What missing a row of each class costs; 1 if not named.",
    ),
)

training = together(
    under("Derived columns", derive),
    under(
        "Limits on the model",
        click.option("--budget", metavar="BYTES", help="The most flash to take, code included, such as 900 or 2KB."),
        click.option(
            "--max-instructions",
            type=click.IntRange(1),
            metavar="N",
            help="The most Cortex-M4F instructions for a prediction, or for the pushes of one hop.",
        ),
        click.option("--max-ram", metavar="BYTES", help="The most RAM to take, for the stack and a stream's state."),
        click.option(
            "--max-features", type=click.IntRange(1), metavar="N", help="The most columns or channels to read."
        ),
    ),
    under(
        "Recordings",
        click.option("--window", type=click.IntRange(2), metavar="N", help="DATA holds samples; classify N at a time."),
        click.option(
            "--hop",
            type=click.IntRange(1),
            metavar="N",
            help="Samples between windows.  [default: the window; for events, a sixteenth]",
        ),
        recording,
        click.option("--smooth", type=click.IntRange(1), metavar="N", help="Answer with the commonest of N windows."),
        click.option("--events", is_flag=True, default=None, help="Answer once for each gesture, word or other event."),
        background,
        rate,
    ),
    under(
        "A rare class, and the cost of mistakes",
        *decision,
        balanced,
        *(
            click.option(
                f"--{way}",
                multiple=True,
                metavar="COLS",
                callback=_columns,
                help=f"scorecard, forest, auto: the positive class's score never {never} with these.",
            )
            for way, never in (("increasing", "falls"), ("decreasing", "rises"))
        ),
    ),
    under(
        "When to give no class",
        click.option(
            "--reject-unfamiliar", is_flag=True, default=None, help="Give no class far outside the training range."
        ),
        click.option(
            "--min-confidence",
            type=click.FloatRange(0, 0.9999),
            metavar="P",
            help="Give no class to a row whose answer is less likely than this to be right, such as 0.9.",
        ),
        click.option(
            "--missing", type=click.Choice(["fill", "reject"]), help="Fill a missing value (default), or give no class."
        ),
        click.option(
            "--ties",
            type=click.Choice(["first", "reject"]),
            help="Give a tie to the first class (default), or none.",
        ),
    ),
    under(
        "The method",
        click.option(
            "--method", type=click.Choice(METHODS), default="auto", show_default=True, help="auto tries the others."
        ),
        click.option(
            "--bits", type=click.Choice([4, 8, 16]), help="Bits per weight.  [default: the fewest that keep accuracy]"
        ),
        effort,
        jobs,
        seed,
        click.option(
            "--planes",
            type=click.IntRange(1),
            metavar="N",
            help="prototypes, oblique-tree, sparse-tree: planes in all. ecoc: the code's length.",
        ),
        click.option(
            "--decide",
            metavar="RULE",
            help="one-vs-all: argmax, sign. tree: list, split. pairwise: min, mean, vote, ddag. "
            "ecoc: mean, min, hamming. The first is the default.",
        ),
        click.option("-C", "C", type=click.FloatRange(1e-12), help="The SVMs' C.  [default: by validation]"),
        click.option(
            "--order", metavar="LABELS", callback=comma_list, help="tree: the classes from the top down (a,b,c)."
        ),
        click.option("--code", metavar="CODE", help="ecoc: exhaustive, dense, sparse, or a CSV file of +1, -1 and 0."),
        click.option(
            "--prototypes",
            "n_prototypes",
            type=click.IntRange(1),
            metavar="N",
            help="tenmoto: prototypes per class.",
        ),
        click.option(
            "--max-error",
            type=click.FloatRange(0, 1),
            metavar="SHARE",
            help="tenmoto: a plane's local error limit.",
        ),
        click.option("--regions", type=click.Choice(["grown", "links"]), help="tenmoto: how regions are built."),
        click.option("--tune/--no-tune", default=None, help="tenmoto: end by tuning all planes together (default)."),
    ),
)


def with_options(message: str) -> str:
    """Spell each parameter that a message names in backticks as the option that sets it."""
    options = {"groups": "--group", "channels": "--features"}
    options |= {
        name: "--" + name.replace("_", "-") for name in ("time", "keep", "reasons", "reason_details", "missing_value")
    }
    for option in click.command()(training(lambda: None)).params:
        options[str(option.name)] = option.opts[0]
    return re.sub(r"`(\w+)`", lambda match: options.get(match[1], match[0]), message)
