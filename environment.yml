# unburn for a machine that has only NVIDIA's driver. PyPI has no wheel of PyCUDA, and conda-forge has a build.
#   conda env create -f environment.yml && conda activate unburn
name: unburn
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - pycuda>=2025.1.2
  - pip
  - pip: [".[gpu]"]
