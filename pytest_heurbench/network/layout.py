"""Turns a model, such as a list of layers, into one flat vector and back."""

from __future__ import annotations

import contextlib
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.errors import InputError
from pytest_heurbench.network.archive import Floats

__tracebackhide__ = True

Shape: TypeAlias = tuple[int, ...]
Form: TypeAlias = "Shape | list[Form] | dict[Any, Form]"  # a model with shapes for its arrays
Layers: TypeAlias = list[NDArray[Any]]


def as_numbers(value: Any, what: str) -> NDArray[Any]:
    """Return an array of real numbers, without a copy where none is needed."""
    if hasattr(value, "detach"):  # a torch tensor refuses to convert while it tracks gradients
        value = value.detach().cpu()
        if "bfloat16" in str(value.dtype):  # numpy has no such type
            value = value.float()
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot read {what} as an array of numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"Cannot read {what} as an array of real numbers: it is a {type(value).__name__} "
            f"with entries of type {array.dtype}."
        )
    return array


class Layout:
    """The form that every state of a run has."""

    def __init__(self, example: Any, what: str) -> None:
        self.form = _form(as_model(example, what))
        self.size = sum(math.prod(shape) for shape in _leaves(self.form, self.form))
        self.is_flat = self.form == (self.size,)
        if not self.size:
            raise InputError(f"There are no numbers in {what}.")

    def layers(self, state: Any, what: str) -> Layers:
        """Check a state, and return its arrays in order. A flat vector is always accepted."""
        if type(state) is np.ndarray and state.shape == self.form and state.dtype.kind == "f":
            return [state]
        model = as_model(state, what)
        form = _form(model)
        if form == self.form:
            return list(_leaves(self.form, model))
        layers = list(_leaves(form, model))
        if (self.is_flat or form == (self.size,)) and sum(a.size for a in layers) == self.size:
            return layers
        raise InputError(
            f"Expected the shape {self.form} for {what}, as in the first snapshot, and got {form}. "
            "All states of a run have one shape."
        )

    def matrix(self, states: Any, agents: int) -> NDArray[Any] | None:
        """Return all states as agents × size where numpy can do that in one go, else None."""
        if not isinstance(self.form, tuple):
            return None
        if type(states) is list and {np.ndarray, list}.issuperset(map(type, states)):
            with contextlib.suppress(ValueError):  # `layers` names the state that is ragged
                states = np.array(states)
        if type(states) is not np.ndarray or states.dtype.kind not in "biuf":
            return None
        return states.reshape(agents, -1) if states.shape == (agents, *self.form) else None

    def flat(self, state: Any, what: str) -> Floats:
        """Return a state as a new vector."""
        vector = np.empty(self.size)
        write(self.layers(state, what), vector)
        return vector

    def shaped(self, vector: Floats) -> Any:
        """Return a copy of a vector in the form of the first snapshot's states."""
        rest = vector.copy()

        def build(form: Form) -> Any:
            nonlocal rest
            if isinstance(form, dict):
                return {key: build(part) for key, part in form.items()}
            if isinstance(form, list):
                return [build(part) for part in form]
            size = math.prod(form)
            layer, rest = rest[:size].reshape(form), rest[size:]
            return layer

        return build(self.form)


def write(layers: Layers, vector: Floats) -> None:
    """Copy arrays into a vector, one after another."""
    start = 0
    for layer in layers:
        vector[start : start + layer.size] = layer.ravel()
        start += layer.size


def as_model(state: Any, what: str) -> Any:
    """Return a state as an array, or as lists and dicts of arrays."""
    if isinstance(state, Mapping):
        return {key: as_model(part, what) for key, part in state.items()}
    if isinstance(state, Iterator) or (isinstance(state, np.ndarray) and _is_ragged(state)):
        state = list(state)
    if isinstance(state, list | tuple) and not all(isinstance(n, numbers.Number) for n in state):
        return [as_model(part, what) for part in state]
    return as_numbers(state, what)


def _is_ragged(array: NDArray[Any]) -> bool:
    return array.dtype == object and array.ndim > 0


def _form(model: Any) -> Form:
    if isinstance(model, dict):
        return {key: _form(part) for key, part in model.items()}
    return [_form(part) for part in model] if isinstance(model, list) else tuple(model.shape)


def _leaves(form: Form, model: Any) -> Iterator[Any]:
    """Yield a model's arrays in the order of ``form``, whatever the order of its own keys."""
    if isinstance(form, tuple):
        yield model
        return
    for key, part in form.items() if isinstance(form, dict) else enumerate(form):
        yield from _leaves(part, model[key])
