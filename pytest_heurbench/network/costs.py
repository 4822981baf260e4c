"""Ready costs on an agent's data. Given a stack of points, they evaluate all of them at once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.network.archive import Floats
from pytest_heurbench.network.layout import as_numbers

_NEWTON_STEPS = 200
_SHORTEST_STEP = 2.0**-40


class LinearModelCost(ABC):
    """The mean over samples of a loss of the score ``a·x``, plus ``l2 / 2 · ‖x‖²``.

    ``batch`` picks the samples of a mini-batch: indices, a slice or a mask.
    """

    def __init__(self, features: ArrayLike, targets: ArrayLike, l2: float = 0.0) -> None:
        name = type(self).__name__
        self.features = as_numbers(features, f"the features of {name}").astype(float, copy=False)
        self.targets = as_numbers(targets, f"the targets of {name}").astype(float, copy=False)
        self.l2 = float(l2)
        shape = self.features.shape
        if len(shape) != 2 or not self.features.size or self.targets.shape != shape[:1]:
            raise InputError(
                f"{name} needs features of samples × dimension and one target a sample, and got "
                f"the shapes {shape} and {self.targets.shape}."
            )
        if not (np.isfinite(self.features).all() and np.isfinite(self.targets).all()):
            raise InputError(f"The data of {name} holds NaN or infinity. Drop or fill those rows.")
        if not 0 <= self.l2 < np.inf:
            raise InputError(f"{name} needs an l2 of 0 or more, and got {l2}.")
        self.n_samples: int = shape[0]
        self.dimension: int = shape[1]

    def function(self, x: ArrayLike, batch: Any = None) -> Any:
        """Return the cost at ``x``."""
        point = self._point(x)
        features, targets = self._samples(batch)
        value = self._losses(point @ features.T, targets).sum(axis=-1) / len(targets)
        return value + self.l2 / 2 * (point * point).sum(axis=-1) if self.l2 else value

    def gradient(self, x: ArrayLike, batch: Any = None) -> Floats:
        """Return the gradient at ``x``."""
        point = self._point(x)
        features, targets = self._samples(batch)
        slope: Floats = (self._response(point @ features.T) - targets) @ features / len(targets)
        return slope + self.l2 * point if self.l2 else slope

    def hessian(self, x: ArrayLike, batch: Any = None) -> Floats:
        """Return the Hessian at ``x``."""
        features, targets = self._samples(batch)
        weights = self._curvature(features @ self._point(x)) / len(targets)
        return np.asarray((features.T * weights) @ features + self.l2 * np.eye(self.dimension))

    def proximal(self, x: ArrayLike, penalty: float, batch: Any = None) -> Floats:
        """Return the ``y`` that minimises ``f(y) + ‖y − x‖² / (2 · penalty)``."""
        if not 0 < penalty < np.inf:
            raise InputError(f"proximal() needs a positive penalty, and got {penalty}.")
        return self._proximal(self._point(x), penalty, batch)

    @abstractmethod
    def predict(self, x: ArrayLike, features: ArrayLike) -> NDArray[Any]:
        """Return one prediction for each row of ``features``."""

    @staticmethod
    def optimum(costs: Iterable[Any]) -> Floats:
        """Return the point that minimises the plain mean of ready costs, for ``x_optimal``."""
        bare = [getattr(cost, "__wrapped__", cost) for cost in costs]  # keeps it off the counters

        def gradient(x: Floats) -> Floats:
            return np.asarray(sum(cost.gradient(x) for cost in bare))

        def hessian(x: Floats) -> Floats:
            return np.asarray(sum(cost.hessian(x) for cost in bare))

        found = _newton(gradient, hessian, np.zeros(bare[0].dimension))
        if all(cost._falls_forever(found) for cost in bare):
            raise InputError(
                "The classes can be separated, so the logistic cost has no minimum. "
                "Give the costs an l2 term, such as l2=0.01."
            )
        return found

    @abstractmethod
    def _losses(self, scores: Floats, targets: Floats) -> Floats: ...

    @abstractmethod
    def _response(self, scores: Floats) -> Floats:
        """Return the expected target: a loss's derivative is this minus the target."""

    @abstractmethod
    def _curvature(self, scores: Floats) -> Floats: ...

    @abstractmethod
    def _proximal(self, x: Floats, penalty: float, batch: Any) -> Floats: ...

    def _falls_forever(self, direction: Floats) -> bool:
        return False

    def _scores(self, x: ArrayLike, features: ArrayLike) -> Floats:
        return np.asarray(self._point(x) @ np.asarray(features, dtype=float).T)

    def _point(self, x: ArrayLike) -> Floats:
        point = np.asarray(x, dtype=float)
        if point.shape[-1:] != (self.dimension,):
            raise InputError(
                f"{type(self).__name__} has {self.dimension} features, and got a point of shape "
                f"{point.shape}. Pass a flat vector of {self.dimension} numbers."
            )
        return point

    def _samples(self, batch: Any) -> tuple[Floats, Floats]:
        if batch is None:
            return self.features, self.targets
        try:
            features, targets = self.features[batch], self.targets[batch]
        except IndexError as error:
            raise InputError(f"The batch does not fit {self.n_samples} samples: {error}") from None
        if targets.ndim != 1 or not len(targets):
            raise InputError(f"A batch is a flat list of at least one sample's index, not {batch}.")
        return features, targets


class LeastSquares(LinearModelCost):
    """``Σ (a·x − b)² / (2m) + l2 / 2 · ‖x‖²`` over ``m`` samples. It predicts ``a·x``."""

    def predict(self, x: ArrayLike, features: ArrayLike) -> Floats:
        return self._scores(x, features)

    def _losses(self, scores: Floats, targets: Floats) -> Floats:
        return (scores - targets) ** 2 / 2

    def _response(self, scores: Floats) -> Floats:
        return scores

    def _curvature(self, scores: Floats) -> Floats:
        return np.ones_like(scores)

    def _proximal(self, x: Floats, penalty: float, batch: Any) -> Floats:
        features, targets = self._samples(batch)
        system = features.T @ features / len(targets)
        system.flat[:: self.dimension + 1] += self.l2 + 1 / penalty
        return np.asarray(np.linalg.solve(system, targets @ features / len(targets) + x / penalty))


class Logistic(LinearModelCost):
    """``Σ [log(1 + exp(a·x)) − y a·x] / m + l2 / 2 · ‖x‖²``. It predicts 1 where ``a·x ≥ 0``."""

    def __init__(self, features: ArrayLike, targets: ArrayLike, l2: float = 0.0) -> None:
        super().__init__(features, targets, l2)
        require_binary(self.targets, "its labels")

    def predict(self, x: ArrayLike, features: ArrayLike) -> NDArray[np.int64]:
        return (self._scores(x, features) >= 0).astype(np.int64)

    def _losses(self, scores: Floats, targets: Floats) -> Floats:
        return np.asarray(
            np.maximum(scores, 0) - targets * scores + np.log1p(np.exp(-np.abs(scores)))
        )

    def _response(self, scores: Floats) -> Floats:
        return np.asarray(1 / (1 + np.exp(np.minimum(-scores, 700.0))))  # exp overflows from 710

    def _curvature(self, scores: Floats) -> Floats:
        tail = np.exp(-np.abs(scores))
        return np.asarray(tail / (1 + tail) ** 2)

    def _proximal(self, x: Floats, penalty: float, batch: Any) -> Floats:
        pull = np.eye(self.dimension) / penalty
        return _newton(
            lambda y: self.gradient(y, batch) + (y - x) / penalty,
            lambda y: self.hessian(y, batch) + pull,
            x,
        )

    def _falls_forever(self, direction: Floats) -> bool:
        margins = (2 * self.targets - 1) * (self.features @ direction)
        return not self.l2 and bool((margins > 0).all())


def require_binary(labels: NDArray[Any], what: str) -> None:
    """Refuse labels that the logistic cost would misread."""
    if ((labels != 0) & (labels != 1)).any():
        raise InputError(
            f"Logistic needs 0 and 1 as {what}, and got {listed(np.unique(labels).tolist())}. "
            "Convert them, for example with labels > 0."
        )


def _newton(
    gradient: Callable[[Floats], Floats], hessian: Callable[[Floats], Floats], start: Floats
) -> Floats:
    """Minimise a smooth convex function to the precision of floats."""
    point = start.copy()
    slope = gradient(point)
    if not np.isfinite(slope).all():
        return np.full_like(point, np.nan)  # the caller diverged, and its next snapshot says so
    for _ in range(_NEWTON_STEPS):
        curvature = hessian(point)
        # Equilibrated, or features of very different scales would pass for a singular system.
        scale = 1 / np.sqrt(np.where(curvature.diagonal() > 0, curvature.diagonal(), 1))
        system = curvature * np.outer(scale, scale)
        step = -scale * np.linalg.lstsq(system, scale * slope, rcond=None)[0]
        if np.abs(step).max() <= 1e-10 * np.abs(point).max():
            return np.asarray(point + step)
        length, new_slope = _descend(gradient, point, step, slope)
        if not length:
            break
        point, slope = point + length * step, new_slope
    return point


def _descend(
    gradient: Callable[[Floats], Floats], point: Floats, step: Floats, slope: Floats
) -> tuple[float, Floats]:
    """Halve a step until it no longer overshoots. Return its length, or 0, and the gradient."""
    length = 1.0
    while length >= _SHORTEST_STEP:
        new_slope = gradient(point + length * step)
        # A full step near the minimum may pass it by a hair, and is still the best one.
        if new_slope @ step <= -1e-3 * (slope @ step) * (length == 1):
            return length, new_slope
        length /= 2
    return 0.0, slope
