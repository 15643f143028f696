# Splits the page's program in two.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binaryen=121
