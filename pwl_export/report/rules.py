"""A whole model in words."""

from collections import Counter
from collections.abc import Iterator

from pwl_export.model import Model, Regions, Tree, Votes
from pwl_export.model.rules import plane_of
from pwl_export.report.document import Block, Code, Heading, Paragraph
from pwl_export.report.formulas import Formulas, named
from pwl_export.report.summary import one_line

_DEEPEST_NESTING = 24


def describe(model: Model) -> Iterator[Block]:
    formulas, rule = Formulas(model), model.rule
    yield Heading("Model")
    yield Paragraph(one_line(model) + ".")
    if isinstance(rule, Tree):
        yield from _tree(formulas, rule)
    elif isinstance(rule, Regions) and rule.by_class in ((((~0,),), ((0,),)), (((0,),), ((~0,),))):
        first, second = map(named, model.classes)
        yield from (Heading("Rule"), Code([f"if {formulas.test(rule.regions[1][0])}: {second}", f"else: {first}"]))
    elif isinstance(rule, Regions) and is_argmax(rule):
        yield from (Heading("Rule"), Paragraph("Work out every sum. The class beside the largest wins."))
        owned = zip(model.classes, rule.by_class, strict=True)
        yield Code([f"{named(label)}: {formulas.sum(side)}" for label, own in owned for [side] in own])
    else:
        yield Heading("Planes")
        yield Code([f"P{plane + 1} = {formulas.sum(plane)}" for plane in range(len(model.planes))])
        yield Heading("Rule")
        yield from _regions(model, rule) if isinstance(rule, Regions) else _votes(formulas, rule)
    yield from (Heading("Small print"), Paragraph(" ".join(_small_print(formulas))))


def is_argmax(rule: Regions) -> bool:
    return all(len(region) == 1 and region[0] >= 0 for region in rule.regions)


def side_name(side: int) -> str:
    return f"P{plane_of(side) + 1} {'>' if side >= 0 else '<='} 0"


def _regions(model: Model, rule: Regions) -> Iterator[Block]:
    yield Paragraph(
        "Each line is a region. A row's depth in a region is its least distance, as |P|, from failing one of the "
        "conditions, and is negative if it fails one. The class of the region with the greatest depth wins."
    )
    owned = zip(model.classes, rule.by_class, strict=True)
    yield Code([f"{named(label)}: " + " and ".join(map(side_name, region)) for label, own in owned for region in own])


def _votes(formulas: Formulas, rule: Votes) -> Iterator[Block]:
    if rule.cap is None:
        how = "A class gets 1 for each of its conditions that holds, and -1 for each that fails."
    else:
        most = formulas.value(rule.cap)
        how = f"A class gets |P|, up to {most}, for each of its conditions that holds, and -|P| for each that fails."
    ties = " Equal totals go to the class whose conditions hold by more." * (rule.tiebreak_shift is not None)
    yield Paragraph(f"{how} The largest total wins.{ties}")
    lines = []
    for label, sides, gain, offset in zip(formulas.model.classes, rule.sides, rule.gains, rule.offsets, strict=True):
        line = f"{named(label)}: " + ", ".join(map(side_name, sides))
        if len({*rule.gains}) > 1 or len({*rule.offsets}) > 1:
            line += f"; times {gain}, plus {offset if rule.cap is None else formulas.value(offset)}"
        lines.append(line)
    yield Code(lines)


def _tree(formulas: Formulas, tree: Tree) -> Iterator[Block]:
    def outcome(branch: int) -> str:
        return f"go to {branch + 1}" if branch >= 0 else named(formulas.model.classes[~branch])

    def nested(at: int, indent: str, keyword: str) -> Iterator[str]:
        """The branch that ends at once comes first, so that a list of tests reads as if, elif, else."""
        plane, negative, positive = tree.nodes[at]
        side, first, other = (~plane, negative, positive) if negative < 0 <= positive else (plane, positive, negative)
        if first < 0:
            yield f"{indent}{keyword} {formulas.test(side)}: {outcome(first)}"
        else:
            yield f"{indent}{keyword} {formulas.test(side)}:"
            yield from nested(first, indent + "    ", "if")
        yield from nested(other, indent, "elif") if other >= 0 else [f"{indent}else: {outcome(other)}"]

    yield Heading("Rule")
    parents = Counter(branch for node in tree.nodes for branch in node[1:] if branch >= 0)
    if max(parents.values(), default=1) == 1 and tree.depth <= _DEEPEST_NESTING:
        yield Code(list(nested(0, "", "if")))
        return
    yield Paragraph("Start at step 1.")
    yield Code(
        [
            f"{at}. if {formulas.test(plane)}: {outcome(positive)}; else: {outcome(negative)}"
            for at, (plane, negative, positive) in enumerate(tree.nodes, 1)
        ]
    )


def _small_print(formulas: Formulas) -> Iterator[str]:
    model = formulas.model
    yield "These figures are rounded, and the model clamps extreme values, so only the exports are exact."
    if any(feature.height for feature in model.encoding.features):
        yield "In a sum, a test of a category counts as 1 if true and 0 if false."
    yield "A missing value " + ("takes a typical one." if model.encoding.missing == "fill" else "gives no class.")
    if model.min_margin > 1:
        counts_votes = isinstance(model.rule, Votes) and model.rule.cap is None
        lead = model.min_margin if counts_votes else formulas.value(model.min_margin)
        yield f"A row that wins by less than {lead} gets no class."
    elif model.has_scores:
        yield "A tie " + ("gives no class." if model.min_margin else "goes to the class listed first.")
