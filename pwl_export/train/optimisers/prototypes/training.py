"""From a recipe to a frozen model: train twice the planes, prune, then round while still training."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pwl_export.model import Layer, Model, Planes, Regions
from pwl_export.model.limits import MAX_SUM, MAX_WEIGHT, Array
from pwl_export.train.finish.quantise import coarse
from pwl_export.train.optimisers.descent import Adam
from pwl_export.train.optimisers.prototypes.network import Network
from pwl_export.train.optimisers.prototypes.rounding import Rounding
from pwl_export.train.optimisers.prototypes.rows import Rows

_PRUNING_ROUNDS, _FLOAT_ROUNDS, _ROUNDING_ROUNDS = 8, 12, 20
_RATE, _PROJECTION_RATE = 0.5, 0.02  # for one input; both shrink with the root of their number
_PROJECTION_TOP = 7
_BRIEF = 2_000  # steps, beyond which the planes' rate shrinks with the root of their number too


class Recipe(NamedTuple):
    planes: int
    bits: int = 4
    noise: float = 1.0
    decay: float = 0.0  # of the weights
    directions: int = 0  # of the projection, if there is one
    columns: int = 0  # how many to read, if not all
    swells: bool = False  # whether a signal's strength is varied


def train(rows: Rows, recipe: Recipe, steps: int, seed: int, advance: Callable[[float], None]) -> Model:
    rng, classes = np.random.default_rng(seed), len(rows.classes)
    start = recipe.planes if recipe.planes == classes else 2 * recipe.planes
    network = Network(rows, start, recipe.directions, rng)
    plane_rate = _RATE * math.sqrt(min(1, _BRIEF / steps))

    def descents(share: float, steps: int) -> list[Adam]:
        rates = [(network.planes, plane_rate), (network.projection, _PROJECTION_RATE)]
        return [
            Adam(values, share * rate / math.sqrt(values.shape[1]), steps)
            for values, rate in rates
            if values is not None
        ]

    def descend(optimisers: list[Adam], rounders: list[Rounding], count: int) -> None:
        for batch in rows.noisy_batches(count, recipe.noise, rng, recipe.swells):
            for optimiser, gradient in zip(optimisers, network.gradients(*batch, recipe.decay), strict=True):
                optimiser.step(gradient)
            for rounder in rounders:
                rounder.hold()
        advance(count / steps)

    is_coarse = recipe.bits == 4 or recipe.directions
    rounding = steps * (2 if is_coarse else 1) // 5 // _ROUNDING_ROUNDS
    each = (steps - rounding * _ROUNDING_ROUNDS) // _FLOAT_ROUNDS
    optimisers = descents(1, each * _FLOAT_ROUNDS)
    for done in range(_FLOAT_ROUNDS):
        descend(optimisers, [], each)
        wanted = round(start * (recipe.planes / start) ** min(1, done / _PRUNING_ROUNDS))
        while (count := len(network.planes)) > wanted:
            kept = np.delete(np.arange(count), network.least_useful(rows, min(count - wanted, 1 + count // 10), rng))
            network.keep(kept)
            optimisers[0].keep(network.planes, kept)

    network.planes -= network.planes.mean(axis=0)  # only differences count, and these are smaller
    rounders = _rounders(network, rows, recipe.bits)
    optimisers = descents(0.5 if recipe.bits == 4 else 0.15, rounding * _ROUNDING_ROUNDS)
    for done in range(1, _ROUNDING_ROUNDS + 1):
        for rounder in rounders:
            rounder.fix(0.5 * min(1, done / (_ROUNDING_ROUNDS - 3)) ** 1.5)
        descend(optimisers, rounders, rounding)
    return _frozen(network, rounders, rows, recipe.bits)


def _rounders(network: Network, rows: Rows, bits: int) -> list[Rounding]:
    spread, inputs = rows.scaling.spread[rows.features], network.planes.shape[1] - 1
    # Half of an int32 is for the weights, and half for the bias.
    top = min(2 ** (bits - 1) - 1, MAX_WEIGHT - 1, MAX_SUM // 2 // _reach(rows, inputs) - 1)
    if network.projection is None:
        return [Rounding(network.planes[:, :-1], spread, top)]
    return [
        Rounding(network.planes[:, :-1], np.ones(inputs), top),
        Rounding(network.projection, spread, _PROJECTION_TOP),
    ]


def _reach(rows: Rows, inputs: int) -> int:
    """A bound on the sum of the planes' inputs. The proof against overflow counts every level of a group."""
    scaling = rows.scaling
    levels = len(scaling.encoding.features) - len(scaling.spread)
    return inputs * scaling.encoding.limit + levels * max(
        one.bound * (one.level is not None) for one in scaling.encoding.features
    )


def _frozen(network: Network, rounders: list[Rounding], rows: Rows, bits: int) -> Model:
    scaling, weights = rows.scaling, rounders[0].integers()
    centre, step, mixtures, shift = scaling.centre[rows.features], rounders[0].step, None, 0
    if network.projection is not None:
        mixtures = rounders[1].integers()
        reach = np.abs(network.project(rows.z[:20_000]) / rounders[1].step + mixtures @ centre).max()
        shift = max(0, math.ceil(math.log2(1 + 2 * reach / scaling.encoding.limit)))
        centre, step = mixtures @ centre / 2**shift - 0.5, step * rounders[1].step * 2**shift
    biases = network.planes[:, -1] / step - weights @ centre
    biases = np.clip(biases - (biases.max() + biases.min()) / 2, -MAX_SUM // 4, MAX_SUM // 4)
    return assemble(rows, weights, coarse(biases, 8 if bits == 4 else 16), network.owners, mixtures, shift)


def assemble(rows: Rows, weights: Array, biases: Array, owners: Array, mixtures: Array | None, shift: int) -> Model:
    """A model from matrices over the features that vary."""

    def widened(matrix: Array) -> Array:
        full = np.zeros((len(matrix), len(rows.scaling.spread)), dtype=np.int64)
        full[:, rows.features] = matrix
        return rows.scaling.widen(full)

    encoding = rows.scaling.encoding
    layers = () if mixtures is None else (Layer.projection(widened(mixtures), shift, encoding.limit),)
    rule = Regions.argmax(owners, Planes(weights if layers else widened(weights), biases))
    return Model(encoding, rule, rows.classes, layers, method="prototypes")


def stand_in(rows: Rows, recipe: Recipe) -> Model:
    """An untrained model that takes as much flash as the recipe's would."""
    rng, classes, features = np.random.default_rng(0), len(rows.classes), len(rows.features)
    inputs = recipe.directions or features
    top = min(2 ** (recipe.bits - 1) - 1, MAX_SUM // 2 // _reach(rows, inputs))
    weights = np.full((recipe.planes, inputs), top)
    reach = 2**7 if recipe.bits == 4 else 2**15
    biases = rng.integers(1 - reach, reach, recipe.planes) * 256
    owners = np.sort(np.r_[np.arange(classes), rng.integers(classes, size=recipe.planes - classes)])
    mixtures = np.full((inputs, features), _PROJECTION_TOP) if recipe.directions else None
    return assemble(rows, weights, biases, owners, mixtures, 8)
