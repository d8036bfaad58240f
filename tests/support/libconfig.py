"""Writes libconfig text from Python values."""

from typing import Any


def dumps(settings: dict[str, Any], indent: str = "") -> str:
    """Dicts become groups, lists of dicts become lists, and other lists become arrays."""
    return "".join(f"{indent}{name} = {_value(v, indent)};\n" for name, v in settings.items())


def _value(value: Any, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, dict):
        return f"{{\n{dumps(value, inner)}{indent}}}"
    if isinstance(value, list | tuple):
        items = [_value(item, inner) for item in value]
        if value and isinstance(value[0], dict):
            return "(\n" + ",\n".join(inner + item for item in items) + f"\n{indent})"
        return f"[ {', '.join(items)} ]"
    escaped = (f"\\x{ord(c):02x}" if c < " " else "\\" + c if c in '"\\' else c for c in str(value))
    return '"' + "".join(escaped) + '"'
