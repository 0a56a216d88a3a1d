"""The bundled config files, less any that would hide a file which a user wrote before they existed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from ..errors import InputError

PACKAGE = "pkg://nearkin.conf"
# What has joined `conf/` since the first release. Hydra looks there first, and in --config-dir only afterwards.
NEWER_GROUPS = ("callbacks", "debug", "hparams_search", "optimizer")
_NEWER_FILES = ("data/gold_links.yaml", "loss/cosent.yaml", "task/link_model.yaml")


@contextmanager
def bundled_configs(config_dir: Path | None) -> Iterator[str]:
    """Hydra's path to them: the package, or a copy without the newer files that `config_dir` has too."""
    bundled = Path(str(files("nearkin.conf")))
    patterns = [*_NEWER_FILES, *(f"{group}/*.yaml" for group in NEWER_GROUPS)]
    newer = [file.relative_to(bundled) for pattern in patterns for file in bundled.glob(pattern)]
    hiding = [name for name in newer if config_dir is not None and (config_dir / name).is_file()]
    if config_dir is not None:
        _refuse_hidden_files(bundled, config_dir, hiding)
    if not hiding:
        yield PACKAGE
        return
    with tempfile.TemporaryDirectory() as folder:
        for file in bundled.rglob("*.yaml"):
            if (name := file.relative_to(bundled)) not in hiding:
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, Path(folder, name))
        yield folder


def _refuse_hidden_files(bundled: Path, config_dir: Path, used: list[Path]) -> None:
    for file in sorted(bundled.rglob("*.yaml")):
        name = file.relative_to(bundled)
        for own in (config_dir / name, config_dir / name.with_suffix(".yml")):
            if name not in used and own.is_file() and own.read_bytes() != file.read_bytes():
                raise InputError(
                    f"{own} would be ignored, since nearkin has a {name.as_posix()} of its own, which Hydra finds "
                    "first. Give your file another name, and choose it by that."
                )
