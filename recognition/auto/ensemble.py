"""Fits the committee and the other streams on the same folds, and fuses their scores."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import softmax

from features.contract import Floats, Integers
from recognition.auto.bodies import as_sequences
from recognition.auto.committee import FOLDS, Committee, usual_epochs
from recognition.auto.ridge import Ridge, fit_ridge
from recognition.auto.stacking import stream_weights
from recognition.auto.streams import READERS, Evidence, Reader
from recognition.checkpoints import pack_tensors, unpack_tensors
from recognition.classifier import Classifier, Labelled
from recognition.imbalance import class_weights, rare_first
from recognition.options import TrainOptions
from recognition.packing import flat, nested
from recognition.splits import codes, k_fold
from recognition.watcher import Watcher

_MOST_FOR_RIDGES = 1500  # samples: a ridge's memory grows with their square
# What brings each kind of score to the scale on which its weight is likely to be 1.
_COMMITTEE_UNITS, _RIDGE_UNIT = (1, 0.2), 3


@dataclass
class Ensemble:
    committee: Classifier
    readers: dict[str, Reader]  # of each table
    ridges: dict[str, Ridge]  # of each stream
    weights: dict[str, float]  # of `skeleton`, `sides` and each stream

    @classmethod
    def fit(
        cls,
        evidence_of: Callable[[Integers], Evidence],
        tables: Collection[str],
        labels: Sequence[str],
        groups: Integers,
        options: TrainOptions,
        watcher: Watcher,
        repeats: int = 1,
    ) -> Self:
        """`evidence_of` takes the samples' numbers, in order. Each of `groups` is one person.

        `repeats` is how many samples show each moment.
        """
        targets, everyone = codes(labels), np.arange(len(labels))
        folds = _folds(targets, groups, options.seed)
        skeletons = evidence_of(everyone).skeletons
        sequences = as_sequences(skeletons)
        training = Labelled(sequences | {"folds": folds}, labels, skeletons[0].layout.name)
        epochs = options.epochs or usual_epochs(repeats * len(labels), skeletons[0].joints.shape[2])
        options = options.model_copy(update={"epochs": epochs})
        committee = Classifier.fit(Committee, training, None, options, watcher)

        some = rare_first(targets, _MOST_FOR_RIDGES, options.seed) if tables else everyone
        targets, folds, evidence = targets[some], folds[some], evidence_of(some)
        importance = class_weights(targets, options.balance)[targets]
        wanted = np.eye(len(committee.classes))[targets]
        wanted -= np.average(wanted, axis=0, weights=importance)
        held_out = _committee_scores(committee.outputs(sequences)[some, folds].numpy())
        readers, ridges = {table: READERS[table]() for table in tables}, {}
        for reader in readers.values():
            for name, (samples, values) in reader.fit(evidence, options.seed).items():
                rows = wanted[samples], importance[samples], folds[samples]
                ridges[name], margins = fit_ridge(values, *rows, standardise=reader.standardise)
                held_out[name] = np.zeros_like(wanted)
                distinct, first = np.unique(samples, return_index=True)
                held_out[name][distinct] = _RIDGE_UNIT * margins[first]
        scores = np.stack(list(held_out.values()), axis=2)
        weights = stream_weights(scores, targets, importance * (folds >= 0))
        return cls(committee, readers, ridges, dict(zip(held_out, weights.tolist(), strict=True)))

    def chances(self, evidence: Evidence) -> Floats:
        members = self.committee.outputs(as_sequences(evidence.skeletons))
        skeleton, sides = (
            self.weights[name] * scores
            for name, scores in _committee_scores(members.mean(dim=1).numpy()).items()
        )
        total = skeleton + sides
        for reader in self.readers.values():
            for name, (samples, values) in reader.vectors(evidence).items():
                if ridge := self.ridges.get(name):
                    total[samples] += self.weights[name] * _RIDGE_UNIT * ridge.margins(values)
        return np.asarray(softmax(total, axis=1))

    def to_bytes(self) -> bytes:
        tensors, about = self.committee.state()
        groups = {name: ridge._asdict() for name, ridge in self.ridges.items()}
        about |= {"ridges": list(groups), "readers": {}, "weights": self.weights}
        for table, reader in self.readers.items():
            groups[table], about["readers"][table] = reader.save()
        learned = {key: torch.tensor(array) for key, array in flat(groups).items()}
        return pack_tensors(flat({"committee": tensors}) | learned, about)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tensors, about = unpack_tensors(data)
        arrays = nested({key: tensor.numpy() for key, tensor in tensors.items()})
        readers = {table: READERS[table]() for table in about["readers"]}
        for table, reader in readers.items():
            reader.load(arrays.get(table, {}), about["readers"][table])
        ridges = {name: Ridge(**arrays[name]) for name in about["ridges"]}
        committee = Classifier.from_state(Committee, nested(tensors)["committee"], about)
        return cls(committee, readers, ridges, about["weights"])


def _folds(targets: Integers, groups: Integers, seed: int) -> Integers:
    """A class that lies in one fold could not be learned without it, so it is in none: -1."""
    folds = k_fold(
        targets, groups if len(set(groups)) >= FOLDS else range(len(groups)), FOLDS, seed
    )
    spread = np.bincount(np.unique([targets, folds], axis=1)[0])
    return np.where(spread[targets] > 1, folds, -1)


def _committee_scores(outputs: Floats) -> dict[str, Floats]:
    skeleton, sides = outputs.swapaxes(0, 1) * np.reshape(_COMMITTEE_UNITS, (2, 1, 1))
    return {"skeleton": skeleton, "sides": sides}
