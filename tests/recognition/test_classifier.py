import numpy as np
import pytest
import torch

from recognition.bilstm import BiLSTM
from recognition.classifier import Classifier
from recognition.options import TrainOptions
from recognition.watcher import Watcher

OPTIONS = TrainOptions(units=16, layers=2, epochs=25, steps=9)


def ramps(count, seed):
    """Only the order of steps tells "up" from "NA"."""
    labels = np.array(["up", "NA"] * (count // 2))
    sequences = np.random.default_rng(seed).normal(size=(count, OPTIONS.stored_steps, 3))
    sequences[:, :, 0] += np.outer(np.where(labels == "up", 3, -3), np.linspace(-1, 1, 24))
    return (1000 * sequences + 5000).astype(np.float32), labels


def fitted(options=OPTIONS, watcher=None):
    return Classifier.fit(*ramps(96, seed=0), options, watcher or Watcher())


@pytest.fixture(scope="module")
def classifier():
    return fitted()


def test_it_learns_an_order_in_time_on_cuda_when_there_is_one(classifier):
    sequences, labels = ramps(100, seed=1)
    assert np.mean(classifier.predict(sequences)[0] == labels) > 0.95
    assert classifier.network.mean.is_cuda == torch.cuda.is_available()


def test_a_saved_classifier_gives_the_same_answers(classifier):
    sequences, _ = ramps(10, seed=1)
    loaded = Classifier.from_bytes(classifier.to_bytes())
    assert loaded.predict(sequences) == classifier.predict(sequences)


def test_an_answer_does_not_depend_on_the_rest_of_the_batch(classifier):
    sequences, _ = ramps(10, seed=1)
    alone, together = classifier.predict(sequences[:1]), classifier.predict(sequences)
    assert alone[1][0] == pytest.approx(together[1][0], abs=1e-4)


def test_the_seed_decides_the_weights_and_the_callers_random_state_is_left_alone(classifier):
    state = torch.random.get_rng_state()
    again, other = fitted(), fitted(OPTIONS.model_copy(update={"seed": 1}))
    assert torch.equal(state, torch.random.get_rng_state())
    weights = [each.network.lstm.weight_ih_l0 for each in (classifier, again, other)]
    assert torch.allclose(weights[0], weights[1], atol=1e-4)
    assert not torch.allclose(weights[0], weights[2], atol=1e-4)


def test_the_default_embedding_is_256_wide():
    network = BiLSTM(64, 5, TrainOptions())
    assert network.embed(torch.zeros(2, 7, 64)).shape == (2, 256)


class Keeper(Watcher):
    def __init__(self, start=None):
        self.start, self.states = start, {}

    def resume(self):
        return self.start

    def step(self, done, total, state=None):
        self.states[done] = state()


def test_a_resumed_fit_does_only_the_rest_and_ends_as_an_unbroken_one():
    unbroken = fitted(watcher=(first := Keeper()))
    resumed = fitted(watcher=(second := Keeper(first.states[10])))
    assert list(second.states) == list(range(11, 26))
    torch.testing.assert_close(resumed.network.state_dict(), unbroken.network.state_dict())
