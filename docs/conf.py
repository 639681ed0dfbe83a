"""Sphinx configuration."""

import sksupclust

project = "sksupclust"
author = "The sksupclust developers"
copyright = "2026, the sksupclust developers"
release = sksupclust.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
templates_path = ["_templates"]
html_theme = "pydata_sphinx_theme"
html_title = project

autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "ignore_pattern": r"demo\.py",
    "ignore_repr_types": r"matplotlib|sksupclust\.plot",
    "download_all_examples": False,
    "within_subsection_order": "FileNameSortKey",
}
