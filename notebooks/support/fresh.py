"""How one notebook reads another's results. The Makefile's `reads` states the same dependency to make."""

import pandas as pd

from rso.export import Output
from rso.store.paths import RESULTS


def results_of(notebook: str, name: str, out: Output) -> pd.DataFrame:
    """`NOTEBOOK-NAME.csv` from the reader's own output folder or, if that notebook hasn't run there, as committed."""
    file = f"{notebook}-{name}.csv"
    for folder in (out.folder / "results", RESULTS):
        if (folder / file).exists():
            return pd.read_csv(folder / file)
    raise ValueError(f"{file} is missing: run `make {notebook}` first")
