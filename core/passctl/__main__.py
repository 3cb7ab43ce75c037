"""`python -m passctl`."""

from passctl.cli.main import console

console()
