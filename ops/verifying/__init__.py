"""Checks the truth and the index, and repairs them."""

from ops.verifying.report import VerifyReport
from ops.verifying.run import verify

__all__ = ["VerifyReport", "verify"]
