"""`python -m fer_bench.tracking FOLDER` makes a results folder's empty store, and imports nothing else of ours."""

import sys
from pathlib import Path

from fer_bench.core.imports import lasting_imports
from fer_bench.tracking.destination import Destination

if __name__ == "__main__":
    with lasting_imports():
        Destination.of(Path(sys.argv[1])).client()
