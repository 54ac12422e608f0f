"""What a manifest is made of. The classes are defined below `context`, which renders their code."""

from rpc_server.context.nodes import (
    NODE_TYPES,
    REFABLE,
    Doc,
    Fixture,
    GenericTest,
    Macro,
    Node,
    Ref,
    RPCNode,
    UnitTest,
    Version,
)

__all__ = [
    "NODE_TYPES",
    "REFABLE",
    "Doc",
    "Fixture",
    "GenericTest",
    "Macro",
    "Node",
    "RPCNode",
    "Ref",
    "UnitTest",
    "Version",
]
