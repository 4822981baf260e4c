"""Scores of predictions on the test data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.errors import InputError, listed, unknown
from pytest_heurbench.network.archive import Floats
from pytest_heurbench.network.costs import LeastSquares, LinearModelCost, Logistic, require_binary
from pytest_heurbench.network.layout import as_numbers

__tracebackhide__ = True

AVERAGES = ("binary", "macro", "micro")
SCORES = ("mse", "accuracy", "precision", "recall")


class HeldOut:
    """The test data, which all agents share."""

    def __init__(self, test_data: Any, costs: Sequence[Any], average: str | None) -> None:
        if not isinstance(test_data, tuple | list) or len(test_data) != 2:
            raise InputError("Pass test_data as a pair: (features, targets).")
        self.features = test_data[0]  # only the costs read them, so they may be of any kind
        targets = as_numbers(test_data[1], "the test targets")
        self.targets = targets.astype(float).ravel()
        if not targets.size or targets.shape[1:] not in ((), (1,)):
            raise InputError(
                f"The test targets have the shape {targets.shape}. Give one number a sample."
            )
        if not np.isfinite(self.targets).all():
            raise InputError("The test targets hold NaN or infinity. Drop those samples.")
        if isinstance(costs[0], LinearModelCost):
            self._fit_to(costs[0])
        self._classes = np.unique(self.targets)
        two_whole_values = len(self._classes) <= 2 and not (self._classes % 1).any()
        integers = targets.dtype.kind != "f" or two_whole_values
        self.has_labels = integers and type(costs[0]) is not LeastSquares
        self._average = self._choose(average)

    def scores(self, predicted: NDArray[Any], *, labels: bool) -> Floats:
        """Score predictions whose last axis is the samples. The first axis out is ``SCORES``."""
        errors = predicted - self.targets
        scores = np.full((len(SCORES), *errors.shape[:-1]), np.nan)
        scores[0] = np.einsum("...k,...k->...", errors, errors) / len(self.targets)
        if labels:
            right = errors == 0
            scores[1:] = right.mean(axis=-1)  # which micro-averaged precision and recall equal
            if self._average != "micro":
                scores[2:] = self._precision_and_recall(predicted, right)
            scores[1:, ~np.isfinite(scores[0])] = np.nan
        return scores

    def _precision_and_recall(self, predicted: NDArray[Any], right: NDArray[np.bool_]) -> Floats:
        labels: Any = [1]
        if self._average == "macro":  # a class that is only ever predicted counts too
            labels = np.union1d(self._classes, predicted[~right])
        sums = np.zeros((2, *predicted.shape[:-1]))
        classes = np.zeros(predicted.shape[:-1])
        for label in labels:
            members = self.targets == label
            hits = right[..., members].sum(axis=-1)
            claimed = (predicted == label).sum(axis=-1)
            sums[0] += hits / np.maximum(claimed, 1)
            sums[1] += hits / max(members.sum(), 1)
            classes += (claimed > 0) | members.any()
        return sums / np.maximum(classes, 1)

    def _fit_to(self, cost: LinearModelCost) -> None:
        self.features = as_numbers(self.features, "the test features").astype(float, copy=False)
        wanted = (len(self.targets), cost.dimension)
        if self.features.shape != wanted:
            raise InputError(
                f"Expected test features of the shape {wanted}, a row for each target, and got "
                f"{self.features.shape}."
            )
        if not np.isfinite(self.features).all():
            raise InputError("The test features hold NaN or infinity. Drop or fill those rows.")
        if type(cost) is Logistic:
            require_binary(self.targets, "test targets")

    def _choose(self, average: str | None) -> str:
        binary = len(np.union1d(self._classes, [1])) <= 2
        if average is None:
            return "binary" if binary else "macro"
        if average not in AVERAGES:
            raise InputError(unknown("average", average, AVERAGES))
        if average == "binary" and self.has_labels and not binary:
            raise InputError(
                "average='binary' needs two classes, with 1 as the positive one, and the test "
                f"targets are {listed(self._classes.astype(int))}. Use 'macro' or 'micro'."
            )
        return average
