"""`check_sql`: the mistakes in one text, each where it was typed."""

from __future__ import annotations

from rpc_server.editor.document import TextDocument
from rpc_server.editor.inference import Inference
from rpc_server.editor.jinja_errors import explain
from rpc_server.editor.problems import Problem
from rpc_server.editor.rendering import request_node
from rpc_server.errors import Cancelled, Error, InvalidParams


def check_text(document: TextDocument, model: str | None, inference: Inference) -> list[Problem]:
    """Return the mistakes in a text that takes a model's place, or that stands alone."""
    try:
        node = request_node(inference.project, document.text, model)
    except (Cancelled, InvalidParams):
        raise
    except Error as error:
        return explain(document, error, inference.project.engine, lambda tag: None)
    if node.language != "sql" or node.resource_type == "seed":
        return []
    return inference.typed(node).analysis.problems
