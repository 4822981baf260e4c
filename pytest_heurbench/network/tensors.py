"""PyTorch's tensors and modules, known by their methods: the library is never imported."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


def is_tensor(value: Any) -> bool:
    return hasattr(value, "detach")


def is_module(value: Any) -> bool:
    return hasattr(value, "load_state_dict")


def convertible(tensor: Any) -> Any:
    """Return a tensor as numpy takes it: on the CPU, without gradients, and not in bfloat16."""
    plain = tensor.detach().cpu()
    return plain.float() if "bfloat16" in str(plain.dtype) else plain


def weights(state_dict: Any) -> Iterator[tuple[Any, Any]]:
    """Yield a model's entries, but for batch normalisation's step count, which is no distance."""
    return (item for item in state_dict.items() if not str(item[0]).endswith("num_batches_tracked"))


def loaded(module: Any, state_dict: Any) -> Any:
    """Return the module with these weights, and without gradients from earlier calls."""
    module.load_state_dict(state_dict)
    module.zero_grad()
    return module


@contextmanager
def restored(tensors: Iterable[Any]) -> Iterator[None]:
    """Undo what a block writes into tensors. A cost may load its x into the model in training."""
    saved = [(tensor, tensor.detach().clone()) for tensor in tensors]
    try:
        yield
    finally:
        for tensor, values in saved:
            if not tensor.equal(values):  # an expanded tensor cannot be written to
                tensor.data.copy_(values)
