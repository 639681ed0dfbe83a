"""Run the command, as ``python -m sksupclust``."""

import sys

from sksupclust.cli import main

if __name__ == "__main__":
    sys.exit(main())
