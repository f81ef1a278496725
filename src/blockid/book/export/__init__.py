"""Chapters as notebooks that read well in JupyterLab, VS Code and nbconvert, with no extension."""
