# `make help` lists the targets.

NOTEBOOKS := mountain_car cart_pole acrobot lunar_lander lu_tables cliff_walking rso_theory exploration_theory \
             atari mujoco
# Studies that take their own target, outside `make all`.
EXTRAS := your_own_operator operator_or_exploration randomness fair_race more_trials
STUDIES := protocols $(EXTRAS)
ITEMS := lu-figure1a lu-figure1b lu-figure2a lu-figure2b lu-figure3 lu-figure4 lu-figure5 lu-table1 lu-table2 \
         shani-figure1 shani-figure2 shani-figure3 shani-figure4 shani-table1 shani-table2

BUILD := build
# No notebook uses the report's code, so an edit to it runs none again.
REPORT_CODE := $(wildcard $(addprefix notebooks/support/report/,*.py pages/* static/*))
SOURCES := $(filter-out $(REPORT_CODE) notebooks/support/release.py, \
                        $(shell find rso notebooks/support data/published -name '*.py' -o -name '*.csv'))
export PARAMS SCHEDULER
export PYTHONPATH := $(CURDIR):$(CURDIR)/notebooks$(if $(PYTHONPATH),:$(PYTHONPATH))

# An active conda environment that holds this package is used as it is; otherwise make builds .venv.
ifneq ($(shell ls "$$CONDA_PREFIX"/conda-meta/history "$$CONDA_PREFIX"/lib/python*/site-packages/rso-*/METADATA >/dev/null 2>&1 && echo yes),)
PYTHON := "$(CONDA_PREFIX)/bin/python"
EXTRA := conda-
else
PYTHON := .venv/bin/python
BASE := .venv/installed
EXTRA := .venv/installed-
endif
ENVIRONMENT := $(BASE) $(if $(SCHEDULER),$(EXTRA)cluster)
DEEP := $(ENVIRONMENT) $(EXTRA)deep
INSTALL = $(PYTHON) -m pip install --quiet --constraint requirements.lock --editable
EXECUTE = $(PYTHON) -m support.execute --cache $(BUILD)/trials

# A run with parameters has a folder of its own and is never up to date, so it can't pass for the full one.
ifeq ($(strip $(PARAMS)),)
OUTPUT := $(BUILD)
else
OUTPUT := $(BUILD)/custom
ALWAYS := always
endif

.PHONY: all extras report quick test check bench lab publish publish-runs record clean help always atari-train mujoco-train $(NOTEBOOKS) $(STUDIES) $(ITEMS)
.DELETE_ON_ERROR:

all: $(NOTEBOOKS) ## every figure and table at the papers' size, and the report, into build/
extras: $(EXTRAS) ## the studies that go beyond the papers
all extras:
	@$(MAKE) --no-print-directory report

report: $(OUTPUT)/report/index.html ## the report alone; a notebook that hasn't run shows its committed outputs
	@echo "report: open $<"

# Spelled with /./, the executed notebooks match no rule, so the report never runs one. A folder's date shows a deletion.
$(OUTPUT)/report/index.html: $(wildcard $(OUTPUT)/./notebooks/*.ipynb $(OUTPUT)/notebooks $(OUTPUT)/report) \
                             $(wildcard notebooks/*.ipynb *.md docs/*.md notebooks/*.md data/published/*.md) \
                             data/results/provenance.json Makefile $(REPORT_CODE) $(SOURCES) $(ENVIRONMENT)
	@$(PYTHON) -m support.report $(OUTPUT) $(NOTEBOOKS) $(STUDIES) >/dev/null

# A small run is mostly compilation, which takes one core, so two go side by side.
quick: $(DEEP) ## every notebook at a small size, into build/quick/
	@$(MAKE) --no-print-directory -j2 $(addprefix quick-,$(STUDIES) $(NOTEBOOKS)) SHARED="$(SHARED)"
	@$(PYTHON) -m support.report $(BUILD)/quick $(NOTEBOOKS) $(STUDIES)

all: SHARED := --shared-with $(NOTEBOOKS)
extras: SHARED := --shared-with $(EXTRAS)
quick: SHARED := --shared-with $(NOTEBOOKS) $(STUDIES)

$(NOTEBOOKS) $(STUDIES): %: $(OUTPUT)/notebooks/%.ipynb

$(OUTPUT)/notebooks/%.ipynb: notebooks/%.ipynb $(SOURCES) $(ENVIRONMENT) $(ALWAYS)
	@$(EXECUTE) $* $(OUTPUT) $(SHARED)

quick-%: $(DEEP) always
	@$(EXECUTE) $* $(BUILD)/quick --quick $(SHARED)

$(ITEMS): $(ENVIRONMENT)
	@$(EXECUTE) $@ $(OUTPUT)

# The summaries read runs, which are the recorded ones until the user trains their own.
$(OUTPUT)/notebooks/atari.ipynb $(OUTPUT)/notebooks/mujoco.ipynb: $(wildcard data/results/runs/*/* build/runs build/runs/*/*)

atari-train: $(DEEP) ## train DDQN on Atari and MinAtar at the recorded budget
mujoco-train: $(DEEP) ## train the runs of DDPG on MuJoCo that are missing at the paper's size
atari-train mujoco-train:
	@$(EXECUTE) $(@:-train=) $(OUTPUT) --train

test: $(DEEP) $(EXTRA)cluster ## the tests, which also execute every notebook at a small size
	$(PYTHON) -m pytest

check: $(DEEP) ## ruff, mypy, and the direction of imports
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy rso notebooks/support
	$(PYTHON) -c 'from importlinter.cli import lint_imports_command as check; check()' --no-cache

bench: $(DEEP) $(BUILD)/peers/installed ## our speed beside the peers'; run it on an idle machine
	$(PYTHON) benchmarks/compare.py $(BUILD)/peers/bin/python $(CASES)

lab: $(ENVIRONMENT) ## open the tutorial in JupyterLab, with the manual in docs/ and your exports in build/lab/
	$(PYTHON) -m jupyterlab --ServerApp.root_dir=. notebooks/your_own_operator.ipynb

PUBLISHED = $(NOTEBOOKS) $(foreach name,$(STUDIES),$(if $(wildcard $(BUILD)/notebooks/$(name).ipynb),$(name)))
ifeq ($(OUTPUT),$(BUILD))
publish: $(PUBLISHED) ## copy a full run, and any study that has run, into notebooks/ and data/results/
	$(PYTHON) -m support.release $(BUILD) $(NOTEBOOKS) $(STUDIES)
publish-runs: atari mujoco ## record the deep runs in build/runs, and publish their summaries; nothing else is rerun
	$(PYTHON) -m support.release $(BUILD) $(NOTEBOOKS) $(STUDIES)
# Runs are recorded first, so that the published summaries describe the recorded ones.
$(BUILD)/notebooks/atari.ipynb $(BUILD)/notebooks/mujoco.ipynb: $(if $(filter publish%,$(MAKECMDGOALS)),record)
record: $(ENVIRONMENT)
	@$(PYTHON) -m support.recorded $(BUILD)/runs
else
publish publish-runs:
	$(error only a full run is published: leave out PARAMS)
endif

# $(call reads,NOTEBOOK,NAME) is what a notebook needs that reads another's results: the fresh file, or else the
# committed one. It waits for the other notebook only if this call of make runs that anyway.
RUNNING := $(MAKECMDGOALS) $(if $(filter all,$(or $(MAKECMDGOALS),all)),$(NOTEBOOKS)) \
           $(if $(filter publish,$(MAKECMDGOALS)),$(PUBLISHED))
reads = $(firstword $(wildcard $(OUTPUT)/results/$1-$2.csv data/results/$1-$2.csv)) \
        $(if $(filter $1,$(RUNNING)),$(OUTPUT)/notebooks/$1.ipynb)
$(OUTPUT)/notebooks/lu_tables.ipynb: $(call reads,protocols,scores)
$(OUTPUT)/notebooks/more_trials.ipynb: $(foreach first,lu_tables operator_or_exploration randomness,$(call reads,$(first),gains))
quick-lu_tables: $(filter quick-protocols,$(RUNNING))
quick-more_trials: $(filter quick-lu_tables quick-operator_or_exploration quick-randomness,$(RUNNING))

clean: ## remove what was built, but keep the stored trials
	rm -rf $(addprefix $(BUILD)/,notebooks figures tables results report sphinx quick custom lab)

help: ## this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' Makefile
	@printf '\nOne notebook:\n  %s\nOne figure or table:\n  %s\n' "$(NOTEBOOKS) $(STUDIES)" "$(ITEMS)" | fold -s -w 100
	@printf '\nOther parameters, into build/custom/:\n  make mountain_car PARAMS="-p trials 5"\n'
	@printf 'On a Dask cluster:\n  make all SCHEDULER=tcp://HOST:8786\n'

.venv/installed: pyproject.toml requirements.lock
	@python3 -c 'import sys; sys.exit("rso needs Python 3.11 or later" if sys.version_info < (3, 11) else 0)'
	test -x $(PYTHON) || python3 -m venv .venv
	$(INSTALL) '.[dev,report]'
	touch $@

.venv/installed-deep .venv/installed-cluster: .venv/installed-%: .venv/installed
	$(INSTALL) '.[$*]'
	touch $@

conda-deep conda-cluster: conda-%: always
	@$(PYTHON) -m pip show --quiet $(if $(filter deep,$*),equinox,distributed) 2>/dev/null || $(INSTALL) '.[$*]'

$(BUILD)/peers/installed: pyproject.toml
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --upgrade pip
	$(@D)/bin/python -m pip install --quiet --group peers
	touch $@

-include $(wildcard $(OUTPUT)/notebooks/*.d)
