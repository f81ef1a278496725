# `blockid build` copies this file to a staging folder and completes it there: it adds the files in
# book/bibliography/ and, where the checkout has a GitHub remote, the repository's address.
title: Content, style and mechanisms
author: The blockid developers
copyright: "2026"
only_build_toc_files: true

execute:
  execute_notebooks: "off" # papermill has run them
  stderr_output: error

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath, substitution]

launch_buttons: { colab_url: "", binderhub_url: "" } # blockid.book.extension adds its own

latex:
  use_jupyterbook_latex: false

html:
  favicon: book/_static/icon.svg
  use_edit_page_button: false

sphinx:
  recursive_update: true
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    blockid_parser: blockid.cli:build_parser
    # Jupyter Book's own list less sphinx_thebe, whose script fails on every page, and then ours.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_multitoc_numbering
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - blockid.book.extension
      - blockid.book.listings
      - blockid.book.numbering
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - sphinx_exercise
      - sphinx_proof
    html_context: { default_mode: auto }
    html_domain_indices: false
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_static_path: [book/_static]
    html_use_index: false
    html_theme_options:
      navbar_persistent: []
      show_toc_level: 2
      use_fullscreen_button: false
    language: en
    mathjax3_config:
      tex:
        macros:
          R: '\mathbb{R}'
          E: '\mathbb{E}'
    myst_heading_anchors: 3
    napoleon_use_ivar: true
    nb_merge_streams: true
    nitpick_ignore_regex:
      - ["py:.*", '(matplotlib|numpy|pandas|pathlib|pydantic|sklearn|torch)\..*']
