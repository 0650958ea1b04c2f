name: rso
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - make
  # The libraries are listed once, in pyproject.toml, and pinned in the lock file.
  - pip:
      - --constraint requirements.lock
      - --editable .[dev,report]
