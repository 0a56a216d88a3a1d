"""What a class's constructor takes, and what it was given."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any, Self

_MOST_ITEMS = 100


def parameters_of(make: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The named parameters of a function or a class, with those that the class passes on to its bases."""
    constructors = [make]
    if isinstance(make, type):
        constructors = [vars(base)["__init__"] for base in make.__mro__[:-1] if "__init__" in vars(base)]
    named: dict[str, inspect.Parameter] = {}
    for constructor in constructors:
        own = list(inspect.signature(constructor).parameters.values())[isinstance(make, type) :]
        for each in own:
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                named.setdefault(each.name, each)
        if not any(each.kind is each.VAR_KEYWORD for each in own):
            break
    return named


def plain_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """The entries that YAML and a safely loaded checkpoint can hold. Objects and long lists are left out."""
    plain = {}
    for name, value in values.items():
        try:
            plain[name] = _plain(value)
        except TypeError:
            continue
    return plain


def _plain(value: Any) -> Any:
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, float):  # NumPy's too, which a safe load refuses
        return float(value)
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, list | tuple | dict) and len(value) > _MOST_ITEMS:
        raise TypeError("data, not a setting")
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    raise TypeError(type(value))


def arguments_of(built: object) -> dict[str, Any]:
    """The plain arguments of its constructor: each as it was given, or else its default."""
    defaults = {name: each.default for name, each in parameters_of(type(built)).items()}
    given = getattr(built, "constructor_arguments", {})
    return plain_values(defaults) | given


def settings_of(built: object) -> dict[str, Any]:
    """The plain settings in effect: each argument as the object holds it, or else as in `arguments_of`."""
    held = {name: getattr(built, name) for name in parameters_of(type(built)) if hasattr(built, name)}
    return arguments_of(built) | plain_values(held)


class RecordsArguments:
    """Keeps the plain values that an object was built with, in `constructor_arguments`."""

    constructor_arguments: dict[str, Any]
    given_names: set[str]  # also of the objects

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        made = super().__new__(cls)
        positional = [name for name, each in parameters_of(cls).items() if each.kind is not each.KEYWORD_ONLY]
        given = dict(zip(positional, args, strict=False)) | kwargs
        vars(made).update(constructor_arguments=plain_values(given), given_names=set(given))
        return made
