"""Turns a model, such as a list of layers, into one flat vector and back."""

from __future__ import annotations

import contextlib
import copy
import functools
import math
import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.errors import InputError
from pytest_heurbench.network import tensors
from pytest_heurbench.network.archive import Floats
from pytest_heurbench.network.tensors import is_module, is_tensor

__tracebackhide__ = True

Shape: TypeAlias = tuple[int, ...]
Form: TypeAlias = "Shape | list[Form] | dict[Any, Form]"  # a model with shapes for its arrays
Layers: TypeAlias = list[Any]  # arrays or tensors


def as_numbers(value: Any, what: str) -> NDArray[Any]:
    """Return an array of real numbers, without a copy where none is needed."""
    if hasattr(value, "toarray"):  # a sparse matrix
        value = value.toarray()
    try:
        array = np.asarray(tensors.convertible(value) if is_tensor(value) else value)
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
        model = as_model(example, what)
        self.form = _form(model)
        self.size = _size(self.form)
        if not self.size:
            raise InputError(f"There are no numbers in {what}.")
        # The ways to hand a flat vector to a user's cost, as a copy: the likeliest first.
        self.arguments: list[Callable[[Floats], Any]] = [np.ndarray.copy]
        if self.form != (self.size,):
            self.arguments.insert(0, lambda vector: self._shaped(vector, lambda layer: layer))
        layers = list(_leaves(self.form, model))
        self.has_tensors = all(map(is_tensor, layers))
        if self.has_tensors:
            kinds = [layer.new_empty(0, requires_grad=layer.requires_grad) for layer in layers]
            as_tensors = functools.partial(self._tensors, kinds)
            self.arguments.insert(0, as_tensors)
            if is_module(example):
                module = copy.deepcopy(example).eval()
                self.arguments.insert(0, lambda vector: tensors.loaded(module, as_tensors(vector)))

    def layers(self, state: Any, what: str) -> Layers:
        """Check a state, and return its arrays in order. A flat vector is always accepted."""
        if type(state) is np.ndarray and state.shape == self.form and state.dtype.kind == "f":
            return [state]
        model = as_model(state, what)
        form = _form(model)
        if form == self.form:
            return list(_leaves(self.form, model))
        if (self.size,) in (form, self.form) and _size(form) == self.size:
            return list(_leaves(form, model))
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

    def _tensors(self, kinds: list[Any], vector: Floats) -> Any:
        """Return tensors with the types and devices of the first snapshot's."""
        remaining = iter(kinds)

        def tensor(layer: Floats) -> Any:
            kind = next(remaining)
            return kind.new_tensor(layer, requires_grad=kind.requires_grad)

        return self._shaped(vector, tensor)

    def _shaped(self, vector: Floats, convert: Callable[[Floats], Any]) -> Any:
        rest = vector.copy()

        def build(form: Form) -> Any:
            nonlocal rest
            if isinstance(form, dict):
                return {key: build(part) for key, part in form.items()}
            if isinstance(form, list):
                return [build(part) for part in form]
            size = math.prod(form)
            layer, rest = rest[:size].reshape(form), rest[size:]
            return convert(layer)

        return build(self.form)


def write(layers: Layers, vector: Floats) -> None:
    """Copy arrays into a vector, one after another."""
    start = 0
    for layer in layers:
        values = layer if type(layer) is np.ndarray else as_numbers(layer, "a layer")
        vector[start : start + values.size] = values.ravel()
        start += values.size


def as_model(state: Any, what: str) -> Any:
    """Return a state as an array or a tensor, or as lists and dicts of them."""
    if is_tensor(state):
        return state
    if is_module(state):
        state = state.state_dict()
    if isinstance(state, Mapping):
        return {key: as_model(part, what) for key, part in tensors.weights(state)}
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


def _size(form: Form) -> int:
    return sum(math.prod(shape) for shape in _leaves(form, form))


def _leaves(form: Form, model: Any) -> Iterator[Any]:
    """Yield a model's arrays in the order of ``form``, whatever the order of its own keys."""
    if isinstance(form, tuple):
        yield model
        return
    for key, part in form.items() if isinstance(form, dict) else enumerate(form):
        yield from _leaves(part, model[key])
