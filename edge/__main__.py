"""Lets `python -m edge` stand for the `inkgate` command."""

from edge.cli.main import main

if __name__ == "__main__":
    main()
