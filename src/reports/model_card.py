"""The README.md of an exported model. It holds no user text and no path."""

from pathlib import Path
from typing import Any

from .run_report import figure_table


def model_card(result: dict[str, Any], config: dict[str, Any]) -> str:
    header, *rows = figure_table(result)
    table = [
        f"| {' | '.join(f'{cell:.4f}' if isinstance(cell, float) else cell.replace('|', '/') for cell in row)} |"
        for row in [header, ["---"] * len(header), *rows]
    ]
    base = str((config.get("encoder") or {}).get("name") or "")
    settings = [
        f"`{group}.{name}={value}`"
        for group in ("task", "encoder", "data")
        for name, value in (config.get(group) or {}).items()
        if isinstance(value, int | float)
    ]
    parts = [
        f"# A nearkin {result['task']} model",
        f"Trained{f' from `{Path(base).name}`' if base else ''} for {result['steps']} steps. {result['verdict']}",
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
