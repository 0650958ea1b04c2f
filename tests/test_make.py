"""The Makefile and the notebooks, as users run them, in a build folder of their own."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest
from helpers import ROOT, assert_same, check_report, make
from jupyter_server.serverapp import ServerApp

import rso
from support.execute import given_parameters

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
    pages = check_report(made / "report")
    assert {f"notebooks/{path.stem}.html" for path in NOTEBOOKS} <= pages.keys()
    verdicts = [badge.text for badge in pages["claims.html"].select(".verdict")]
    assert verdicts.count("not tested at this budget") >= 30
    # Only an exact counter-example stands at this size.
    assert set(verdicts) <= {"not tested at this budget", "counter-example", "misprint", "not matched"}
    summary = pages["index.html"].article.text
    assert "other parameters than the full one" in summary
    assert "too small to compare RSOs" in summary
    assert len(pages["index.html"].select("#beyond-the-papers li")) == 3
    assert pages["notebooks/your_own_operator.html"].select('img[src$=".gif"]')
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


def test_four_jobs_share_a_checkout_with_spaces_and_accents(tmp_path):
    root = tmp_path / "mes essais, été"
    for name in ("rso", "notebooks", "data/published"):
        shutil.copytree(ROOT / name, root / name)
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy2(ROOT / name, root)
    (root / ".venv").symlink_to(sys.prefix)
    targets = ["lu-figure1b", "lu-figure4", "lu-table2", "cart_pole"]
    make("build", "-j4", "-o", ".venv/installed", *targets, f"PARAMS={TINY} -p methods bellman", root=root)
    made = {path.stem for kind in ("figures", "tables", "notebooks") for path in root.glob(f"build/custom/{kind}/*")}
    assert made >= set(targets)
    for problem in ("mountain_car", "cart_pole"):
        alone = rso.run(problem, "bellman", trials=2, episodes=30, test_episodes=2)
        assert_same(rso.load(root / "build/trials" / problem), alone)


@pytest.mark.parametrize(
    "typed",
    [
        {"episodes": "1e2", "methods": "bellman,consistent", "cache": "None", "bootstrap_terminal": "false"},
        {"episodes": "1_00", "methods": "[Bellman, consistent]", "cache": "null", "bootstrap_terminal": "False"},
    ],
)
def test_typed_parameters_mean_the_same_through_make_papermill_and_yaml(typed, tmp_path, monkeypatch):
    (file := tmp_path / "typed.yaml").write_text("".join(f"{name}: {value}\n" for name, value in typed.items()))
    flags, arrived = [word for pair in typed.items() for word in ("-p", *pair)], []
    for arguments in (flags, ["-f", str(file)]):
        monkeypatch.setenv("PARAMS", shlex.join(arguments))
        arrived.append(given_parameters())
        command = ["-m", "papermill", "--prepare-only", ROOT / "notebooks/cart_pole.ipynb", tmp_path / "out.ipynb"]
        subprocess.run([sys.executable, *command, *arguments], check=True, capture_output=True)
        cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
        (injected,) = (cell for cell in cells if "injected-parameters" in cell.metadata.tags)
        exec(injected.source, {}, values := {})
        arrived.append(values)
    clean = rso.run(
        "cart_pole", ["bellman", "consistent"], trials=2, episodes=100, bootstrap_terminal=False, cache=None
    )
    for parameters in arrived:
        runs = rso.run("cart_pole", trials=2, **parameters)
        assert_same(runs, clean)
        assert runs.trials[0].path is None  # nothing was stored


def test_settings_add_up_and_may_name_a_size(tmp_path):
    given = "-y 'settings: {episodes: 5}' -y 'settings: {epsilon: 0.3}' -p trials 2 -p methods bellman"
    make(tmp_path, "lu-figure4", f"PARAMS={given}")
    assert rso.load(tmp_path / "trials").budget == "2 trials × 5 episodes; REDUCED BUDGET; changed epsilon"


def test_a_task_outside_the_paper_is_trained_and_summarised(tmp_path):
    sizes = "-p steps 20 -p trials 1 -p n_jobs 1 -y 'settings: {max_steps: 5}'"
    make(tmp_path, "mujoco-train", f"PARAMS=-p tasks Swimmer -p own_runs {tmp_path}/runs {sizes}")
    assert rso.load(tmp_path / "runs").size.extent == "1 trial × 20 steps"
    assert set(pd.read_csv(tmp_path / "custom/tables/shani-table2.csv").task) == {"Swimmer"}


def test_a_finished_notebook_is_up_to_date_unless_parameters_are_given(tmp_path):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/cart_pole.ipynb").touch()
    assert "support.execute" not in make(tmp_path, "-n", "cart_pole")
    (stale := tmp_path / "notebooks/randomness.ipynb").touch()
    os.utime(stale, (0, 0))
    assert "support.execute" not in make(tmp_path, "-n", "report")
    assert "support.execute" in make(tmp_path, "-n", "cart_pole", "PARAMS=-p seed 1")


def test_the_report_is_built_again_only_if_something_in_it_has_changed(tmp_path):
    def is_built(*arguments):
        return "support.report" in make(tmp_path, "-n", "report", *arguments)

    assert is_built()
    for file in ("notebooks/cart_pole.ipynb", "report/claims.html", "report/index.html"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text("made")
    assert not is_built()
    for file in ("docs/deep.md", "notebooks/acrobot.ipynb", "README.md", "notebooks/support/report/pages/index.md"):
        assert is_built("--what-if", file)
    assert "support.execute" not in make(tmp_path, "-n", "cart_pole", "--what-if", "notebooks/support/report/site.py")
    for path in (tmp_path / "notebooks/cart_pole.ipynb", tmp_path / "notebooks", tmp_path / "report"):
        made = path.stat().st_mtime_ns
        os.utime(path, ns=(made, made + 10**10))
        assert is_built()
        os.utime(path, ns=(made, made))


def test_jupyterlab_opens_the_tutorial_and_can_reach_the_manual_and_the_exports(tmp_path):
    command = shlex.split(make(tmp_path, "-n", "--no-print-directory", "lab").splitlines()[-1])
    server = ServerApp()
    server.parse_command_line(command[command.index("jupyterlab") + 1 :])
    assert Path(server.root_dir) == ROOT
    assert server.file_to_run == str(ROOT / "notebooks/your_own_operator.ipynb")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lu-figure1b", "PARAMS=-p trials 0"], "error: trials must be between 1 and"),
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
