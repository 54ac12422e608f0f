"""Writes what follows from `schemas/`: both clients' types and methods, and the method reference.

Run `python -m scripts.generate` after changing a schema. With `--check` it only lists the files that are stale.
"""

from __future__ import annotations

from pathlib import Path

from scripts.generate import python, reference, typescript
from scripts.generate.model import Api

ROOT = Path(__file__).parents[2]


def generated_files() -> dict[Path, str]:
    api = Api()
    return {
        ROOT / "rpc_server/client/types.py": python.types(api),
        ROOT / "rpc_server/client/methods.py": python.methods(api),
        ROOT / "clients/typescript/src/generated/types.ts": typescript.types(api),
        ROOT / "clients/typescript/src/generated/methods.ts": typescript.methods(api),
        ROOT / "clients/typescript/src/generated/schemas.ts": typescript.schemas(api),
        ROOT / "docs/reference/methods.md": reference.page(api),
    }


def stale_files() -> dict[Path, str]:
    """The files that differ from what the schemas give, with the text that they should have."""
    return {path: text for path, text in generated_files().items() if not path.exists() or path.read_text() != text}
