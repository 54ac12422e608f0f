"""Serving: `ServerTask`, HTTP, JSON-RPC framing, access checks, and keeping the project current."""
