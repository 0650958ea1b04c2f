"""`python -m support.report FOLDER NOTEBOOK...` builds FOLDER/report."""

import gc
import sys
from pathlib import Path

if __name__ == "__main__":
    gc.set_threshold(100_000)  # at Python's default, collecting garbage takes a good part of the time
    from support.report.site import build

    try:
        print(f"report: open {build(Path(sys.argv[1]), sys.argv[2:])}")
    except ValueError as error:
        sys.exit(f"error: {error}")
    gc.freeze()  # or Python would go through every object again before it exits
