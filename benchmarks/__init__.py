"""Times the server beside its peers. Run it with `make benchmark`."""
