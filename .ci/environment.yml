# The toolchain that `./dev` installs when the machine has none that can build the page.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.96.0
  - rust-src=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - trunk=0.21.14
