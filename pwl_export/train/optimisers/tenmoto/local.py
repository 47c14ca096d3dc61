"""Training one plane on the rows of a few prototypes."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pwl_export.model.limits import Array
from pwl_export.train.optimisers.clusters import Prototypes
from pwl_export.train.optimisers.descent import with_ones

_MOST_DIRECTIONS = 40
_MOST_ROWS = 120  # of each prototype
_NARROW, _STRONGEST_RIDGE = 16, 30.0  # features; with more, the ridge grows from 1
_CENTRE_WEIGHT = 0.1  # a prototype weighs this share of its rows


class LocalFit(NamedTuple):
    plane: Array  # over the trainer's directions, with the bias last
    error: float


class LocalTrainer:
    """Regularised logistic fits, with the prototypes as heavy points. Wide data is fitted in its main directions."""

    def __init__(self, z: Array, weights: Array, prototypes: Prototypes) -> None:
        self._basis = _directions(z, prototypes.centres)
        self.centres = with_ones(prototypes.centres @ self._basis)
        self._points = []
        self._weights = []
        for at, centre in enumerate(self.centres):
            members = np.flatnonzero(prototypes.of_row == at)
            # Even steps from the nearest row to the farthest stand for the cluster better than a random few.
            outwards = members[np.argsort(((z[members] - prototypes.centres[at]) ** 2).sum(axis=1), kind="stable")]
            count = min(len(members), _MOST_ROWS)
            rows = outwards[(2 * np.arange(count) + 1) * len(members) // (2 * count)]
            own = weights[rows] * weights[members].sum() / weights[rows].sum()
            self._points.append(np.vstack([centre, with_ones(z[rows] @ self._basis)]))
            self._weights.append(np.r_[_CENTRE_WEIGHT * own.sum(), own])
        # In many dimensions a free plane parts any few clusters, and so would take on links that it cuts badly.
        ridge = np.clip((z.shape[1] / _NARROW) ** 2, 1, _STRONGEST_RIDGE)
        self._ridge = np.r_[np.full(self._basis.shape[1], ridge), 1e-6]

    def bisector(self, negative: int, positive: int) -> Array:
        normal = self.centres[positive] - self.centres[negative]
        normal[-1] = -normal @ (self.centres[positive] + self.centres[negative]) / 2
        return np.asarray(normal * 4 / (normal[:-1] @ normal[:-1]))

    def fit(self, sides: dict[int, int], start: Array) -> LocalFit:
        """Fit a plane that puts each prototype's rows on its side, +1 or -1, by damped Newton steps from `start`."""
        points, weights = self._gather(sides)

        def loss(plane: Array) -> float:
            return float(weights @ np.logaddexp(0, -points @ plane) + self._ridge @ plane**2 / 2)

        plane = start
        current = loss(start)
        for _ in range(8):
            wrong = expit(-points @ plane)
            gradient = self._ridge * plane - (weights * wrong) @ points
            scaled = points * np.sqrt(weights * wrong * (1 - wrong))[:, None]
            step = np.linalg.solve(scaled.T @ scaled + np.diag(self._ridge), gradient)
            while (trial := loss(plane - step)) > current and np.abs(step).max() > 1e-6:
                step /= 2
            plane = plane - step
            gain = current - trial
            current = trial
            if gain < 0.03 * current:
                break
        return LocalFit(plane, self.error(sides, plane))

    def error(self, sides: dict[int, int], plane: Array) -> float:
        """Return the share of the prototypes' rows that lie on the wrong side."""
        wrong = sum(self._weights[at][1:] @ (self._points[at][1:] @ plane * side <= 0) for at, side in sides.items())
        return float(wrong / sum(self._weights[at][1:].sum() for at in sides))

    def separates(self, sides: dict[int, int], plane: Array) -> bool:
        return bool((self.centres[list(sides)] @ plane * list(sides.values()) > 0).all())

    def to_features(self, plane: Array) -> Array:
        """Return the plane over the features, scaled so that its value is a distance."""
        return np.asarray(np.r_[self._basis @ plane[:-1], plane[-1]] / np.linalg.norm(plane[:-1]))

    def _gather(self, sides: dict[int, int]) -> tuple[Array, Array]:
        points = np.concatenate([self._points[at] * side for at, side in sides.items()])
        return points, np.concatenate([self._weights[at] for at in sides])


def _directions(z: Array, centres: Array) -> Array:
    if z.shape[1] <= _MOST_DIRECTIONS:
        return np.eye(z.shape[1])
    # The prototypes' own span comes first; the rows' main directions fill what room is left.
    sample = z[:: 1 + len(z) // 1_000]
    stacked = np.vstack([centres - centres.mean(axis=0), 0.1 * sample * np.sqrt(len(centres) / len(sample))])
    return np.asarray(np.linalg.svd(stacked, full_matrices=False)[2][:_MOST_DIRECTIONS].T)
