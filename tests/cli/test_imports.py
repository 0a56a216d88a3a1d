"""A command that uses a model imports no library that it can do without."""

import subprocess
import sys

from nearkin.samples import SAMPLES


def imported_by(*commands):
    script = f"""
import sys
from nearkin.cli import main
for command in {[[*map(str, command)] for command in commands]!r}:
    try:
        main(command)
    except SystemExit as stop:
        assert stop.code == 0, command
print(*sys.modules)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_commands_import_only_what_they_need(bert, tmp_path):
    story = [SAMPLES / "story.ar.txt", SAMPLES / "story.en.txt", "--src-lang", "ar", "--tgt-lang", "en"]
    model, database = ["--model", bert], ["--database", tmp_path / "chats.db"]
    imported = imported_by(
        ["align", *story, *model, "-o", tmp_path / "pairs.tsv"],
        ["mine", *story, *model, "--cache", tmp_path / "cache"],
        ["filter", tmp_path / "pairs.tsv", *model, "--rejected", tmp_path / "rejected.tsv"],
        ["import", SAMPLES / "conversations.jsonl", *model, *database],
        ["search", "parcel", *model, *database],
        ["embed", *model, *database, "-o", tmp_path / "vectors.parquet"],
    )
    assert "torch" in imported and not imported & {"transformers", "sentence_transformers", "lightning", "sklearn"}
    assert "torch" not in imported_by(["search", "parcel", "--mode", "keyword", "--json", *database])
