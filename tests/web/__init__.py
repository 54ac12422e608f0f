"""The scratch tab and the docs site in headless Chromium. A package, so that its modules share one browser."""
