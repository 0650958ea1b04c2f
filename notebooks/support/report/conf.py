"""Sphinx's settings. The report is opened from the disk, so nothing may need a server or the network."""

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

project = html_title = "rso"
extensions = ["myst_parser"]
myst_enable_extensions = ["attrs_block", "dollarmath", "html_image"]
myst_dmath_double_inline = True
myst_dmath_allow_digits = False
myst_heading_anchors = 4
smartquotes = False

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["report.css"]
html_math_renderer = "mathml"
html_copy_source = html_show_copyright = html_use_index = False
# A result's summary is fetched from its page, which browsers forbid on a disk.
html_show_search_summary = False


def write_mathml(translator: HTML5Translator, formula: nodes.Element) -> None:
    """A browser draws MathML with no script or download."""
    display = "block" if isinstance(formula, nodes.math_block) else "inline"
    translator.body.append(convert(formula.astext(), display=display))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
