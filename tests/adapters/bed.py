"""The helpers of the conformance suite, which the adapters' own tests use too."""

from rpc_server.testing.conformance import adapter_for, run, value

__all__ = ["adapter_for", "run", "value"]
