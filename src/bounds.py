"""Bounds on a constructor's arguments, stated in its annotations and checked by pydantic."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from .errors import InputError

# Strict, so that neither True nor the text "1" passes for a number.
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Whole = Annotated[int, Field(strict=True)]
NonNegative = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
DropoutRate = Annotated[Number, Field(ge=0, le=0.9)]
Count = Annotated[Whole, Field(ge=1)]
Width = Annotated[Whole, Field(ge=1, le=16384)]
Flag = Annotated[bool, Field()]

Constructor = TypeVar("Constructor", bound=Callable[..., None])


def checked(group: str) -> Callable[[Constructor], Constructor]:
    """Check each argument whose annotation is `Annotated` or a `Literal`. Errors call it `group.name`.

    >>> class Model:
    ...     @checked("encoder")
    ...     def __init__(self, width: Count = 8) -> None: ...
    >>> Model(width=0)
    Traceback (most recent call last):
    nearkin.errors.InputError: encoder.width is 0. It should be greater than or equal to 1.
    """

    def decorate(constructor: Constructor) -> Constructor:
        signature, hints = inspect.signature(constructor), get_type_hints(constructor, include_extras=True)
        adapters = {name: TypeAdapter(hint) for name, hint in hints.items() if _is_bounded(hint)}

        @wraps(constructor)
        def checking(*args: Any, **kwargs: Any) -> None:
            bound = signature.bind(*args, **kwargs)
            for name in [name for name in adapters if name in bound.arguments]:
                bound.arguments[name] = _validated(f"{group}.{name}", bound.arguments[name], adapters[name])
            constructor(*bound.args, **bound.kwargs)

        return cast(Constructor, checking)

    return decorate


def _is_bounded(hint: Any) -> bool:
    return get_origin(hint) in (Annotated, Literal) or any(map(_is_bounded, get_args(hint)))


def _validated(name: str, value: Any, adapter: TypeAdapter) -> Any:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].replace("Input should", "It should")
        raise InputError(f"{name} is {value!r}. {problem}.") from None
