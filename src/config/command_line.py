"""The training command line, made fit for Hydra's parser."""

import re
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from ..errors import InputError

_FLAGS_WITH_VALUE = ("--cfg", "-c", "--package", "-p")
_OPEN_MAPPINGS = ("encoder.tags.", "encoder.prompts.", "distil.prompts.", "data.columns.", "data_sets.")
_HYDRAS_KEY = re.compile(r"\b_(target|partial|args|recursive|convert)_\b")
# An item of a list or a sweep, or the value after `key:` in a mapping.
_ITEM = re.compile(r"""(?P<key>\s*\w+\s*:\s+|(?<=[{,])\s*\w+:(?![\\/]))?(?P<value>'[^']*'|"[^"]*"|[^\[\]{},]+)""")


@dataclass
class CommandLine:
    overrides: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)  # Hydra's own
    config_dir: Path | None = None
    multirun: bool = False
    config_name: str = "config"

    @property
    def keys(self) -> set[str]:
        return set(map(key_of, self.overrides))

    def class_selections(self) -> list[str]:
        """The arguments that select classes. A stored config may not, so a resumed run needs them again."""
        flags = ["--config-dir", str(self.config_dir)] if self.config_dir else []
        flags += ["--config-name", self.config_name] if self.config_name != "config" else []
        return [*(each for each in self.overrides if _HYDRAS_KEY.search(each)), *flags]

    def value_of(self, key: str) -> str | None:
        values = [parse(override).value() for override in self.overrides if key_of(override) == key]
        return None if not values or values[-1] is None else str(values[-1])


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def parse(override: str) -> Override:
    return OverridesParser.create().parse_override(override)


def read_command_line(arguments: list[str]) -> CommandLine:
    line = CommandLine(multirun=bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments)))
    line.multirun |= "hparams_search=optuna" in arguments
    waiting = iter(arguments)
    for argument in waiting:
        name, _, value = argument.partition("=")
        if name in ("--config-dir", "-cd"):
            line.config_dir = Path(value or next(waiting, "")).expanduser().absolute()
            if not line.config_dir.is_dir():
                raise InputError(f"--config-dir {line.config_dir}: no such folder. Check the path.")
            _refuse_hidden_files(line.config_dir)
        elif name in ("--config-name", "-cn"):
            line.config_name = value or next(waiting, "")
        elif argument in _FLAGS_WITH_VALUE:
            line.flags += [argument, next(waiting, "")]
        elif name in (*_FLAGS_WITH_VALUE, "--resolve", "--info", "--hydra-help"):
            line.flags.append(argument)
        elif argument not in ("-m", "--multirun"):
            if argument.startswith("-") or ("=" not in argument and not argument.startswith("~")):
                raise InputError(f"{argument!r} is no setting. Write key=value, as in task=jisr_align or task.lr=1e-4.")
            line.overrides.append(_readable(argument, line.multirun))
    return line


def _refuse_hidden_files(config_dir: Path) -> None:
    bundled = Path(str(files("nearkin.conf")))
    for file in sorted(bundled.rglob("*.yaml")):
        name = file.relative_to(bundled)
        for own in (config_dir / name, config_dir / name.with_suffix(".yml")):
            if own.is_file() and own.read_bytes() != file.read_bytes():
                raise InputError(
                    f"{own} would be ignored, since nearkin has a {name.as_posix()} of its own, which Hydra finds "
                    "first. Give your file another name, and choose it by that."
                )


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _readable(override: str, multirun: bool) -> str:
    """Quote what Hydra would reject: Arabic, parentheses, and outside a sweep, commas in a path or a query."""
    key, equals, value = override.partition("=")
    if key.startswith(_OPEN_MAPPINGS):
        key = f"++{key}"
    if not equals or (_parses(f"{key}={value}") and (multirun or not parse(f"{key}={value}").is_sweep_override())):
        return f"{key}{equals}{value}"
    if value[:1] in "[{" or (multirun and key_of(key) != "output_dir"):
        itemised = _ITEM.sub(lambda item: (item["key"] or "") + _quoted_if_needed(item["value"]), value)
        if _parses(f"{key}={itemised}"):
            return f"{key}={itemised}"
    if (
        _parses(f"{key}={value}")
        and key_of(key) not in ("resume", "output_dir", "data.query")
        and not Path(value).exists()
    ):
        raise InputError(f"{override} gives several values. Add -m to sweep over them, or write a list as [a,b].")
    if not _parses(f"{key}={quoted(value)}"):
        raise InputError(f"{override!r} is no setting. Write key=value, as in task.lr=1e-4.")
    return f"{key}={quoted(value)}"


def _quoted_if_needed(value: str) -> str:
    return value if _parses(f"key={value}") else quoted(value.strip())


def _parses(override: str) -> bool:
    try:
        parse(override)
    except HydraException:
        return False
    return True
