"""Looking at a model before it is built: where its parents are read from, and what it would change."""
