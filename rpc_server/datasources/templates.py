"""Applies table templates to a table: its connector settings, and the resources to deploy for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from rpc_server.datasources.documents import TableTemplate
from rpc_server.datasources.placeholders import Skipped, fill

SCAN, MODIFY = "Scan", "Modify"


@dataclass
class RenderedTemplates:
    """What the templates gave for one table, and which were skipped."""

    connector: dict[str, str] = field(default_factory=dict)
    #: By the name of the template that gave it.
    resources: dict[str, str] = field(default_factory=dict)
    #: Each has `template`, `part` and `reason`.
    skipped: list[dict[str, str]] = field(default_factory=list)


def render(
    templates: Iterable[TableTemplate], method: str, built_in: Mapping[str, str], settings: Mapping[str, str]
) -> RenderedTemplates:
    """Fill in each template that matches, in order. `settings` are the hints, laid over the vars."""
    rendered, values = RenderedTemplates(), {**settings, **built_in}
    for template in templates:
        if not template.matches(built_in["database"], method):
            continue
        for part, text in (("connector", template.connector), ("yaml", template.yaml)):
            try:
                if text and part == "yaml":
                    rendered.resources[template.name] = fill(text, values)
                elif text:
                    rendered.connector |= dict(_settings(text, values))
            except Skipped as reason:
                rendered.skipped.append({"template": template.name, "part": part, "reason": str(reason)})
    prefix = f"{rendered.connector.get('connector')}.{'source' if method == SCAN else 'sink'}."
    for key, value in settings.items():
        if key.startswith(prefix):
            rendered.connector.setdefault(key.removeprefix(prefix), value)
    return rendered


def _settings(text: str, values: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield a connector's settings. Lines are filled in one by one, so that a line break in a value sets no key."""
    for line in text.splitlines():
        if not line.lstrip().startswith(("#", "!")):
            key, _, value = fill(line.strip(), values).partition("=")
            if key.strip():
                yield key.strip(), value.strip()
