"""The errors that nearkin reports without a traceback."""

from importlib.util import find_spec

_LIBRARIES = {"lora": ("peft",), "optuna": ("optuna",), "onnx": ("onnx", "onnxruntime", "onnxscript")}


class InputError(ValueError):
    """A file, an argument or a setting is wrong. The message gives the cause and the remedy."""


class RunError(RuntimeError):
    """Training failed for a reason that the message explains."""


def require_extra(extra: str, feature: str) -> None:
    if missing := [library for library in _LIBRARIES[extra] if find_spec(library) is None]:
        raise InputError(
            f"{feature} needs the extra nearkin[{extra}], which is not installed. Run: pip install {' '.join(missing)}"
        )
