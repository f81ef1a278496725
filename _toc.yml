format: jb-book
root: book/introduction
parts:
  - caption: Start here
    chapters:
      - file: notebooks/scoreboard
      - file: notebooks/setting
  - caption: Theory
    chapters:
      - file: notebooks/invariance
      - file: notebooks/generative
      - file: notebooks/darmois
      - file: notebooks/maximum_entropy
      - file: notebooks/counterexamples
      - file: notebooks/icm_theory
      - file: book/errata
  - caption: Content and style
    chapters:
      - file: notebooks/numerical
      - file: notebooks/output_size
      - file: notebooks/causal3dident
      - file: notebooks/views
      - file: notebooks/layers
      - file: notebooks/true_latents
      - file: notebooks/barlow_twins
      - file: notebooks/objectives
      - file: notebooks/mpi3d
  - caption: Mechanisms
    chapters:
      - file: notebooks/mechanisms
      - file: notebooks/shifts
      - file: notebooks/degenerate_prior
  - caption: After the theorem
    chapters:
      - file: notebooks/modalities
      - file: notebooks/anisotropy
  - caption: Tools
    chapters:
      - file: notebooks/audit
      - file: notebooks/photographs
  - caption: Manual
    chapters:
      - file: book/manual/notebooks
      - file: book/manual/commands
      - file: book/manual/settings
      - file: book/manual/verify
      - file: book/manual/audit
      - file: book/manual/photographs
      - file: book/manual/data
      - file: book/manual/rendering
      - file: book/manual/mechanisms
      - file: book/manual/sweeps
      - file: book/manual/gpu
      - file: book/manual/records
      - file: book/manual/extending
      - file: book/manual/objective
      - file: book/manual/process
      - file: book/manual/api
      - file: book/manual/architecture
      - file: book/manual/benchmarks
      - file: book/manual/publishing
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/glossary
      - file: book/bibliography
      - file: book/credits
