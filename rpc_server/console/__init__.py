"""The commands that send one request and print its answer: `rpc-server compile` and `rpc-server query`."""
