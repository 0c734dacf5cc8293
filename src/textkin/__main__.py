"""`python -m textkin`."""

from textkin.cli.main import main

main()
