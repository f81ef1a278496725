format: jb-book
root: book/introduction
parts:
  - caption: Manual
    chapters:
      - file: book/manual/notebooks
      - file: book/manual/commands
      - file: book/manual/publishing
      - file: book/manual/api
      - file: book/manual/benchmarks
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/glossary
      - file: book/bibliography
      - file: book/credits
