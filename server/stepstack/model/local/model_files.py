"""Finds the embedded model's file, or downloads and converts it once."""

import hashlib
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stepstack.core.cancel import POLL_SECONDS, CancelToken
from stepstack.core.errors import EndpointError, UsageError
from stepstack.core.events import Activity, Notice
from stepstack.core.settings import Settings
from stepstack.model.model_protocol import Emit

_FORMAT = "v1"
_GB = 10**9
_CONVERTED_SHARE = 0.35
"""The most that a converted model weighs, beside its 16-bit weights."""
_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?<!\.gguf)(?::([\w.-]+)|/([\w./-]+\.gguf))?")
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


@dataclass(frozen=True)
class _ModelSource:
    home: Path
    """The model's folder in the cache. It appears only once it is complete."""
    path: Path | None = None
    repository: str = ""
    wanted: str = ""


def ready_file(settings: Settings) -> Path | None:
    """Return the model's GGUF file, if it is there already."""
    source = _source(settings)
    if source.path and source.path.is_file():
        return source.path
    return min(source.home.glob("*.gguf"), default=None)


def download_notice(settings: Settings) -> str | None:
    """Return what to tell the user about the download, if one is needed."""
    source = _source(settings)
    if source.path or ready_file(settings):
        return None
    what = f"{settings.local_model} from Hugging Face"
    if settings.local_model == Settings.local_model:
        what += " (6.2 GB, converted to a file of 1.9 GB)"
    return f"The first use downloads {what} into {source.home.parent}."


def prepare(settings: Settings, cancel: CancelToken, emit: Emit) -> Path:
    """Return the model's GGUF file, after downloading and converting it if need be."""
    from filelock import FileLock, Timeout

    if file := ready_file(settings):
        return file
    source = _source(settings)
    try:
        source.home.parent.mkdir(parents=True, exist_ok=True)
        while not (file := ready_file(settings)):
            with suppress(Timeout), FileLock(f"{source.home}.lock", timeout=POLL_SECONDS):
                if not ready_file(settings):
                    if notice := download_notice(settings):
                        emit(Notice(notice))
                    _build(source, cancel, emit)
                continue
            cancel.check()
            emit(Activity("Waiting for another Stepstack to prepare the model"))
    except OSError as error:
        raise EndpointError(
            f"Could not store the model in {source.home.parent} ({error.strerror or error}). "
            "Free some space, or point STEPSTACK_HOME at another disk."
        ) from None
    return file


def _source(settings: Settings) -> _ModelSource:
    name = settings.local_model
    models = settings.folders.cache / "models" / _FORMAT
    path = Path(name).expanduser()
    if path.is_file() or (path / "config.json").is_file():
        stamps = [(each.name, each.stat().st_mtime_ns) for each in sorted(path.glob("model*"))]
        digest = hashlib.sha256(f"{path.resolve()}{stamps}".encode()).hexdigest()[:12]
        return _ModelSource(models / f"{path.name}-{digest}", path)
    if found := _REPOSITORY.fullmatch(name):
        return _ModelSource(
            models / re.sub("[/:]", "--", name), None, found[1], found[2] or found[3] or ""
        )
    raise UsageError(
        f"There is no model at {name}. Set local_model to a GGUF file, or to a Hugging Face "
        "repository such as owner/name or owner/name:Q4_K_M."
    )


def _build(source: _ModelSource, cancel: CancelToken, emit: Emit) -> None:
    downloads, unfinished = Path(f"{source.home}.download"), Path(f"{source.home}.part")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    try:
        files = [] if source.path else _download(source, downloads, cancel, emit)
        for file in files:
            (downloads / file).replace(unfinished / Path(file).name)
        if not files:
            _convert(source.path or downloads, unfinished / "model.gguf", cancel, emit)
        shutil.rmtree(source.home, ignore_errors=True)
        unfinished.replace(source.home)
        shutil.rmtree(downloads, ignore_errors=True)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _download(source: _ModelSource, folder: Path, cancel: CancelToken, emit: Emit) -> list[str]:
    """Download the model. Return its GGUF files, or none if it must be converted."""
    from stepstack.model.local.conversion import architecture_of
    from stepstack.model.local.hub import HubRepository, choose_gguf

    emit(Activity(f"Looking up {source.repository}"))
    repository = HubRepository(source.repository, cancel)
    listed = repository.files()
    ready_made = choose_gguf(source.repository, listed, source.wanted)
    weights = ready_made or [name for name in listed if re.fullmatch(r"model.*\.safetensors", name)]
    if not weights:
        raise UsageError(
            f"{source.repository} has neither GGUF nor safetensors files. Correct local_model."
        )
    for stale in folder.rglob("*.incomplete"):
        stale.unlink()
    if not ready_made:
        for name in _DESCRIPTIONS:
            if name in listed:
                repository.download(name, folder, lambda _: None)
        architecture_of(folder)  # Refuses an unknown kind of model before the big download.
    sizes = {name: repository.size(name) for name in weights}
    total = sum(sizes.values()) or 1
    missing = sum(size for name, size in sizes.items() if not (folder / name).exists())
    _require_space(folder.parent, missing + (0 if ready_made else total * _CONVERTED_SHARE))
    text, done = f"Downloading {source.repository} ({total / _GB:.1f} GB)", 0

    def progress(received: int) -> None:
        emit(Activity(text, min(1, (done + received) / total)))

    for name, size in sizes.items():
        progress(0)
        repository.download(name, folder, progress)
        done += size
    return ready_made


def _convert(folder: Path, target: Path, cancel: CancelToken, emit: Emit) -> None:
    from stepstack.model.local.conversion import convert

    weights = sum(file.stat().st_size for file in folder.glob("model*.safetensors"))
    _require_space(target.parent, weights * _CONVERTED_SHARE)
    told = -1

    def progress(fraction: float) -> None:
        nonlocal told
        cancel.check()
        if int(fraction * 100) > told:
            told = int(fraction * 100)
            emit(Activity("Converting the model, once", fraction))

    progress(0)
    convert(folder, target, progress)


def _require_space(folder: Path, needed: float) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed * 1.02:
        raise EndpointError(
            f"The model needs {needed / _GB:.1f} GB in {folder}, and only {free / _GB:.1f} GB is "
            "free. Free some space, or point STEPSTACK_HOME at another disk."
        )
