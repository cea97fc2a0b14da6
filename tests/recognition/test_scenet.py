import numpy as np
import torch

from recognition.classifier import Classifier, Labelled
from recognition.network import Task
from recognition.options import TrainOptions
from recognition.scenet import BilinearFusion, SceNet
from recognition.scenet_inputs import COLUMNS, WIDTH
from recognition.watcher import Watcher


def test_the_papers_size_has_its_parameter_counts():
    with torch.device("meta"):
        network = SceNet(Task(WIDTH, 10), TrainOptions(size="paper"))
    counts = [
        sum(each.numel() for each in part.parameters()) for part in (network.layers, network.head)
    ]
    assert counts == [42_527_232, 661_514]


def test_fusion_is_affine_only_without_its_products():
    def is_affine():
        return torch.allclose(fusion(a) + fusion(b), 2 * fusion((a + b) / 2), atol=1e-5)

    fusion, (a, b) = BilinearFusion([2, 3, 4], 8), torch.randn(2, 9)
    assert not is_affine()
    for layer in fusion.pairs:
        torch.nn.init.zeros_(layer.weight)
    assert is_affine()


def test_it_learns_from_objects_alone_when_other_inputs_are_missing():
    labels = np.array(["cup", "book"] * 40)
    sequences = np.full((80, 4, WIDTH), np.nan, np.float32)
    noise = np.random.default_rng(0).normal(size=(80, 4, 71))
    sequences[..., COLUMNS["objects"]] = noise + 2 * (labels == "cup")[:, None, None]
    options = TrainOptions(model="scenet3d", keyframes=4, epochs=30)
    training = Labelled({"sequences": sequences[:60]}, labels[:60])
    saved = Classifier.fit(SceNet, training, None, options, Watcher()).to_bytes()
    chances = Classifier.from_bytes(SceNet, saved).chances({"sequences": sequences[60:]})
    assert list(chances[:, 1] > 0.5) == list(labels[60:] == "cup")
