"""PyTorch's tensors, and the small types that go with them."""

from triage_printers.families.torch import scalars, tensor

__all__ = ["scalars", "tensor"]
