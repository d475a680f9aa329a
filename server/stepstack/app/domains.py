"""Finds the domain that the settings name."""

from pathlib import Path

from stepstack.app.toml_files import read_toml, validated
from stepstack.core.errors import UsageError
from stepstack.core.settings import Settings
from stepstack.strategies.domain import DOMAIN_FORMAT, PROMPTS, Domain

BUILT_IN = ("code", "book")


def load_domain(root: Path, settings: Settings) -> Domain:
    folder = _folder(root, settings)
    file = folder / "domain.toml"
    return Domain(folder, **validated(read_toml(file) or {}, Domain, str(file), DOMAIN_FORMAT))


def _folder(root: Path, settings: Settings) -> Path:
    name = settings.domain
    if name.lower() in BUILT_IN:
        return PROMPTS / name.lower()
    own = settings.folders.config / "domains"
    for home in (root.resolve(), own.resolve()):
        folder = (home / name).resolve()
        # Templates go to the model, so neither they nor their links may lead elsewhere.
        if folder.is_dir() and all(
            path.resolve().is_relative_to(home) for path in (folder, *folder.iterdir())
        ):
            return folder
    raise UsageError(
        f"There is no domain {name!r}. Use code or book, or the name of a folder of templates "
        f"inside the project or inside {own}."
    )
