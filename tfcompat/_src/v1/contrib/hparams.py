"""`tf.contrib.training.HParams`: named, typed hyperparameters."""

from __future__ import annotations

import json
import numbers
import re
from collections.abc import Mapping
from typing import Any

_ASSIGNMENT = re.compile(
    r"\s*(?P<name>[a-zA-Z][\w.]*)(\[\s*(?P<index>\d+)\s*\])?\s*=\s*(\[(?P<many>[^\]]*)\]|(?P<one>[^,\[]*))($|,\s*)"
)


def _parsed(name: str, kind: type, text: str) -> object:
    try:
        if kind is bool:
            return text.lower() == "true" if text in ("true", "True", "false", "False") else bool(int(text))
        return kind(text)
    except ValueError:
        raise ValueError(f"Could not parse hparam '{name}' of type '{kind.__name__}' with value '{text}'") from None


def parse_values(values: str, type_map: Mapping[str, type], ignore_unknown: bool = False) -> dict[str, Any]:
    """Reads `a=1,b=[2,3],c[0]=4`. An assignment by index gives a dictionary from index to value."""
    found: dict[str, Any] = {}
    position = 0
    while position < len(values):
        if (match := _ASSIGNMENT.match(values, position)) is None:
            raise ValueError(f"Malformed hyperparameter value: {values[position:]}")
        position, name, index = match.end(), match["name"], match["index"]
        if name not in type_map:
            if ignore_unknown:
                continue
            raise ValueError(f"Unknown hyperparameter type for {name}")
        if match["many"] is None:
            value = _parsed(name, type_map[name], match["one"])
        elif index is None:
            value = [_parsed(name, type_map[name], item) for item in re.split("[ ,]", match["many"]) if item]
        else:
            raise ValueError(f"Assignment of a list to a list index: {match[0]}")
        target, key = (found, name) if index is None else (found.setdefault(name, {}), int(index))
        if not isinstance(target, dict) or key in target:
            raise ValueError(f"Multiple assignments to variable '{name}' in {values}")
        target[key] = value  # type: ignore[index]
    return found


def _cast(name: str, kind: type, value: object) -> object:
    """`value` as the parameter's type, if nothing is lost."""
    if kind is type(None):
        return value
    if issubclass(kind, (str, bytes)):
        fits = isinstance(value, (str, bytes))
    elif issubclass(kind, bool) or isinstance(value, bool):
        fits = issubclass(kind, bool) and isinstance(value, bool)
    elif issubclass(kind, numbers.Number):
        fits = isinstance(value, numbers.Integral if issubclass(kind, numbers.Integral) else numbers.Number)
    else:
        fits = True
    if not fits:
        raise ValueError(f"Could not cast hparam '{name}' of type '{kind}' from value {value!r}")
    return value if isinstance(value, (kind, str, bytes)) else kind(value)


class HParams:
    """Each keyword becomes an attribute, whose first value fixes its type.

    Later values are cast to that type, and refused if they do not fit it. Unlike TensorFlow's, it cannot be made from
    an `HParamDef`.

    >>> hparams = tf.contrib.training.HParams(rate=0.1, layers=[8])
    >>> hparams.parse("rate=1,layers=[4,2]").values()
    {'rate': 1.0, 'layers': [4, 2]}
    """

    def __init__(self, hparam_def: object = None, model_structure: object = None, **kwargs: object) -> None:
        if hparam_def is not None:
            raise NotImplementedError("HParams cannot be made from an HParamDef message; pass keywords.")
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        """Adds a parameter. A list takes its type from its first item, so it cannot be empty."""
        if getattr(self, name, None) is not None:
            raise ValueError(f"Hyperparameter name is reserved: {name}")
        many = isinstance(value, (list, tuple))
        if many and not value:
            raise ValueError(f"Multi-valued hyperparameters cannot be empty: {name}")
        self._hparam_types[name] = type(value[0] if many else value), many
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        """Changes a parameter. KeyError if there is none, and ValueError if the value does not fit its type."""
        kind, many = self._hparam_types[name]
        if isinstance(value, list) != many:
            which = "Must pass a list for multi" if many else "Must not pass a list for single"
            raise ValueError(f"{which}-valued parameter: {name}")
        setattr(self, name, [_cast(name, kind, item) for item in value] if many else _cast(name, kind, value))

    def del_hparam(self, name: str) -> None:
        """Removes a parameter, if there is one of that name."""
        if name in self._hparam_types:
            delattr(self, name)
            del self._hparam_types[name]

    def parse(self, values: str) -> HParams:
        """Sets parameters from text such as `a=1,b=[2,3]`, and returns this object."""
        return self.override_from_dict(
            parse_values(values, {name: kind for name, (kind, _) in self._hparam_types.items()})
        )

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> HParams:
        """Calls `set_hparam` for each entry, and returns this object."""
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    set_from_map = override_from_dict

    def parse_json(self, values_json: str) -> HParams:
        """Sets parameters from a JSON object, and returns this object."""
        return self.override_from_dict(json.loads(values_json))

    def to_json(
        self, indent: int | str | None = None, separators: tuple[str, str] | None = None, sort_keys: bool = False
    ) -> str:
        """The parameters as a JSON object. The arguments go to `json.dumps`."""
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        """A new dict of all parameters."""
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: object = None) -> Any:
        """The parameter's value, or `default` if there is none of that name."""
        return getattr(self, key) if key in self._hparam_types else default

    def set_model_structure(self, model_structure: object) -> None:
        self._model_structure = model_structure

    def get_model_structure(self) -> object:
        return self._model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in sorted(self.values().items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"
