"""Lists and downloads the files of a Hugging Face repository."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from tqdm import tqdm

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import EndpointError, StepstackError, UsageError
from stepstack.model import background

_PREFERRED = ("q4_k_m", "q4_0", "q4_k_s", "q5_k_m", "q6_k", "q8_0")
_SHARD = re.compile(r"-\d{5}-of-\d{5}\.gguf$")


def choose_gguf(repository: str, files: Sequence[str], wanted: str) -> list[str]:
    """Return one model's GGUF files, if there are any. `wanted` is a part of their name."""
    models = [name for name in files if name.endswith(".gguf") and "mmproj" not in name.lower()]
    for mark in [wanted.lower()] if wanted else [*_PREFERRED, ""]:
        if matching := [name for name in models if mark in name.lower()]:
            stem = min((_SHARD.sub("", name) for name in matching), key=len)
            return sorted(name for name in models if _SHARD.sub("", name) == stem)
    if wanted:
        raise UsageError(
            f"{repository} has no GGUF file that matches {wanted}. "
            f"It has: {', '.join(models[:12]) or 'none'}. Correct the local_model setting."
        )
    return []


class HubRepository:
    def __init__(self, name: str, cancel: CancelToken) -> None:
        self._name = name
        self._cancel = cancel

    def files(self) -> list[str]:
        info = self._ask(lambda: huggingface_hub.model_info(self._name))
        return [file.rfilename for file in info.siblings or ()]

    def size(self, file: str) -> int:
        url = huggingface_hub.hf_hub_url(self._name, file)
        return self._ask(lambda: huggingface_hub.get_hf_file_metadata(url)).size or 0

    def download(self, file: str, folder: Path, progress: Callable[[int], None]) -> None:
        """Download a file. `progress` gets the bytes so far, on the calling thread."""
        cancel, received = self._cancel, 0

        class Meter(tqdm):  # type: ignore[misc]
            def __init__(self, *_: Any, **options: Any) -> None:
                super().__init__(disable=True)
                self.count = options.get("initial", 0)

            def update(self, n: float | None = 1) -> None:
                nonlocal received
                cancel.check()
                self.count += int(n or 0)
                received = max(received, self.count)

        self._ask(
            lambda: huggingface_hub.hf_hub_download(
                self._name, file, local_dir=folder, tqdm_class=Meter
            ),
            lambda: progress(received),
        )

    def _ask(
        self, request: Callable[[], background.T], tick: Callable[[], None] | None = None
    ) -> background.T:
        try:
            return background.wait(background.start(request), self._cancel, tick)
        except StepstackError:
            raise
        except (GatedRepoError, RepositoryNotFoundError):
            raise UsageError(
                f"Hugging Face has no open repository {self._name}. Correct the local_model "
                "setting, or set HF_TOKEN if the repository is gated."
            ) from None
        except Exception as error:  # The client passes on errors of several libraries.
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise EndpointError(
                f"Could not download {self._name} ({reason}). Check the network and the disk, "
                "and try again. Finished files are kept."
            ) from None
