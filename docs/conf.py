from importlib.metadata import version as installed_version

project = "samplesize_power"
copyright = "the samplesize_power developers"
version = release = installed_version(project)

extensions = [
    "matplotlib.sphinxext.plot_directive",
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
html_theme = "furo"
html_title = project.replace("_", "_\N{ZERO WIDTH SPACE}")  # where the sidebar may break it

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
plot_formats = [("png", 120)]
plot_html_show_formats = False
plot_html_show_source_link = False
