"""Macros, and the rules for which macro a name means."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from rpc_server.context.nodes import Macro
from rpc_server.templating.tokens import STRING

# The package that built-in macros are in.
BUILT_IN = "dbt"

# The inside of each tag, passing over comments and raw blocks.
_TAG = re.compile(rf"""\{{(?:#.*?#\}}|%-?\s*raw\b.*?endraw|[{{%]((?:[^'"}}%]++|{STRING}|[}}%](?!\}}))*+))""", re.S)
# The next dispatch's macro and namespace, or called name, passing over strings, filters, attributes and other names.
_CALL = re.compile(
    rf"""(?:[^\w.|'"]++|{STRING}|(?:[|.]\s*|(?:macro|test)\s+)[\w.]++|[\w.]++(?!\s*\()|[|'"])*+"""
    r"""(?:adapter\.dispatch\(\s*(?:macro_name\s*=\s*)?['"](\w+)['"](?:\s*,\s*(?:macro_namespace\s*=\s*)?['"](\w+))?['"]?"""
    r"""|([\w.]*+))""",
    re.S,
)


class MacroIndex:
    """All the macros of a project. A later macro replaces an earlier one of the same package and name."""

    def __init__(self, root: str, macros: Iterable[Macro], base: MacroIndex | None = None) -> None:
        self.root = root
        self._search_paths: dict[str, tuple[Mapping[str, Macro], ...]] = {}
        own: dict[str, dict[str, Macro]] = {}
        for macro in macros:
            own.setdefault(macro.package_name, {})[macro.name] = macro
        inherited = base.packages if base else {BUILT_IN: {}}
        self.packages: Mapping[str, Mapping[str, Macro]] = {
            **inherited,
            **{name: {**inherited.get(name, {}), **added} for name, added in own.items()},
        }

    def __iter__(self) -> Iterator[Macro]:
        for macros in self.packages.values():
            yield from macros.values()

    def __len__(self) -> int:
        return sum(map(len, self.packages.values()))

    def with_macros(self, macros: Sequence[Macro]) -> MacroIndex:
        return MacroIndex(self.root, macros, self) if macros else self

    def search_path(self, package: str) -> tuple[Mapping[str, Macro], ...]:
        """Return where a bare name is looked for, for a node of this package, before the built-in macros."""
        if (path := self._search_paths.get(package)) is None:
            names = dict.fromkeys((package, self.root))
            path = self._search_paths[package] = tuple(self.packages[name] for name in names if name in self.packages)
        return path

    def find(self, name: str, package: str | None = None) -> Macro | None:
        """Return the macro that a node of `package` means by `name` or by `other_package.name`."""
        namespace, _, bare = name.rpartition(".")
        if namespace:
            return self.packages.get(namespace, {}).get(bare)
        for macros in self.search_path(package or self.root):
            if name in macros:
                return macros[name]
        return self.packages[BUILT_IN].get(name)

    def find_anywhere(self, name: str, package: str) -> Macro | None:
        """Return a macro as `find` does, but with other packages, the last first, before the built-in macros."""
        for macros in self.search_path(package if package in self.packages else self.root):
            if name in macros:
                return macros[name]
        return self._last_of_each_name.get(name)

    @cached_property
    def _last_of_each_name(self) -> dict[str, Macro]:
        return {macro.name: macro for macro in self}

    def calls(self, macro: Macro, dispatch: Callable[[str, str], Macro | None]) -> list[str]:
        """Return the unique ids of the macros that one calls, as dbt finds them in its text."""
        found = []
        code = " ; ".join(_TAG.findall(macro.macro_sql))
        for dispatched, namespace, called in dict.fromkeys(_CALL.findall(code)):
            if name := dispatched or (called if called.count(".") < 2 else ""):
                package, _, bare = name.rpartition(".")
                if name != macro.name and package != "adapter" and name not in ("ref", "source", "config"):
                    found.append(
                        self.find(name)
                        if package == BUILT_IN
                        else self.find_anywhere(bare, package or macro.package_name)
                    )
                found.append(dispatch(dispatched, namespace) if dispatched else None)
        return list(dict.fromkeys(each.unique_id for each in found if each))

    def differences(self, other: MacroIndex) -> set[str]:
        """Return the names of the macros and packages that differ between the two. A macro's line is not compared."""
        if other is self:
            return set()
        names = self.packages.keys() ^ other.packages.keys()
        for package in {*self.packages, *other.packages}:
            ours, theirs = self.packages.get(package, {}), other.packages.get(package, {})
            if ours != theirs:
                names.update(name for name in {*ours, *theirs} if _text(ours.get(name)) != _text(theirs.get(name)))
        return names


def _text(macro: Macro | None) -> str | None:
    return macro.macro_sql.strip() if macro else None
