"""FileCheck tests for passes, run in process by pytest."""

from passctl.testing.shell import Outcome, run_command

__all__ = ["Outcome", "run_command"]
