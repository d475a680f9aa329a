import shutil
from types import SimpleNamespace

import gguf
import huggingface_hub
import numpy as np
import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled, EndpointError, UsageError
from stepstack.core.settings import Settings
from stepstack.model.local.hub import choose_gguf
from stepstack.model.local.model_files import download_notice, prepare, ready_file
from tests.model.local.tiny import HEADS, WIDTH, write_tiny_model


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Hugging Face's client, serving one folder."""
    folder, downloaded = tmp_path / "hub", []

    def download(_, name, local_dir, tqdm_class):
        downloaded.append(name)
        local_dir.mkdir(exist_ok=True)
        with tqdm_class(total=1, desc=name) as meter:
            meter.update(1)
        shutil.copy(folder / name, local_dir)

    def info(_):
        return SimpleNamespace(
            siblings=[SimpleNamespace(rfilename=f.name) for f in folder.iterdir()]
        )

    monkeypatch.setattr(huggingface_hub, "model_info", info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda _: SimpleNamespace(size=99))
    return SimpleNamespace(folder=folder, downloaded=downloaded)


@pytest.fixture
def settings(folders):
    return Settings(folders, model="local", local_model="someone/tiny")


def prepared(settings):
    return prepare(settings, CancelToken(), lambda _: None)


def test_safetensors_are_converted_once(hub, settings):
    weights, events = write_tiny_model(hub.folder), []
    assert "someone/tiny" in download_notice(settings)
    file = prepare(settings, CancelToken(), events.append)
    assert events[-1].fraction == 1
    assert not list(settings.folders.cache.rglob("*.safetensors"))

    stored = {
        tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type)
        for tensor in gguf.GGUFReader(file).tensors
    }
    assert np.array_equal(stored["output_norm.weight"], weights["model.norm"])
    assert np.allclose(stored["token_embd.weight"], weights["model.embed_tokens"], atol=0.005)
    half, query = WIDTH // HEADS // 2, weights["model.layers.0.self_attn.q_proj"]
    assert np.allclose(stored["blk.0.attn_q.weight"][:4], query[[0, half, 1, half + 1]], atol=0.1)

    hub.downloaded.clear()
    assert (prepared(settings), download_notice(settings), hub.downloaded) == (file, None, [])


def test_an_interrupted_conversion_leaves_no_model(hub, settings):
    write_tiny_model(hub.folder)
    cancel = CancelToken()

    def emit(event):
        if "Converting" in event.text and event.fraction > 0.5:
            cancel.cancel()

    with pytest.raises(Cancelled):
        prepare(settings, cancel, emit)
    assert not list(settings.folders.cache.rglob("*.gguf"))
    assert prepared(settings) == ready_file(settings)


def test_a_gguf_repository_is_not_converted(hub, settings):
    hub.folder.mkdir()
    for name in ("m-Q8_0.gguf", "m-Q4_K_M.gguf"):
        (hub.folder / name).write_text(name)
    assert prepared(settings).read_text() == "m-Q4_K_M.gguf"
    assert hub.downloaded == ["m-Q4_K_M.gguf"]


def test_choosing_a_quantisation():
    shards = ["q6/m-Q6_K-00001-of-00002.gguf", "q6/m-Q6_K-00002-of-00002.gguf"]
    files = ["mmproj-Q4_0.gguf", "m-f16.gguf", *shards, "README.md"]
    assert choose_gguf("a/b", files, "") == shards
    assert choose_gguf("a/b", files, "F16") == ["m-f16.gguf"]
    with pytest.raises(UsageError, match=r"It has: m-f16\.gguf"):
        choose_gguf("a/b", files, "Q2")


def test_a_full_disk_is_found_before_the_download(hub, settings, monkeypatch):
    write_tiny_model(hub.folder)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(EndpointError, match="Free some space"):
        prepared(settings)
    assert "model.safetensors" not in hub.downloaded


def test_an_unknown_architecture_is_found_before_the_download(hub, settings):
    write_tiny_model(hub.folder, "mamba")
    with pytest.raises(UsageError, match="GGUF"):
        prepared(settings)
    assert "model.safetensors" not in hub.downloaded


def test_cut_weights_are_named(hub, settings):
    write_tiny_model(hub.folder)
    file = hub.folder / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(UsageError, match="incomplete or damaged"):
        prepared(settings)


@pytest.mark.parametrize("name", ["missing.gguf", "models/missing.gguf", "/no/such/folder", ""])
def test_a_missing_file_is_not_taken_for_a_repository(folders, name):
    with pytest.raises(UsageError, match="There is no model at"):
        prepared(Settings(folders, local_model=name))
