"""Where generated files and published numbers are, in a checkout and in an installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_CHECKOUT = (_PACKAGE.parent / "data" / "published").is_dir()

ROOT = _PACKAGE.parent if _CHECKOUT else Path()
PUBLISHED = ROOT / "data" / "published" if _CHECKOUT else _PACKAGE / "published_data"
RESULTS = ROOT / "data" / "results"
RECORDED = RESULTS / "runs"
#: Relative to ROOT, so that make, a notebook and a script share their trials.
CACHE = "build/trials"
