"""A model's files, in a folder or on the Hub."""

import json
import re
from pathlib import Path
from typing import Any

from . import bundled


def full_name(name: str) -> str:
    """`LaBSE` stands for `sentence-transformers/LaBSE`, unless it is a folder."""
    path = Path(name).expanduser()
    if path.exists():
        return str(path)
    return bundled.versioned(name) if "/" in name or bundled.is_bundled(name) else f"sentence-transformers/{name}"


def is_model_name(source: str) -> bool:
    """False for a path that leads nowhere, which the Hub is not to be asked for."""
    path = Path(source)
    return path.exists() or (re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source) is not None and not path.parent.is_dir())


class ModelFiles:
    """The Hub is asked once for its newest revision. Its other files then come from the cache, if they are there."""

    def __init__(self, source: str) -> None:
        self.source, self.is_local = source, Path(source).exists()
        self._revision: str | None = None

    def path(self, file: str) -> Path | None:
        """None if the model has no such file."""
        if self.is_local:
            return Path(self.source, file) if Path(self.source, file).is_file() else None
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import EntryNotFoundError

        if self._revision and (cached := try_to_load_from_cache(self.source, file, revision=self._revision)):
            return Path(cached) if isinstance(cached, str) else None
        try:
            path = Path(hf_hub_download(self.source, file, revision=self._revision))
        except EntryNotFoundError:
            return None
        self._revision = path.parents[file.count("/")].name
        return path

    def json(self, file: str) -> Any:
        path = self.path(file)
        return None if path is None else json.loads(path.read_bytes())
