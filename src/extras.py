"""Heavy libraries are optional. A feature that needs one says how to install it."""

from importlib.util import find_spec

from .errors import InputError

_LIBRARIES = {"lora": ("peft",), "optuna": ("optuna",), "onnx": ("onnx", "onnxruntime", "onnxscript")}


def require_extra(extra: str, feature: str) -> None:
    if missing := [library for library in _LIBRARIES[extra] if find_spec(library) is None]:
        raise InputError(
            f"{feature} needs the extra nearkin[{extra}], which is not installed. Run: pip install {' '.join(missing)}"
        )
