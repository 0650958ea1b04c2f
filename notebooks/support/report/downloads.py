"""The report's folder of figures, tables and notebooks, and the HTML that shows them and links to them."""

import shutil
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from support.report.markup import escaped

FORMATS = {".pdf": "PDF", ".png": "PNG", ".gif": "GIF", ".csv": "CSV", ".tex": "LaTeX", ".ipynb": "notebook"}


class Downloads:
    """Files go by names such as "figures/lu-figure1b.pdf". `root` is the way from a page to the top of the report."""

    def __init__(self, report: Path, root: str = "") -> None:
        self.folder, self.root = report / "files", root

    def path(self, name: str) -> Path:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def copy(self, files: dict[str, Path]) -> None:
        for name, file in files.items():
            shutil.copyfile(file, self.path(name))

    def address(self, name: str) -> str:
        return f"{self.root}files/{quote(name)}"

    def links(self, stem: str) -> str:
        """To each format that there is of "figures/lu-figure1b", say."""
        links = [
            f'<a href="{self.address(stem + suffix)}" download>{words}</a>'
            for suffix, words in FORMATS.items()
            if (self.folder / (stem + suffix)).exists()
        ]
        return f"{escaped(PurePosixPath(stem).name)}: {', '.join(links)}"

    def line(self, stem: str) -> str:
        return f'<p class="downloads">{self.links(stem)}</p>'

    def figure(self, name: str, description: str) -> str:
        """A click shows it at full size. Nothing is shown of a figure that this run didn't make."""
        if not (self.folder / name).exists():
            return ""
        image = f'<a href="{self.address(name)}"><img src="{self.address(name)}" alt="{escaped(description)}"></a>'
        return f"<figure>{image}{self.line(name.rpartition('.')[0])}</figure>"
