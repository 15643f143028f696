# Node.js, for machines that have none.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=22
