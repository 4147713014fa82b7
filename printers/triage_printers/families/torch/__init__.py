"""PyTorch's tensors, and the small types that go with them."""

from triage_printers.families.torch import ivalue, options, scalars, tensor

__all__ = ["ivalue", "options", "scalars", "tensor"]
