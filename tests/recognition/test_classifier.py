from itertools import pairwise

import numpy as np
import pytest
import torch

from recognition.bilstm import BiLSTM, RecurrentStream
from recognition.classifier import Classifier, Labelled
from recognition.fitting import optimiser_for
from recognition.imbalance import class_weights
from recognition.network import Stage
from recognition.options import TrainOptions
from recognition.watcher import Watcher
from tests.support import Keeper

OPTIONS = TrainOptions(units=16, layers=2, epochs=25, steps=9)


def ramps(count, seed):
    """Only the order of steps tells "up" from "NA"."""
    labels = np.array(["up", "NA"] * (count // 2))
    sequences = np.random.default_rng(seed).normal(size=(count, OPTIONS.stored_steps, 3))
    sequences[:, :, 0] += np.outer(np.where(labels == "up", 3, -3), np.linspace(-1, 1, 24))
    return Labelled({"sequences": (1000 * sequences + 5000).astype(np.float32)}, labels)


def fitted(watcher=None, validation=None, training=None, **changes):
    options = OPTIONS.model_copy(update=changes)
    return Classifier.fit(
        BiLSTM, training or ramps(96, 0), validation, options, watcher or Watcher()
    )


def answers(classifier, part):
    return np.array(classifier.classes)[classifier.chances(part.arrays).argmax(axis=1)]


@pytest.fixture(scope="module")
def classifier():
    return fitted()


def test_it_learns_an_order_in_time_on_cuda_when_there_is_one(classifier):
    new = ramps(100, seed=1)
    assert np.mean(answers(classifier, new) == new.labels) > 0.95
    assert classifier.network.mean.is_cuda == torch.cuda.is_available()


def test_a_saved_classifier_gives_the_same_answers(classifier):
    arrays = ramps(10, seed=1).arrays
    loaded = Classifier.from_bytes(BiLSTM, classifier.to_bytes())
    assert (loaded.chances(arrays) == classifier.chances(arrays)).all()


def test_an_answer_does_not_depend_on_the_rest_of_the_batch(classifier):
    arrays = ramps(10, seed=1).arrays
    alone = classifier.chances({"sequences": arrays["sequences"][:1]})
    assert alone[0] == pytest.approx(classifier.chances(arrays)[0], abs=1e-4)


def test_the_seed_decides_the_weights_and_the_callers_random_state_is_left_alone(classifier):
    state = torch.random.get_rng_state()
    again, other = fitted(), fitted(seed=1)
    assert torch.equal(state, torch.random.get_rng_state())
    weights = [each.network.stream.lstm.weight_ih_l0 for each in (classifier, again, other)]
    assert torch.allclose(weights[0], weights[1], atol=1e-4)
    assert not torch.allclose(weights[0], weights[2], atol=1e-4)


def test_the_default_embedding_is_256_wide():
    assert RecurrentStream(64, TrainOptions())(torch.zeros(2, 7, 64)).shape == (2, 256)


@pytest.mark.parametrize("validation", [None, ramps(20, seed=2)])
def test_a_resumed_fit_does_only_the_rest_and_ends_as_an_unbroken_one(validation):
    unbroken = fitted(first := Keeper(), validation)
    resumed = fitted(second := Keeper(first.states[10]), validation)
    assert list(second.states) == list(range(11, 26))
    torch.testing.assert_close(resumed.network.state_dict(), unbroken.network.state_dict())


def test_it_stops_once_validation_gets_worse_and_keeps_its_best_epoch():
    contrary = ramps(40, seed=2)
    contrary = contrary._replace(labels=contrary.labels[::-1])
    stopped = fitted(watcher := Keeper(), contrary, patience=3)
    assert len(watcher.states) < 10
    assert stopped.chances(contrary.arrays).max() < 0.6


def test_balance_makes_a_rare_class_count():
    noise = np.random.default_rng(0).normal(size=(100, 24, 3)).astype(np.float32)
    training = Labelled({"sequences": noise}, ["rare"] * 10 + ["usual"] * 90)
    rare = [
        fitted(training=training, balance=balance, epochs=12).chances(training.arrays)[:, 0].mean()
        for balance in (0, 1)
    ]
    assert rare[0] < 0.25 < 0.4 < rare[1]
    assert class_weights(np.array([0, 1, 1, 1]), 1) == pytest.approx([2, 2 / 3])


def test_the_papers_rate_is_a_quarter_at_epoch_30():
    optimiser, schedule = optimiser_for(torch.nn.Linear(1, 1), Stage(None, 45, 1e-4, 15), 2)
    rates = []
    for _ in range(62):
        rates.append(optimiser.param_groups[0]["lr"])
        optimiser.step()
        schedule.step()
    assert (rates[59], rates[60]) == pytest.approx((5e-5, 2.5e-5))
    assert all(before >= after for before, after in pairwise(rates))
