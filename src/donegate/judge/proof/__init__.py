"""Do the tests hold a change in place? One must fail without it, and one must notice each function being emptied."""

from donegate.judge.proof.in_checkout import CheckoutLab
from donegate.judge.proof.model import LIMIT, Proof
from donegate.judge.proof.prove import prove

__all__ = ["LIMIT", "CheckoutLab", "Proof", "prove"]
