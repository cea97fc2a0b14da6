"""Zones and their activities, found for each camera. Labels only name what was found."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from features.geometry.space import thirteen_in
from pipeline.errors import UsageError, some
from pipeline.kinds.contract import Answer, Fitted, Kind, Variants
from pipeline.kinds.reading import axes_of, layout_of, read_rows
from pipeline.kinds.trajectories import place_of
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import PEOPLE_TABLE, read_tracks
from recognition.discovery.paths import Path
from recognition.options import TrainOptions
from recognition.packing import flat, nested, pack, unpack
from recognition.timelines import Span, shared_s
from recognition.watcher import Watcher

if TYPE_CHECKING:
    from recognition.discovery.events import Visit
    from recognition.discovery.room import Room, Stay

_FEWEST_STEPS = 5  # a glimpse may be the tracker's slip, and must not become a zone


class DiscoveryKind(Kind):
    name = "discovery"
    reads_whole_recordings = True

    @classmethod
    def ablations(cls, options: TrainOptions, tables: Any) -> Variants:
        others = (name for name in ("full", "paper", "global", "hybrid") if name != options.variant)
        return {f"{name} variant": {"train.variant": name} for name in others}

    @staticmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        return [PEOPLE_TABLE if options.local == "pose" else place_of(options.local)[0]]

    def fit(
        self,
        samples: Sequence[Sample],
        validation: Sequence[Sample],
        selection: pa.Table | None,
        watcher: Watcher,
    ) -> bytes:
        """It reads the samples' recordings whole. A sample without a label only names one."""
        if self.options.variant == "hybrid" and not any(sample.label for sample in samples):
            raise UsageError("The hybrid variant needs labels.")
        cameras = sorted({sample.camera or "" for sample in samples})
        arrays = {}
        about: dict[str, Any] = {}
        for number, camera in enumerate(cameras):
            watcher.step(number, len(cameras))
            if learned := self._learn([each for each in samples if (each.camera or "") == camera]):
                arrays[len(about)], about[camera] = learned
        watcher.step(len(cameras), len(cameras))
        if not about:
            raise UsageError("Nobody is in view for a second in these recordings.")
        return pack(flat(arrays), about)

    def answers(self, samples: Sequence[Sample], fitted: Fitted) -> list[Answer | None]:
        """A label's chance is its share of the sample's time."""
        recordings = list({sample.recording: sample for sample in samples}.values())
        found = dict(
            zip((r.recording for r in recordings), self.timelines(recordings, fitted), strict=True)
        )

        def answer(sample: Sample) -> Answer | None:
            times_s: dict[str, float] = {}
            for span in found[sample.recording]:
                if sample.track in (None, span.track) and (shared := shared_s(span, sample.span)):
                    times_s[span.label] = times_s.get(span.label, 0) + shared
            total_s = sum(times_s.values())
            return Answer({k: float(v / total_s) for k, v in times_s.items()}) if times_s else None

        return list(map(answer, samples))

    def timelines(self, recordings: Sequence[Sample], fitted: Fitted) -> list[list[Span]]:
        from recognition.discovery.online import Recogniser

        def timeline(recording: Sample) -> list[Span]:
            if (recording.camera or "") not in rooms and not self._paths(recording):
                return []
            room = room_for(rooms, recording.camera, recording.video)
            recogniser = Recogniser(room, partial(self._bags, recording))
            spans = [s for each in self._pieces(recording) for s in recogniser.push(*each)]
            return sorted([*spans, *recogniser.finish()])

        rooms = load_rooms(fitted.weights, self.options)
        return list(map(timeline, recordings))

    def _learn(self, samples: Sequence[Sample]) -> tuple[dict[str, NDArray[Any]], Any] | None:
        from recognition.discovery.room import Room
        from recognition.discovery.scene import learn_scene

        together = [list(own) for _, own in groupby(samples, lambda each: each.recording)]
        paths = [self._paths(own[0]) for own in together]
        people: dict[str, list[Path]] = {}
        for (first, *_), own in zip(together, paths, strict=True):
            if own:
                people.setdefault(first.subject or first.recording, []).extend(own.values())
        if not people:
            return None
        room = Room(
            learn_scene([*people.values()], self.options.zones, self.options.seed), self.options
        )
        stays = [
            (labelled[0], track, stay)
            for labelled, own in zip(together, paths, strict=True)
            for track, path in own.items()
            for stay in self._stays(room, labelled, track, path)
        ]
        if self.options.variant == "hybrid":
            stays = [each for each in stays if each[2].truth]
        camera = samples[0].camera
        room.learn([stay for *_, stay in stays], f" of {camera}" if camera else "")
        arrays, about = room.save()
        examples = (stays[activity.typical] for activity in room.activities)
        about["examples"] = [
            {"video": s.video, "track": track, "start_s": v.path.times_s[0], "end_s": v.end_s}
            for s, track, (v, *_) in examples
        ]
        return arrays, about

    def _stays(
        self, room: "Room", labelled: Sequence[Sample], track: int, path: Path
    ) -> list["Stay"]:
        from recognition.discovery.events import Visits
        from recognition.discovery.room import Stay, stop_of

        visits = Visits(room.levels[0], self.options.min_visit_s)
        stops = (stop_of(v, self.options.min_dwell_s) for v in visits.push(path) + visits.finish())
        found = [stop for stop in stops if stop]
        truth = [each.span for each in labelled if each.label and each.track in (None, track)]
        bags = self._bags(labelled[0], track, found)
        return [Stay(stop, bag, truth) for stop, bag in zip(found, bags, strict=True)]

    def _pieces(self, recording: Sample) -> Iterator[tuple[int, Path]]:
        pose = self.sources[PEOPLE_TABLE]
        joints = thirteen_in(layout_of(pose.table))
        for part in pose.parts_of([recording.whole()]):
            for number, times_s, values in read_tracks(pose.table, [part], axes_of(pose)).values():
                yield number, Path(times_s, values[:, joints].astype(np.float32)).thinned()

    def _paths(self, recording: Sample) -> dict[int, Path]:
        pieces = sorted(self._pieces(recording), key=lambda each: each[0])
        paths = {
            track: Path(*map(np.concatenate, zip(*(path for _, path in own), strict=True)))
            for track, own in groupby(pieces, lambda each: each[0])
        }
        return {track: path for track, path in paths.items() if len(path.times_s) >= _FEWEST_STEPS}

    def _bags(self, recording: Sample, track: int, visits: Sequence["Visit"]) -> list[NDArray[Any]]:
        from recognition.discovery.online import postures

        if self.options.local == "pose":
            return postures(track, visits)
        table, [column] = place_of(self.options.local)
        stays = [
            recording._replace(start_s=each.path.times_s[0], end_s=each.end_s, track=track)
            for each in visits
        ]
        found: list[list[NDArray[Any]]] = [[] for _ in stays]
        for number, _, columns in read_rows(self.sources[table], stays, [column]):
            found[number].append(columns[column])
        return [np.vstack(own) if own else np.empty((0, 0)) for own in found]


def load_rooms(weights: bytes, options: TrainOptions) -> dict[str, "Room"]:
    from recognition.discovery.room import Room

    arrays, about = unpack(weights)
    return {
        camera: Room.load(nested(arrays)[str(number)], own, options)
        for number, (camera, own) in enumerate(about.items())
    }


def room_for(rooms: dict[str, "Room"], camera: str | None, video: str) -> "Room":
    if not camera and len(rooms) == 1:
        return next(iter(rooms.values()))
    if (camera or "") not in rooms:
        raise UsageError(
            f"{video!r} is of the camera {camera or ''!r}, and the model has zones only for "
            f"{some(list(rooms))}. inputs.pattern takes the camera from a path."
        )
    return rooms[camera or ""]
