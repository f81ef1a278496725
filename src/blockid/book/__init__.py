"""Turns the chapters into a website: Jupytext, then papermill, then a strict Jupyter Book build."""
