"""Plots and HTML pages."""

import logging

# With a read-only home, Matplotlib keeps its list of fonts in a temporary folder, and would warn
# of that on every run.
logging.getLogger("matplotlib").addFilter(lambda each: each.funcName != "_get_config_or_cache_dir")
