# Node.js, for machines that have none.
channels:
  - conda-forge
dependencies:
  - nodejs=22
