"""The one kind of bound on a setting: a type annotation, which pydantic checks."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from .errors import InputError

# Strict, so that neither True nor the text "1" passes for a number.
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Whole = Annotated[int, Field(strict=True)]
NonNegative = Annotated[Number, Field(ge=0)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
InnerShare = Annotated[Number, Field(gt=0, lt=1)]
DropoutRate = Annotated[Number, Field(ge=0, le=0.9)]
Natural = Annotated[Whole, Field(ge=0)]
Count = Annotated[Whole, Field(ge=1)]
Width = Annotated[Whole, Field(ge=1, le=16384)]
Seed = Annotated[Whole, Field(ge=0, lt=2**32)]
Flag = Annotated[bool, Field()]

Function = TypeVar("Function", bound=Callable[..., Any])


def between(low: float, high: float, kind: Any = Number) -> Any:
    return Annotated[kind, Field(ge=low, le=high)]


def one_of(choices: Iterable[object]) -> Any:
    return Literal[tuple(choices)]


def require(name: str, value: Any, bound: Any) -> Any:
    """The value as the bound's type.

    >>> require("--mode", "fast", one_of(["vector", "keyword"]))
    Traceback (most recent call last):
    nearkin.errors.InputError: --mode is 'fast'. Choose one of: vector, keyword.
    """
    try:
        return TypeAdapter(bound).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].replace("Input should", "It should")
        if get_origin(bound) is Literal:
            problem = f"Choose one of: {', '.join(map(str, get_args(bound)))}"
        raise InputError(f"{name} is {value!r}. {problem}.") from None


def checked(group: str) -> Callable[[Function], Function]:
    """`require` each argument whose annotation is `Annotated` or a `Literal`. Errors call it `group.name`."""

    def decorate(function: Function) -> Function:
        signature, hints = inspect.signature(function), get_type_hints(function, include_extras=True)

        @wraps(function)
        def checking(*args: Any, **kwargs: Any) -> Any:
            call = signature.bind(*args, **kwargs)
            for name, value in call.arguments.items():
                if _is_bounded(hints.get(name)):
                    call.arguments[name] = require(f"{group}.{name}", value, hints[name])
            return function(*call.args, **call.kwargs)

        return cast(Function, checking)

    return decorate


def _is_bounded(hint: Any) -> bool:
    return get_origin(hint) in (Annotated, Literal) or any(map(_is_bounded, get_args(hint)))
