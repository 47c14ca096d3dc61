"""Models built by hand or at random."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import onnxruntime
from conftest import lacking
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

from pwl_export import InputError, import_model, to_onnx, verify_exports
from pwl_export.model import (
    MISSING_CODE,
    AsIs,
    Calendar,
    Calibration,
    Column,
    Cuts,
    Encoding,
    Familiar,
    Forest,
    Frame,
    Layer,
    Levels,
    Lookup,
    Model,
    Node,
    Planes,
    Points,
    Regions,
    Split,
    Splits,
    Tree,
    Votes,
    as_model,
)
from pwl_export.model.limits import MAX_SUM
from pwl_export.model.rules import IN_SET
from pwl_export.model.window import Bands, Channel, Differences, Level, Swing, Trigger, Window
from pwl_export.train.estimators import ESTIMATORS
from pwl_export.train.families import find_family
from pwl_export.train.finish.calibrate import calibrate
from pwl_export.train.finish.familiar import familiar_ranges
from pwl_export.train.finish.quantise import Draft, round_draft
from pwl_export.train.finish.stages import Finish
from pwl_export.train.optimisers.codes import elimination, pairwise_code
from pwl_export.train.optimisers.forests.bins import Binned
from pwl_export.train.optimisers.forests.boosting import Booster
from pwl_export.train.optimisers.forests.freeze import freeze
from pwl_export.train.optimisers.trees.sparse import GrownTree
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.prepare.scaling import Scaling
from pwl_export.verify.check import exports_to_check, verify_contents
from pwl_export.verify.probes import probe_rows
from pwl_export.verify.probes.space import Space

ODD_NAMES = ["a b", "a_b", "a.b", "order", "int", "1st", "年齢", 'x"y', "*/", "${x}", "prediction", "end\\"]
ODD_NAMES += ["`", "/*", "??/", "two\nlines", "label", "pwl_features", "pwl_a_b", "{x}", "%s", "data", "?", "--"]
ODD_LABELS = [(0, 2, 5), (-1, 1), (False, True), ("it's", 'a"b', "é"), (0.0, 1.0), ("*/", "\\", "a\nb", "??/", "${x}")]
RULES = ("argmax", "regions", "signs", "memberships", "tiebreak", "tree", "dag")
FOR_SLOW_TARGETS = 400  # probe rows. The quick targets get them all, in other tests.
SIGN_OF_PLANE = Regions((((~0,),), ((0,),)))


def numbers(count, limit=1000, exponent=0, **options):
    return Encoding(tuple(Column.number(f"x{at}", exponent, 0) for at in range(count)), limit, **options)


def binary(weights, bias, classes=("no", "yes"), encoding=None):
    return Model(encoding or numbers(len(weights)), SIGN_OF_PLANE.on(Planes([weights], [bias])), tuple(classes))


def oddly_named():
    levels = (*ODD_NAMES, "4", "c:d", "O'Neil", "a", "A", "a ", "é", "e")
    columns = tuple(
        Column.number(name, 2, 0) if at % 8 else Column.category(name, levels, 90) for at, name in enumerate(ODD_NAMES)
    )
    encoding = Encoding(columns, 99)
    weights = np.random.default_rng(0).integers(-99, 99, len(encoding.features))
    return replace(binary(weights, 0, encoding=encoding), method="*/ #error\n")


def chain(length, onward=1):
    """A decision list that carries on down the positive branch or, with `onward` 0, the negative one."""
    branches = [[~(at % 3), at + 1 if at + 1 < length else ~0][:: 1 if onward else -1] for at in range(length)]
    planes = Planes([[1 if onward else -1, 0]] * length, np.arange(length) * (-10 if onward else 10))
    return Model(numbers(2), Tree(tuple(Node(at, *pair) for at, pair in enumerate(branches)), planes=planes), (0, 1, 2))


def pairwise(classes, ddag=False, columns=16):
    code = pairwise_code(classes)
    model = random_model("tree", 0, bits=8, columns=columns, planes=code.shape[1], classes=classes, plain=True)
    rule = elimination(classes) if ddag else Votes(code, [1] * classes, [0] * classes)
    return replace(model, rule=rule.on(model.rule.planes), min_margin=0)


def on_planes(model, weights, biases=None, **changes):
    planes = Planes(weights, model.rule.planes.biases if biases is None else biases)
    return replace(model, rule=model.rule.on(planes), **changes)


def onnx_session(model):
    return onnxruntime.InferenceSession(to_onnx(model).SerializeToString())


def few_probes(model, most=None):
    """The tests try many models, so each needs fewer rows than a user's one model does. `most` takes an even spread."""
    rows = probe_rows(model, pairs=150, ties=20)
    return rows.take(sorted({at * (len(rows) - 1) // (most - 1) for at in range(most)})) if most else rows


def assert_exact(model, X=None, *, on=None, file=None, optimize=None, proba=False, url=None, most_probes=None):
    """Check as `verify_exports` does, on few probe rows."""
    model = as_model(model)
    exports = exports_to_check(model, on, file, optimize, proba)
    urls = dict.fromkeys(exports, url) if url else {}
    return assert_passed(verify_contents(model, X, exports, urls, proba, partial(few_probes, most=most_probes)))


def assert_exact_on_table(model, **options):
    return assert_passed(verify_exports(model, **options))


def assert_passed(report):
    assert not report.failed, str(report)
    for result in report.results:
        if result.status == "not run":
            lacking(str(result))
    return report


def random_encoding(rng, columns, limit, plain):
    def column(at):
        kind = (
            "number"
            if plain
            else rng.choice(["number"] * 5 + ["far" if at < 6 else "number", "extreme", "text", "integer"])
        )
        fill = int(rng.integers(-limit, limit + 1))
        if kind in ("text", "integer"):
            levels = ("a", "A", "it's") if kind == "text" else (-3, 0, 4)
            return Column.category(f"c{at}", levels, int(rng.integers(1, limit + 1)), int(rng.integers(3)))
        exponent = int(rng.choice([-96, -40, 40, 96]) if kind == "extreme" else rng.integers(-6, 12))
        reach = 2 ** int(rng.integers(24, 48)) if kind == "far" else 2 * limit
        return Column.number(f"x{at}", exponent, int(rng.integers(-reach, reach)), fill)

    missing = "reject" if rng.random() < 0.25 else "fill"
    return Encoding(tuple(column(at) for at in range(columns)), limit, missing)


def random_rule(rng, rule, planes, classes, bound):
    if rule == "argmax":
        return Regions.argmax(np.sort(np.r_[np.arange(classes), rng.integers(classes, size=planes - classes)]))
    if rule == "regions":
        sides = [rng.integers(-planes, planes, (rng.integers(1, 4), rng.integers(1, 5))) for _ in range(classes)]
        return Regions(tuple(tuple(map(tuple, regions.tolist())) for regions in sides))
    if rule in ("tree", "dag"):
        branches = [[~int(c) for c in rng.permutation(classes)[:2]] for _ in range(planes)]
        for node in range(1, planes):
            free = [(at, side) for at in range(node) for side in (0, 1) if branches[at][side] < 0]
            for choice in rng.permutation(len(free))[: 2 if rule == "dag" and len(free) > 2 else 1]:
                branches[free[choice][0]][free[choice][1]] = node
        tested = rng.permutation(planes).tolist() if rule == "dag" else range(planes)
        return Tree(tuple(Node(plane, *pair) for plane, pair in zip(tested, branches, strict=True)))
    code = rng.integers(-1, 2, (classes, planes))
    code[np.arange(classes), rng.integers(planes, size=classes)] = 1
    code[:2, 0] = -1, 1
    gains, offsets = rng.integers(1, 3, classes), rng.integers(-1, 2, classes)
    if rule == "tiebreak":
        return Votes(code, gains * 2**16, offsets, tiebreak_shift=max(0, (bound * planes).bit_length() - 16))
    return Votes(code, gains, offsets, cap=max(1, bound // 50) if rule == "memberships" else None)


def random_model(rule, seed, *, bits=None, columns=None, planes=None, classes=None, plain=False):
    """A valid model of any shape. With `plain`, its columns are all ordinary numbers."""
    rng = np.random.default_rng([seed, RULES.index(rule)])
    bits, classes = bits or int(rng.choice([4, 8, 16])), classes or int(rng.integers(2, 6))
    planes = planes or classes + int(rng.integers(0, 12))
    columns = columns or int(rng.integers(1, 14))
    room = (MAX_SUM // (4 * planes) if rule == "memberships" else MAX_SUM) // (4 * columns * 2 ** (bits - 1))
    limit = max(1, min(int(rng.choice([7, 127, 4095, 32767])), room))
    encoding = random_encoding(rng, columns, limit, plain)

    def weights(rows, inputs):
        drawn = rng.integers(1 - 2 ** (bits - 1), 2 ** (bits - 1), (rows, inputs))
        return drawn * (rng.random(drawn.shape) < (1 if plain else rng.choice([0.2, 0.9, 1])))

    inputs, layers = len(encoding.features), ()
    if rng.random() < 0.25 and not plain:
        layers = (Layer.projection(weights(min(inputs, 5), inputs), bits - 1, limit),)
        inputs = len(layers[0].planes)
    reach = max(1, limit * 2**bits // 32)
    made = Planes(weights(planes, inputs), rng.integers(-reach, reach + 1, planes))
    bound = int(made.bounds(np.full(inputs, limit)).max())
    labels = [tuple(f"class {c}" for c in range(classes)), tuple(range(-1, 3 * classes - 1, 3))][seed % 2]
    min_margin = int(rng.choice([0, 0, 0, 1, max(2, reach // 20) if rule != "signs" else 2]))
    rule = random_rule(rng, rule, planes, classes, bound)
    return Model(encoding, rule.on(made), labels, layers, min_margin)


def network(seed, columns=5):
    """Two ReLU layers before three classes."""
    rng = np.random.default_rng(seed)

    def planes(rows, inputs):
        return Planes(rng.integers(-127, 128, (rows, inputs)), rng.integers(-3_000, 3_000, rows))

    encoding = random_encoding(rng, columns, 127, plain=False)
    layers = Layer(planes(7, len(encoding.features)), 7, 0, 255), Layer(planes(4, 7), 6, 0, 1_000)
    return Model(encoding, Regions.argmax(np.arange(3), planes(3, 4)), ("a", "b", "c"), layers)


def coded_column(rng, at, plain):
    """A column as a forest reads it."""
    kind = rng.choice(["number"] * 4 + ["text", "text"] + ["extreme", "integer", "date"] * (not plain))
    if kind in ("text", "integer"):
        levels = (("a", "A", "it's", "4", "e") if kind == "text" else (-3, 0, 1, 4, 70_000))[: rng.integers(2, 6)]
        *values, unseen, fill = rng.integers(0, 4, len(levels) + 2).tolist()
        return Column(f"c{at}", Levels(levels), Lookup(tuple(values), unseen, fill - 1))
    count = int(rng.choice([0, 1, 1, 2, 5, 9, 30]))
    cuts = (rng.normal(size=count) * 10.0 ** rng.integers(-2, 6)).round(rng.integers(4))
    if kind == "extreme":
        cuts = np.r_[cuts / 3, rng.choice([0, 1e-310, -1e-42, 2**31, -(2**31) - 0.5, -3e9, 1e39, -1e300, 2**53 + 2], 4)]
    reader = Cuts(tuple(np.unique(19_000 + cuts % 900 // 1 if kind == "date" else cuts).tolist()))
    parts = ("weekday", "month") if kind == "date" else ()
    more = tuple(Column(f"{part} of x{at}", Calendar(part), AsIs(MISSING_CODE)) for part in parts)
    return Column(f"x{at}", reader, AsIs(int(rng.choice([MISSING_CODE, len(reader.cuts) // 2]))), kind == "date", more)


def random_tree(rng, owner, spans, count, reach):
    ways, splits = [(None, None)], []
    for at in range(count):
        parent, side = ways.pop(rng.integers(len(ways)))
        if parent is not None:
            splits[parent][side] = at
        feature = int(rng.integers(len(spans)))
        rank = int(rng.integers(spans[feature][0], max(spans[feature][1], spans[feature][0] + 1)))
        missing_right = int(spans[feature][0] == MISSING_CODE != rank and rng.random() < 0.5)
        splits.append([feature, rank, missing_right, None, None, int(rng.integers(-reach, reach))])
        ways += [(at, 3), (at, 4)]
    for leaf, (parent, side) in enumerate(ways):
        splits[parent][side] = ~leaf
    return Splits(owner, tuple(Split(*one) for one in splits), rng.integers(-reach, reach, count + 1))


def random_forest(seed, *, columns=None, classes=None, plain=False):
    """A scorecard, trees or both. With `plain`, its columns are ordinary numbers and text."""
    rng = np.random.default_rng([seed, 99])
    classes, columns = classes or int(rng.choice([2, 2, 3, 5])), columns or int(rng.choice([1, 2, 3, 6, 12]))
    missing = "reject" if rng.random() < 0.2 else "fill"
    encoding = Encoding(tuple(coded_column(rng, at, plain) for at in range(columns)), 1_000, missing)
    owners, reach = range(int(classes == 2), classes), int(rng.choice([4, 60, 3_000]))
    tables = tuple(
        Points(owner, at, rng.integers(-reach, reach, high - min(low, 0) + 1), min(low, 0), int(rng.integers(-3, 3)))
        for owner in owners
        for at, (low, high) in enumerate(encoding.spans)
        if seed % 3 != 1
    )
    sizes = rng.choice([1, 3, 8, 30], 2)
    trees = tuple(
        random_tree(rng, owner, encoding.spans, int(rng.choice(sizes)), reach)
        for owner in owners
        for _ in range(int(rng.choice([1, 3, 12])) * (seed % 3 != 0))
    )
    model = Model(encoding, Forest(rng.integers(-reach, reach, classes), tables, trees), tuple("abcde"[:classes]))
    offsets = tuple(rng.integers(-reach, reach, classes).tolist()) if rng.random() < 0.4 else ()
    link = Calibration.softmax(1 / reach)
    return replace(model, offsets=offsets, min_margin=int(rng.choice([0, 0, 1, reach])), calibration=link)


def imported_forest(seed):
    """With what only imports have: sets of codes, trees that serve every class, and the other links."""
    rng, model = np.random.default_rng(seed), random_forest(3 * seed + 1, plain=seed % 2)
    classes, spans = len(model.classes), model.encoding.spans

    def changed(tree):
        splits, sets = list(tree.splits), []
        for at in np.flatnonzero(rng.random(len(splits)) < 0.4 * (seed % 4 > 0)).tolist():
            low, high = spans[splits[at].feature]
            splits[at] = splits[at]._replace(rank=len(sets), kind=IN_SET)
            sets.append(tuple(np.unique(rng.integers(low, high + 1, 3)).tolist()))
        if seed % 3 == 2 and sets:
            return Splits(tree.owner, tuple(splits), tree.values, tuple(sets))
        votes = np.eye(classes, dtype=int)[rng.integers(classes, size=len(tree.values))]
        return Splits(
            None, tuple(splits), votes if seed % 3 else votes * 300 + rng.integers(3, size=votes.shape), tuple(sets)
        )

    trees = [changed(tree) for tree in model.rule.trees]
    trees = [tree for tree in trees if (tree.owner is None) == (trees[0].owner is None)]
    link = Calibration(0.01, 0, 0, link=("shares", "sigmoids", "sigmoid shares")[seed % 3])
    if classes == 2:
        link = Calibration(0, 0, 0, link="curve", curve=[[-500, 0], [-3, 0.2], [-2, 0.5], [900, 0.99]])
    return replace(model, rule=replace(model.rule, trees=tuple(trees)), calibration=link)


def deep_forest(seed):
    """Trees on either side of each size of word that holds a bit for every leaf."""
    rng = np.random.default_rng(seed)
    model = random_forest(3 * seed + 1, columns=6, classes=2 + seed % 2)
    sizes = [(7, 8), (15, 16), (31, 31), (32, 63), (64, 3, 200, 127, 128, 500, 400)][seed % 5]
    owners = rng.integers(len(model.classes), size=len(sizes)).tolist()
    trees = (random_tree(rng, c, model.encoding.spans, size, 500) for c, size in zip(owners, sizes, strict=True))
    return replace(model, rule=replace(model.rule, trees=tuple(trees)))


def category_tree(rng, owner, spans, classes, share_of_sets):
    """A tree whose splits often test a set of the same column as their parent, and whose leaves look alike."""
    shape = random_tree(rng, 0, spans, int(rng.choice([3, 8, 20])), 2)
    is_list = rng.random() < 0.6  # each test then sends its categories to a leaf, and the others to the next test
    feature = int(rng.integers(len(spans)))
    splits, sets = [], []
    for position, split in enumerate(shape.splits):
        if is_list:
            following = position + 1
            split = split._replace(left=following if following < len(shape.splits) else ~following, right=~position)
        if rng.random() >= share_of_sets:
            splits.append(split)
            continue
        if rng.random() < 0.2:
            feature = int(rng.integers(len(spans)))
        low, high = spans[feature]
        codes = np.unique(rng.integers(low, high + 1, rng.choice([1, 1, 2, 9])))
        splits.append(split._replace(feature=feature, rank=len(sets), kind=IN_SET))
        sets.append(tuple(codes.tolist()))
    if owner is not None:
        return Splits(owner, tuple(splits), shape.values, tuple(sets))
    votes = np.eye(classes, dtype=int)[rng.integers(classes, size=len(shape.values))]
    if rng.random() < 0.3:  # then the leaves agree on the first class, and differ on a later one
        votes[:, 0] = 1
    return Splits(None, tuple(splits), votes, tuple(sets))


def category_forest(seed):
    """Trees that test sets of categories for several classes, as one-hot encoding or a booster gives them."""
    rng = np.random.default_rng([seed, 98])
    classes = int(rng.choice([3, 4, 7]))
    columns = []
    for position in range(rng.integers(1, 4)):
        count = int(rng.choice([4, 9, 70]))  # onnxruntime treats the codes from 1 to 32 apart from the others
        levels = Levels(tuple(f"level {code}" for code in range(count)))
        columns.append(Column(f"c{position}", levels, Lookup(tuple(range(count)), count, MISSING_CODE)))
    encoding = Encoding(tuple(columns), 1_000)
    owners = list(range(classes)) if seed % 4 == 3 else [None] * int(rng.choice([1, 1, 4]))
    share_of_sets = 0.7 if seed % 3 == 2 else 1
    trees = tuple(category_tree(rng, owner, encoding.spans, classes, share_of_sets) for owner in owners)
    return Model(encoding, Forest([0] * classes, (), trees), tuple(range(classes)))


def with_offsets(model, seed=0):
    reach = min(max(2, model.bound // 50), MAX_SUM - model.bound)
    offsets = np.random.default_rng(seed).integers(-reach, reach + 1, len(model.classes) * model.has_scores)
    return replace(model, offsets=tuple(offsets.tolist()))


def with_probabilities(model, seed=0):
    rng, leaves = np.random.default_rng(seed), None
    if isinstance(model.rule, Tree):
        own = model.rule.leaf_classes
        leaves = -3 * rng.random((len(own), len(model.classes))).round(1)
        leaves[np.arange(len(own)), own] = 0
    steepness = 100 / model.bound
    scale = 0.7 if isinstance(model.rule, Tree) else steepness
    return replace(model, calibration=Calibration(scale, steepness / 3, 0.001 + seed % 2, leaves))


def varied_model(seed):
    """A model of any rule and size. Half are shaped as trainers shape them: tidy quantisers, coarse biases."""
    rng = np.random.default_rng(seed)
    if seed % 5 == 4:
        return budget_shaped_model(rng)
    rule, classes = RULES[seed % len(RULES)], int(rng.choice([2, 2, 3, 5, 10, 26]))
    columns, extra = int(rng.choice([1, 2, 3, 4, 9, 16, 37, 180])), int(rng.choice([0, 0, 2, 10, 60, 200]))
    planes = 1 if classes == 2 and rule != "argmax" and rng.random() < 0.4 else classes + extra
    model = random_model(rule, seed, columns=columns, planes=planes, classes=classes, plain=seed % 3 == 0)
    if seed % 2:
        return model
    shared = rng.random() < 0.3

    def tidy(column):
        if column.levels:
            return column.with_map(height=model.encoding.limit)
        return Column.number(
            column.name, 3 if shared else column.grid.exponent, 64 * (shared or column.grid.offset // 64)
        )

    encoding = replace(model.encoding, columns=tuple(map(tidy, model.encoding.columns)))
    biases = model.rule.planes.biases // 256 * 256
    try:
        return on_planes(model, model.rule.planes.weights, biases, encoding=encoding)
    except InputError:  # taller indicators can overflow
        return model


def varied_decision(seed):
    """A forest, or another model with offsets."""
    if seed % 5 == 0:
        return imported_forest(seed // 5)
    return random_forest(seed, plain=seed % 2) if seed % 5 < 3 else with_offsets(varied_model(seed // 5), seed)


def trained_model(seed):
    """What a trainer makes of a small random table, under random options."""
    rng = np.random.default_rng(seed)
    classes, columns = int(rng.choice([2, 2, 2, 3, 4, 7])), int(rng.choice([1, 2, 3, 4, 5, 8, 13, 30]))
    y = np.arange(30 * classes) % classes
    X = rng.normal(size=(classes, columns))[y] * 2 / columns**0.5 + rng.normal(size=(len(y), columns))
    X = X * 10.0 ** rng.integers(-2, 4, rng.choice([1, columns])) + rng.choice(
        [0, 0, 50, 1e7], rng.choice([1, columns])
    )
    X = {f"x{at}": values for at, values in enumerate(X.T)}
    if rng.random() < 0.3:
        X["kind"] = np.array(list("abcd"))[(y + rng.integers(2, size=len(y))) % rng.integers(2, 5)]
    method = str(rng.choice(list(ESTIMATORS)[:-1] * 2 + ["auto"]))
    estimator = ESTIMATORS[method](
        bits=[None, 8 if method in ("scorecard", "forest") else 4, 8, 16][rng.integers(4)],
        missing=str(rng.choice(["fill", "fill", "reject"])),
        ties=str(rng.choice(["first", "first", "reject"])),
        min_confidence=[None, 0.7][rng.integers(2)],
        effort="quick",
    )
    decisions = [""] if method == "auto" else getattr(find_family(method), "decisions", [""])
    settings = {"C": 1, "max_error": 0.1, "decide": str(rng.choice(decisions))}
    if not estimator.min_confidence and rng.random() < 0.3 and estimator.ties == "first":
        settings |= {"positive": 1, "threshold": 0.3}
    if method == "prototypes":
        settings["planes"] = classes + int(rng.integers(6))
    estimator.set_params(**{name: value for name, value in settings.items() if name in estimator.get_params()})
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(X, y).model_


def small_tree(seed):
    """What `auto` makes under the smallest budgets."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(90, 3)) * 10.0 ** rng.integers(-1, 4, 3) + rng.choice([0, 50, 5_000], 3)
    columns = {f"x{at}": values.round(rng.integers(3)) for at, values in enumerate(X.T)}
    columns["kind"] = rng.choice([*"abc"], 90).astype(object)
    drivers = [np.unique(values, return_inverse=True)[1] for values in columns.values()]
    risk = sum(rng.exponential() ** 3 * ranks / (ranks.max() + 1) for ranks in drivers)
    y = np.digitize(risk, np.quantile(risk, [0.4, 0.7][: rng.integers(1, 3)]), right=True)
    data = Dataset.of(Frame(columns), y, np.ones(90), None, ())
    return GrownTree(data).model(int(rng.choice([1, 1, 2, 3, 5])))


def _table_to_grow_on(rng):
    """Whole numbers or decimals of several sizes, with a class that takes many splits to learn."""
    X = rng.normal(size=(1_500, rng.choice([2, 6, 20, 60])))
    y = (X @ rng.normal(size=(X.shape[1], rng.choice([2, 4, 10])))).argmax(axis=1)
    X = (X * 10.0 ** rng.integers(0, 6, rng.choice([1, X.shape[1]]))).round(rng.choice([0, 0, 2]))
    X = X.round().clip(-8, 8) + 8 if rng.random() < 0.4 else X + rng.choice([0, 0, 300])
    return X, np.unique(y, return_inverse=True)[1]


def grown_tree(seed):
    """A tree of up to some hundred splits, each of which reads one column."""
    rng = np.random.default_rng(seed)
    X, y = _table_to_grow_on(rng)
    data = Dataset.of(Frame({f"x{at}": values for at, values in enumerate(X.T)}), y, np.ones(len(y)), None, ())
    return GrownTree(data).model(int(rng.choice([8, 30, 100, 300])))


def grown_forest(seed):
    """An imported forest or booster, or one of our own."""
    rng = np.random.default_rng(seed)
    X, y = _table_to_grow_on(rng)
    leaves = int(rng.choice([4, 20, 80]))
    source = RandomForestClassifier(int(rng.choice([1, 3, 10])), max_leaf_nodes=leaves, random_state=0)
    if seed % 5 == 4:
        data = Dataset.of(Frame({f"x{at}": values for at, values in enumerate(X.T)}), y, np.ones(len(y)), None, ())
        return freeze(*_boosted(data, int(rng.choice([2, 12]))), None)
    if seed % 2:
        source = GradientBoostingClassifier(n_estimators=int(rng.choice([1, 4])), max_features=2, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return import_model(source.fit(X[:400], y[:400]), X[:100])


def is_degenerate(model):
    """Whether the planes hardly matter to the answer, so that a compiler could drop them."""
    space = Space(model)
    answers = space.decide(space.sample(300, np.random.default_rng(0))).winner
    return len(set(answers) - {-1}) < 2 or (model.rule.plane_count and not model.rule.planes.weights.any())


def budget_shaped_model(rng):
    """Like what the prototypes trainer makes: numbers alone, the largest plane wins, and perhaps a projection."""
    columns, classes = int(rng.choice([4, 5, 9, 16, 17, 36, 60, 180, 256, 301])), int(rng.choice([2, 3, 6, 10, 26]))
    planes, bits = max(3, classes + int(rng.choice([0, 1, 7, 50, 170, 400]))), int(rng.choice([4, 4, 8]))
    quantisers = np.array(
        [rng.integers(-2, 9, columns), rng.integers(-9, 70, columns) * 64, rng.integers(-9, 9, columns) * 64]
    )
    for values in quantisers:
        if rng.random() < 0.6:
            values[:] = values[0] * rng.integers(2)
    encoding = Encoding(
        tuple(Column.number(f"x{at}", *values) for at, values in enumerate(quantisers.T.tolist())), 8191
    )
    directions = int(rng.integers(4, 40)) * bool(columns > 24 and rng.random() < 0.5)
    first = (
        rng.integers(-8, 8, (directions, columns))
        if directions
        else rng.integers(1 - 2 ** (bits - 1), 2 ** (bits - 1), (planes, columns))
    )
    first[:, 4:] *= rng.random(columns - 4) < rng.choice([0.4, 1, 1])
    weights = rng.integers(1 - 2 ** (bits - 1), 2 ** (bits - 1), (planes, directions)) if directions else first
    biases = (
        rng.integers(-127, 128, planes) * 2 ** rng.integers(8)
        if bits == 4
        else rng.integers(-30_000, 30_000, planes) * rng.choice([1, 8])
    )
    owners = np.sort(np.r_[np.arange(classes), rng.integers(classes, size=planes - classes)])
    layers = (Layer.projection(first, 3, 8191),) if directions else ()
    return Model(encoding, Regions.argmax(owners, Planes(weights, biases)), tuple(range(classes)), layers)


def random_window(rng, length=None):
    count, length = int(rng.choice([1, 1, 2, 3, 6])), length or int(rng.choice([8, 16, 25, 64, 100, 128, 256, 600]))
    frames = int(rng.choice([1, 1, 2, 3, 4])) if length > 60 else 1
    frame, hop = length // frames, int(rng.choice([length, length // 2, length // 4, length + 7, 2 * length, 5]))
    piece = int(rng.choice([min(frame, 256), min(frame, 256), max(5, frame // 3)]))
    bins = Bands((0,), piece, ()).hartley.size // 2
    ends = sorted(rng.choice(np.arange(1, bins + 1), min(bins, rng.choice([1, 4, 8, 16])), replace=False).tolist())

    def some():
        return tuple(sorted(rng.choice(count, rng.integers(1, count + 1), replace=False).tolist()))

    lags = tuple(lag for lag in (1, 2, 4, 8, 16)[: rng.integers(1, 6)] if lag < frame)
    families = [
        (Level if length % 3 == 1 else Swing)(some()),
        Differences(some(), lags),
        Bands(some(), piece, tuple(ends)),
    ]
    kept = [family for family in families if rng.random() < 0.6] or [families[rng.integers(3)]]
    channels = tuple(Channel(f"c{at}", int(rng.choice([0, 0, 0, 9, -3]))) for at in range(count))
    return Window(channels, length, hop, tuple(kept), frames, int(rng.choice([1, 1, 2, 3, 9])))


def window_model(seed, length=None):
    """A rule of any kind behind a random window, on scales that suit the features of noise."""
    rng = np.random.default_rng(seed)
    window = random_window(rng, length)
    loudness = np.geomspace(2, 9_000, 60)[:, None, None] * np.exp2([-one.exponent for one in window.channels])
    rows = window.rows(rng.normal(size=(60, window.length, len(window.channels))) * loudness, [])
    y, kind = rng.permutation(60) % rng.integers(2, 8), seed % 4
    data = Dataset.of(Frame(dict(zip(window.feature_names, rows.T, strict=True))), y, np.ones(60), None, ())
    if kind == 0:
        head = GrownTree(data).model(int(rng.choice([1, 4, 20])))
    elif kind == 1:
        head = freeze(*_boosted(data, int(rng.choice([1, 6]))), 8)
    else:
        scaling, owners = (
            Scaling.learn(data),
            np.sort(np.arange(len(data.classes) + rng.choice([0, 9])) % len(data.classes)),
        )
        weights = rng.normal(size=(len(owners), rows.shape[1]))
        draft = Draft(scaling, weights, rng.normal(size=len(owners)), Regions.argmax(owners))
        head = round_draft(draft, data.classes, 4 * (kind - 1))[0]
    ranges = familiar_ranges(data) if rng.random() < 0.3 else {}
    if rng.random() < 0.25:
        run, hold, quiet = (int(rng.choice(counts)) for counts in ([1, 2, 3, 6], [1, 2, 5, 16], [0, 1, 4, 9]))
        window = replace(window, smooth=1, trigger=Trigger(int(rng.integers(len(data.classes))), run, hold, quiet))
    finish = Finish("reject", ranges=ranges, window=window)
    return finish.complete(calibrate(finish.abstaining(head), data))


def _boosted(data, rounds):
    booster = Booster(Binned(data, None, {}, False), 4, 0.5, [])
    return booster.rows, booster.curves, booster.grow(rounds, 600, np.inf)


def with_ranges(model):
    """It refuses a row that lies in the outer cells of a number."""
    columns, ends = model.encoding.columns, model.usual_ranges.T.tolist()
    kept = [
        at
        for at in model.used_columns
        if not (columns[at].levels or columns[at].is_date) and -1e200 < ends[at][0] < ends[at][1] < 1e200
    ]
    low, high = (tuple(0.9 * ends[at][side] + 0.1 * ends[at][1 - side] for at in kept[:3]) for side in (0, 1))
    return replace(model, familiar=Familiar(tuple(kept[:3]), low, high)) if kept else model


def quick_model(seed):
    """What the limit on instructions is checked on: any model, and often a tree or planes on plain whole numbers."""
    rng = np.random.default_rng(seed)
    make = (varied_model, varied_decision, window_model, None, small_tree, varied_model)[seed % 6]
    if seed % 12 in (4, 5):
        model = (grown_tree, grown_forest)[seed % 2](seed // 12)
    elif make:
        model = make(seed // 6)
    else:
        columns, planes = int(rng.choice([2, 3, 5, 9, 16, 17, 36, 70])), int(rng.choice([4, 9, 40, 150]))
        rule, bits = str(rng.choice(["tree", "tree", "argmax"])), int(rng.choice([4, 8, 8]))
        model = random_model(rule, seed, bits=bits, columns=columns, planes=planes, classes=4, plain=True)
        plain = replace(model.encoding, columns=tuple(Column.number(name) for name in model.features))
        model = replace(model, encoding=plain, min_margin=0)
        if columns > 64:  # it reads some columns and not others
            model = on_planes(model, model.rule.planes.weights * (np.arange(columns) % 7 != seed % 7))
    return with_ranges(model) if rng.random() < 0.15 and not model.window else model
