"""The README.md of an exported model. It holds no user text and no path."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from ..formats.languages import base_language
from .run_report import figure_table


def hub_header(folder: Path, base: str = "", languages: Collection[str] = (), tags: Collection[str] = ()) -> str:
    """The YAML that the Hugging Face Hub reads. It refuses a `base_model` that is a path, and a language's region."""
    fields: dict[str, Any] = {"tags": ["nearkin", *tags]}
    if (folder / "modules.json").is_file():
        fields |= {"library_name": "sentence-transformers", "pipeline_tag": "sentence-similarity"}
        fields["tags"] += ["sentence-transformers", "feature-extraction"]
    if re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", base) and not Path(base).exists():
        fields["base_model"] = base if "/" in base else f"sentence-transformers/{base}"
    if languages:
        fields["language"] = sorted({base_language(str(code)) for code in languages})
    return f"---\n{yaml.safe_dump(fields, sort_keys=False)}---"


def header_of_run(config: dict[str, Any], folder: Path) -> str:
    shared = (config.get("data") or {}).get("languages") or ()
    of_sets = [own.get("languages") or shared for own in (config.get("data_sets") or {}).values()]
    languages = [code for pair in of_sets or [shared] for code in pair]
    return hub_header(folder, str((config.get("encoder") or {}).get("name") or ""), languages)


def model_card(result: dict[str, Any], config: dict[str, Any], folder: Path) -> str:
    """`folder` holds the model."""
    header, *rows = figure_table(result)
    table = [
        f"| {' | '.join(f'{cell:.4f}' if isinstance(cell, float) else cell.replace('|', '/') for cell in row)} |"
        for row in [header, ["---"] * len(header), *rows]
    ]
    base = str((config.get("encoder") or {}).get("name") or "")
    sections = {group: config.get(group) for group in ("task", "encoder", "data")}
    if ((config.get("encoder") or {}).get("lora") or {}).get("rank"):
        sections["encoder.lora"] = config["encoder"]["lora"]
    settings = [
        f"`{group}.{name}={value}`"
        for group, section in sections.items()
        for name, value in (section or {}).items()
        if isinstance(value, int | float)
    ]
    teacher, sizes = (config.get("distil") or {}).get("teacher"), (config.get("matryoshka") or {}).get("sizes")
    parts = [
        header_of_run(config, folder),
        f"# A nearkin {result['task']} model",
        f"Trained{f' from `{Path(base).name}`' if base else ''} for {result['steps']} steps. {result['verdict']}",
        *([f"It was distilled from `{Path(teacher).name}`."] if teacher else []),
        *([f"Its vectors may be cut to any of {sizes} entries."] if sizes else []),
        *result["warnings"],
        *(["## Use", f"    {result['usage'].replace('{model}', 'THIS_FOLDER')}"] if result["usage"] else []),
        "## Figures",
        "\n".join(table),
        "The dev set selected this checkpoint, so its figures flatter the model. "
        "Nothing is known of how it does on data unlike its own.",
        "## Training",
        "\n".join(f"- {what}: {number:,}" for what, number in result["data"]["counts"].items()),
        f"Settings: `seed={result['seed']}`, {', '.join(settings)}.",
        f"Versions: {', '.join(f'{name} {version}' for name, version in result['versions'].items())}.",
    ]
    return "\n\n".join(parts) + "\n"
