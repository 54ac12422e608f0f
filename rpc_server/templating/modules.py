"""`modules` in templates."""

from typing import Any


class Modules:
    def __getitem__(self, name: str) -> Any:
        if name not in ("re", "datetime", "pytz", "itertools"):
            raise KeyError(name)
        module = __import__(name)
        return {key: getattr(module, key) for key in getattr(module, "__all__", dir(module)) if key[0] != "_"}
