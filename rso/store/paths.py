"""Where generated files and published numbers are, in a checkout and in an installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_CHECKOUT = (_PACKAGE.parent / "data" / "published").is_dir()

ROOT = _PACKAGE.parent if _CHECKOUT else Path()
PUBLISHED = ROOT / "data" / "published" if _CHECKOUT else _PACKAGE / "published_data"
RESULTS = ROOT / "data" / "results"
RECORDED = RESULTS / "runs"
CACHE = "build/trials"
#: The notebooks' defaults. They lie in the checkout, so that make, a notebook and a script share them.
SHARED = (CACHE, "build/lab", "build/runs")


def located(folder: str | Path) -> Path:
    """A folder as a user gives it. Any other relative path starts at the working folder."""
    return (ROOT / folder if str(folder) in SHARED else Path(str(folder)).expanduser()).absolute()
