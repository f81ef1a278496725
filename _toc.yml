format: jb-book
root: book/introduction
parts:
  - caption: Reference
    chapters:
      - file: book/bibliography
