"""`python -m passctl`."""

from passctl.cli.main import main

main()
