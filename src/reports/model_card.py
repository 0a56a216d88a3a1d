"""The README.md of an exported model. It holds no user text and no path."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..encoders.text import bundled
from ..formats.languages import base_language
from .console import gain_on_test
from .privacy import is_from_environment, is_hub_name, without_folders
from .run_report import FROM_THE_SAMPLE, figure_table


def hub_header(folder: Path, base: str = "", languages: Collection[str] = (), tags: Collection[str] = ()) -> str:
    """The YAML that the Hugging Face Hub reads. It refuses a `base_model` that is a path, and a language's region."""
    fields: dict[str, Any] = {"tags": ["nearkin", *tags]}
    if (folder / "modules.json").is_file():
        fields |= {"library_name": "sentence-transformers", "pipeline_tag": "sentence-similarity"}
        fields["tags"] += ["sentence-transformers", "feature-extraction"]
    if is_hub_name(base) and not bundled.is_bundled(base):
        fields["base_model"] = base if "/" in base else f"sentence-transformers/{base}"
    if languages:
        fields["language"] = sorted({base_language(str(code)) for code in languages})
    return f"---\n{yaml.safe_dump(fields, sort_keys=False)}---"


@dataclass(frozen=True)
class Description:
    """How a model was trained. `base` is the warm start's Hub name or folder, and `settings` are as in `a.b=1`."""

    base: str
    teacher: str | None
    sizes: list[int] | None
    languages: list[str]
    losses: list[str]
    settings: list[str]
    is_from_sample: bool


def model_card(result: dict[str, Any], trained: Description, notes: list[str], folder: Path) -> str:
    """That of a model which has shipped. `folder` holds it."""
    header, *rows = figure_table(result)
    table = [
        f"| {' | '.join(f'{cell:.4f}' if isinstance(cell, float) else cell.replace('|', '/') for cell in row)} |"
        for row in [header, ["---"] * len(header), *rows]
    ]
    parts = [
        *_opening(result["task"], trained, folder),
        f"It is step {result['best_step']} of {result['steps']}. {result['verdict']} {gain_on_test(result)}".strip(),
        *result["warnings"],
        *(["## Use", f"    {result['usage'].replace('{model}', 'THIS_FOLDER')}"] if result["usage"] else []),
        "## Figures",
        "\n".join(table),
        *notes,
        "The dev set selected this checkpoint, so its figures flatter the model. "
        "Nothing is known of how it does on data unlike its own.",
        *_training(trained, result["seed"]),
        "\n".join(f"- {what}: {number:,}" for what, number in result["data"]["counts"].items()),
        f"Versions: {', '.join(f'{name} {version}' for name, version in result['versions'].items())}.",
    ]
    return "\n\n".join(map(without_folders, parts)) + "\n"


def checkpoint_card(task: str, trained: Description, seed: int, about: list[str], folder: Path) -> str:
    """That of a checkpoint which the user has exported."""
    return (
        "\n\n".join([*_opening(task, trained, folder), *map(without_folders, about), *_training(trained, seed)]) + "\n"
    )


def _opening(task: str, trained: Description, folder: Path) -> list[str]:
    base, teacher = (
        None if is_from_environment(name) else name for name in (Path(trained.base).name, trained.teacher or "")
    )
    return [
        hub_header(folder, trained.base, trained.languages),
        f"# A nearkin {task} model",
        *([f"**{FROM_THE_SAMPLE}**"] if trained.is_from_sample else []),
        *([f"It was trained from `{base}`."] if base else []),
        *([f"It was distilled from `{teacher}`."] if teacher else []),
        *([f"Its vectors may be cut to any of {trained.sizes} entries."] if trained.sizes else []),
    ]


def _training(trained: Description, seed: int) -> list[str]:
    settings = [f"seed={seed}", *(each for each in trained.settings if not each.startswith("data.seed="))]
    return [
        "## Training",
        *([f"Loss: {', '.join(f'`{loss}`' for loss in trained.losses)}."] if trained.losses else []),
        f"Settings: {', '.join(f'`{each}`' for each in settings)}.",
    ]
