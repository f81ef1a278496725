# An alternative to `make book`, and the lightest install on a machine without a GPU:
#   conda env create -f environment.yml && conda activate blockid && blockid build
name: blockid
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pytorch>=2.11
  - torchvision>=0.26
  - charset-normalizer>=3.3
  - filelock>=4
  - matplotlib-base>=3.9
  - numba>=0.60
  - numpy>=2.0
  - pandas>=2.2
  - platformdirs>=4.2
  - pydantic>=2.8
  - scikit-image>=0.24
  - scikit-learn>=1.5
  - sympy>=1.13
  - tabulate>=0.9
  - tqdm>=4.66
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4
  - jupytext>=1.16
  - papermill>=2.6
  - pip
  - pip:
      - --editable .[book,sweep]
