"""The bundled drivers. `demodb` is the one to read first."""
