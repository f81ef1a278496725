"""One package for each paper. They never import each other, and nothing below them names one."""
