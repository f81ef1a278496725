"""The figures of this paper's chapters, one module for each topic."""
