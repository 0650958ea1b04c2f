"""The Makefile and the notebooks, as users run them, in a build folder of their own."""

import ast
import re

import nbformat
import pandas as pd
import papermill
import pytest
from helpers import ROOT, make

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
TINY = "-p trials 2 -p episodes 3e1 -p test_episodes 2"


def test_quick_runs_every_notebook_and_makes_every_item(tmp_path):
    make(tmp_path, "quick")
    made = tmp_path / "quick"
    assert {path.name for path in (made / "notebooks").glob("*.ipynb")} == {path.name for path in NOTEBOOKS}
    items = re.findall(r"(?:lu|shani)-\w+", make(tmp_path, "help"))
    assert len(items) > 10
    for name in items:
        files = (
            [f"figures/{name}.png", f"figures/{name}.pdf"]
            if "figure" in name
            else [f"tables/{name}.csv", f"tables/{name}.tex"]
        )
        assert all((made / file).stat().st_size for file in files)
    assert pd.read_csv(made / "tables/lu-table1.csv").budget.str.contains("REDUCED BUDGET").all()
    assert not (tmp_path / "figures").exists()
    make(tmp_path, "clean")
    assert [path.name for path in tmp_path.iterdir()] == ["trials"]


def test_a_figure_computes_only_its_trials_and_parameters_take_effect(tmp_path):
    make(tmp_path, "lu-figure1b", f"PARAMS={TINY}")
    assert len(list((tmp_path / "trials").rglob("*.npz"))) == 6 * 2
    assert [path.name for path in (tmp_path / "custom/figures").glob("*.png")] == ["lu-figure1b.png"]

    (tmp_path / "a b.yaml").write_bytes("\ufeffmethods: [Bellman, consistent]\r\nepisodes: 2e1\r\n".encode())
    make(tmp_path, "lu-table2", f"PARAMS=-f '{tmp_path}/a b.yaml' -y 'cache: None' -p trials 3")
    table = pd.read_csv(tmp_path / "custom/tables/lu-table2.csv")
    assert table.method.tolist() == ["bellman", "consistent"]
    assert table.budget[0] == "3 trials × 20 episodes; REDUCED BUDGET"
    assert len(list((tmp_path / "trials").rglob("*.npz"))) == 6 * 2


def test_a_finished_notebook_is_up_to_date_unless_parameters_are_given(tmp_path):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/cart_pole.ipynb").touch()
    assert "rso.make" not in make(tmp_path, "-n", "cart_pole")
    assert "rso.make" in make(tmp_path, "-n", "cart_pole", "PARAMS=-p seed 1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["all", "PARAMS=-p trails 5"], "unknown parameter 'trails'. Did you mean 'trials'?"),
        (["cart_pole", "PARAMS=-p trials 0"], "error: trials must be between 1 and"),
        (["publish", "PARAMS=-p trials 5"], "only a full run is published"),
    ],
)
def test_bad_parameters_stop_make_with_one_message(tmp_path, arguments, message):
    output = make(tmp_path, *arguments, fails=True)
    assert message in output
    assert "Traceback" not in output
    assert not (tmp_path / "trials").exists()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_papermill_sees_every_parameter(path):
    """It skips a line with a second equals sign, even in a comment."""
    (cell,) = (cell for cell in nbformat.read(path, 4).cells if "parameters" in cell.metadata.get("tags", ()))
    assert list(papermill.inspect_notebook(path)) == [line.targets[0].id for line in ast.parse(cell.source).body]
