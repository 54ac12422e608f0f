"""Where the web pages are. Installing the package builds them from web/, so a bare checkout has none."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
NOT_BUILT = "The web pages have not been built. Install the package with pip, or run `npm --prefix web run setup`."
