"""From a recipe to a frozen model: train twice the planes, prune, then round while still training."""

import math
from itertools import islice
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
    varies_gain: bool = False  # whether a window's signal is made stronger and weaker


def train(rows: Rows, recipe: Recipe, steps: int, seed: int) -> Model:
    rng = np.random.default_rng(seed)
    start = recipe.planes if recipe.planes == len(rows.classes) else 2 * recipe.planes
    network = Network(rows, start, recipe.directions, rng)
    rounding_share = 0.4 if recipe.bits == 4 or recipe.directions else 0.2
    rounding_steps = max(1, int(steps * rounding_share / _ROUNDING_ROUNDS))
    float_steps = max(1, (steps - rounding_steps * _ROUNDING_ROUNDS) // _FLOAT_ROUNDS)
    total = rounding_steps * _ROUNDING_ROUNDS + float_steps * _FLOAT_ROUNDS
    batches = rows.noisy_batches(total, recipe.noise, rng, recipe.varies_gain)

    def new_optimisers(share: float, count: int) -> list[Adam]:
        plane_rate = _RATE * math.sqrt(min(1, _BRIEF / steps) / network.planes.shape[1])
        made = [Adam(network.planes, share * plane_rate, count)]
        if network.projection is not None:
            made.append(Adam(network.projection, share * _PROJECTION_RATE / math.sqrt(rows.z.shape[1]), count))
        return made

    def descend(optimisers: list[Adam], rounders: list[Rounding], count: int) -> None:
        for batch in islice(batches, count):
            for optimiser, gradient in zip(optimisers, network.gradients(*batch, recipe.decay), strict=True):
                optimiser.step(gradient)
            for rounder in rounders:
                rounder.hold()

    judged = min(6_000, 1_000 + steps)  # a short training cannot afford to weigh its planes on many rows
    optimisers = new_optimisers(1, float_steps * _FLOAT_ROUNDS)
    for done in range(_FLOAT_ROUNDS):
        descend(optimisers, [], float_steps)
        wanted = round(start * (recipe.planes / start) ** min(1, done / _PRUNING_ROUNDS))
        while (count := len(network.planes)) > wanted:
            dropped = network.least_useful(rows, min(count - wanted, 1 + count // 10), judged, rng)
            kept = np.delete(np.arange(count), dropped)
            network.keep(kept)
            optimisers[0].keep(network.planes, kept)

    network.planes -= network.planes.mean(axis=0)  # only differences count, and these are smaller
    rounders = _rounders(network, rows, recipe.bits)
    optimisers = new_optimisers(0.5 if recipe.bits == 4 else 0.15, rounding_steps * _ROUNDING_ROUNDS)
    for done in range(1, _ROUNDING_ROUNDS + 1):
        for rounder in rounders:
            rounder.fix(0.5 * min(1, done / (_ROUNDING_ROUNDS - 3)) ** 1.5)
        descend(optimisers, rounders, rounding_steps)
    return _frozen(network, rounders, rows, recipe.bits)


def _rounders(network: Network, rows: Rows, bits: int) -> list[Rounding]:
    spread = rows.scaling.spread[rows.features]
    inputs = network.planes.shape[1] - 1
    # Half of an int32 is for the weights, and half for the bias.
    top = min(2 ** (bits - 1) - 1, MAX_WEIGHT - 1, MAX_SUM // 2 // _reach(rows, inputs) - 1)
    if network.projection is None:
        return [Rounding(network.planes[:, :-1], spread, top)]
    return [
        Rounding(network.planes[:, :-1], np.ones(inputs), top),
        Rounding(network.projection, spread, _PROJECTION_TOP),
    ]


def _reach(rows: Rows, inputs: int) -> int:
    """Return a bound on the sum of the planes' inputs. The proof against overflow counts every level of a group."""
    encoding = rows.scaling.encoding
    grouped_levels = len(encoding.features) - len(rows.scaling.spread)
    height = max((feature.bound for feature in encoding.features if feature.level is not None), default=0)
    return inputs * encoding.limit + grouped_levels * height


def _frozen(network: Network, rounders: list[Rounding], rows: Rows, bits: int) -> Model:
    weights = rounders[0].integers()
    step = rounders[0].step
    centre = rows.scaling.centre[rows.features]
    projection = None
    shift = 0
    if network.projection is not None:
        projection = rounders[1].integers()
        reach = np.abs(rows.z[:20_000] @ network.projection.T / rounders[1].step + projection @ centre).max()
        shift = max(0, math.ceil(math.log2(1 + 2 * reach / rows.scaling.encoding.limit)))
        centre = projection @ centre / 2**shift - 0.5
        step *= rounders[1].step * 2**shift
    biases = network.planes[:, -1] / step - weights @ centre
    biases = np.clip(biases - (biases.max() + biases.min()) / 2, -MAX_SUM // 4, MAX_SUM // 4)
    return _assembled(rows, weights, coarse(biases, 8 if bits == 4 else 16), network.owners, projection, shift)


def _assembled(rows: Rows, weights: Array, biases: Array, owners: Array, projection: Array | None, shift: int) -> Model:
    """Make a model from matrices over the features that vary."""
    encoding = rows.scaling.encoding
    first = rows.scaling.widen(rows.with_constant_features(weights if projection is None else projection))
    if projection is None:
        return Model(encoding, Regions.argmax(owners, Planes(first, biases)), rows.classes)
    layer = Layer.projection(first, shift, encoding.limit)
    return Model(encoding, Regions.argmax(owners, Planes(weights, biases)), rows.classes, (layer,))


def stand_in(rows: Rows, recipe: Recipe) -> Model:
    """Return an untrained model that takes as much flash as the recipe's would."""
    rng = np.random.default_rng(0)
    classes = len(rows.classes)
    inputs = recipe.directions or len(rows.features)
    top = min(2 ** (recipe.bits - 1) - 1, MAX_SUM // 2 // _reach(rows, inputs))
    weights = np.full((recipe.planes, inputs), top)
    reach = 2**7 if recipe.bits == 4 else 2**15
    biases = rng.integers(1 - reach, reach, recipe.planes) * 256
    owners = np.sort(np.r_[np.arange(classes), rng.integers(classes, size=recipe.planes - classes)])
    projection = np.full((inputs, len(rows.features)), _PROJECTION_TOP) if recipe.directions else None
    return _assembled(rows, weights, biases, owners, projection, 8)
