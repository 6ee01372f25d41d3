"""Checks the truth and the index, and repairs them."""

from ops.verifying.report import Report
from ops.verifying.run import verify

__all__ = ["Report", "verify"]
