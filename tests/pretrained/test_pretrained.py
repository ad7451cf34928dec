"""The two pretrained methods, on a tiny network in a folder and on a stand-in for the hub."""

import hashlib
import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from scipy import ndimage

import harness
from harness.evaluation.fold import fit_method
from harness.planning.grid.spec import component_specs
from harness.registry.registry import Registry
from harness.registry.shipping import Shipped
from harness.store.models import load_state, save_state
from harness_plugins.models.pretrained import library, planes, weights
from harness_plugins.models.pretrained.backbone import Backbone
from harness_plugins.models.pretrained_cnn import PretrainedCnn
from harness_plugins.models.pretrained_features import PretrainedFeatures
from support.runs import command, rows, write_images

WORKLOAD = harness.Workload(48, 12, 48, 1, 16, 16, 2)
QUICK = {PretrainedFeatures: {}, PretrainedCnn: {"epochs": 1, "batch": 64}}
EACH = pytest.mark.parametrize("cls", QUICK, ids=lambda cls: cls.name)


def save_network(folder, architecture="test_resnet", seed=0):
    """Random weights, in the form in which timm publishes trained ones."""
    torch.manual_seed(seed)
    network = library.import_timm().create_model(architecture)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), folder / "model.safetensors")
    config = {"architecture": architecture, "pretrained_cfg": network.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def folder(tmp_path):
    return save_network(tmp_path / "tiny")


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """A local server that has the repository lab/tiny, with an empty cache. Lists its downloads."""
    downloads = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            found = self.path.startswith("/lab/tiny/resolve/")
            content = (folder / Path(self.path).name).read_bytes() if found else b""
            self.send_response(200 if found else 404)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            downloads.append(Path(self.path).name)
            self.wfile.write(self.do_HEAD())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    server.downloads, endpoint = downloads, f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    weights._stated_digest.cache_clear()
    yield server
    server.shutdown()
    server.server_close()
    weights._stated_digest.cache_clear()


def between_channels(count, seed):
    """Simulated patches whose classes differ only in whether red and blue have opposite noise."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    pixels = rng.normal(120, 6, (count, 1, 1, 16, 16)).repeat(3, axis=2)
    trace = rng.normal(0, 2, (count, 1, 16, 16)) * labels[:, None, None, None]
    pixels[:, :, 0] += trace
    pixels[:, :, 2] -= trace
    return pixels.round().astype(np.uint8), labels


@EACH
def test_it_finds_a_colour_trace_and_its_saved_model_needs_no_weights(cls, folder, tmp_path):
    method, context = cls(backbone=folder, **QUICK[cls]), harness.Context(seed=1)
    fitted = fit_method(method, harness.Training.of(*between_channels(200, 0)), context)
    pixels, labels = between_channels(40, 1)
    samples = harness.Samples.of(pixels)
    scores = method.score(fitted, samples, context)
    assert (scores.argmax(axis=1) == labels).mean() >= 0.9
    assert len(method.embed_samples(fitted, samples, context)) == 40
    digest = hashlib.sha256((folder / "model.safetensors").read_bytes()).hexdigest()
    assert context.log.notes["weights_sha256"] == digest

    state = save_state(tmp_path, method.dump(fitted))
    shutil.rmtree(folder)
    restored = method.restore(load_state(tmp_path, state, cls), context)
    assert np.allclose(method.score(restored, samples, context), scores, atol=1e-5)


def test_fine_tuning_starts_from_the_weights_and_moves_them(folder):
    method = PretrainedCnn(backbone=folder, epochs=1, batch=64, rate=0.002)
    pixels, labels = between_channels(48, 0)
    fitted = fit_method(method, harness.Training.of(pixels[:, :, 0], labels), harness.Context(5))
    name = "layer1.0.conv1.weight"
    before = load_file(folder / "model.safetensors")[name]
    after = fitted.network.backbone.stages.state_dict()[name]
    assert 0 < (after - before).norm() / before.norm() < 0.1


@pytest.mark.parametrize("architecture", ["test_resnet", "test_convnext", "test_vit"])
def test_a_backbone_gives_timms_own_maps_pooled(tmp_path, architecture):
    folder = save_network(tmp_path, architecture)
    backbone = Backbone(weights.config_of(folder), stages=2).eval()
    backbone.load_pretrained(folder)
    whole = library.import_timm().create_model(f"local-dir:{folder}", pretrained=True).eval()
    inputs = torch.randn(2, 3, 160, 160)
    with torch.no_grad():
        maps = whole.forward_intermediates(inputs, indices=[0, 1], intermediates_only=True)
        pooled = [f for m in maps for f in (m.mean((2, 3)), m.square().mean((2, 3)).sqrt())]
        assert torch.allclose(backbone(inputs), torch.cat(pooled, 1), atol=2e-3)
        assert backbone(inputs[..., :21, :37]).shape == (2, backbone.width)


def test_the_residual_is_scipys():
    plane = np.random.default_rng(0).normal(size=(9, 7))
    kernel = np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]]) / 8
    found = planes.residual(torch.from_numpy(plane)[None, None])[0, 0]
    assert np.allclose(found, ndimage.convolve(plane, kernel, mode="nearest"))


@EACH
def test_the_key_follows_the_weights_on_the_hub(cls, hub, folder):
    before = Shipped.of(cls(backbone="lab/tiny"))
    save_network(folder, seed=1)
    weights._stated_digest.cache_clear()
    assert Shipped.of(cls(backbone="lab/tiny"), before.code).key != before.key
    with pytest.raises(RuntimeError, match="other weights"):
        before.load()


def test_a_plan_downloads_no_weights_and_the_cache_then_serves_without_the_hub(hub):
    method = PretrainedFeatures(backbone="lab/tiny")
    for cls in QUICK:
        assert cls(backbone="lab/tiny").cost(WORKLOAD).seconds > 0
    stated = method.external_digest()
    assert hub.downloads == ["config.json"]
    weights.folder_of("lab/tiny")
    assert hub.downloads == ["config.json", "model.safetensors"]
    hub.shutdown()
    hub.server_close()
    weights._stated_digest.cache_clear()
    assert method.external_digest() == stated
    method.cost(WORKLOAD)


@EACH
def test_weights_that_cannot_be_had_are_a_reason_to_skip(cls, hub, tmp_path):
    for given, reason in [
        ({"backbone": "lab/absent"}, "cannot be had.*404"),
        ({"backbone": "resnet18.absent"}, "such as resnet18"),
        ({"backbone": "resent18"}, "neither a folder nor"),
        ({"backbone": tmp_path}, "not a folder with config.json"),
        ({"backbone": "lab/tiny", "stages": 9}, "Lower `stages`"),
    ]:
        with pytest.raises(harness.Inapplicable, match=reason):
            cls(**given).cost(WORKLOAD)
    hub.shutdown()
    hub.server_close()
    with pytest.raises(harness.Inapplicable, match="cannot be had"):
        cls().cost(WORKLOAD)


@EACH
def test_a_missing_timm_or_a_broken_torchvision_gives_the_remedy(cls, tmp_path, monkeypatch):
    library.import_timm()
    (tmp_path / "torchvision.py").write_text("raise OSError('undefined symbol')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torchvision")
    with pytest.raises(harness.Inapplicable, match=r"undefined symbol.*torchvision that matches"):
        cls().cost(WORKLOAD)
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(harness.Inapplicable, match=r"not installed.*install '\.\[pretrained\]'"):
        cls().cost(WORKLOAD)


def test_a_folder_is_found_from_the_grid_file_and_a_name_stays_a_name(folder):
    spec = {"name": "pretrained-features", "backbone": ["tiny", "timm/resnet50.a1_in1k"]}
    found = component_specs(spec, "method", Registry(), folder.parent)
    assert [each.build().backbone for each in found] == [folder, "timm/resnet50.a1_in1k"]


@pytest.mark.acceptance
@EACH
def test_the_real_weights_go_from_train_to_predict(cls, workdir):
    given = ("--data", write_images("scans"), "--patcher", "tiles:size=32", "--method", cls.name)
    done = command("train", "--out", "model", *given)
    assert done.code == 0, done.err
    found = rows("predict", "model", write_images("new", groups=2, seed=1))
    assert [row["nearest"] for row in found] == ["a", "a", "b", "b"]


@pytest.mark.acceptance
def test_they_reach_their_accuracies_on_real_scans(real_data, workdir):
    least = {"pretrained-features": 0.85, "pretrained-cnn": 0.90}
    frame = harness.run(data=real_data / "scanners", method=list(least), repeats=1, quiet=True)
    for method, accuracy in zip(frame.method, frame.balanced_accuracy, strict=True):
        assert accuracy >= least[method]
