"""Run the command line as ``python -m sasweave``."""

from sasweave.cli import main

main()
