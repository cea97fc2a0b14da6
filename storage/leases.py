"""Running jobs say which table versions they write, so that nothing is removed under them."""

import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from storage.files import Folder
from storage.locations import StoreError

LASTS_S = 120
_RENEW_S = 15


class Leases:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    @contextmanager
    def holding(self, versions: Iterable[str]) -> Iterator[None]:
        name, held, ended = f"running/{uuid.uuid4().hex}.json", sorted(versions), threading.Event()

        def write() -> None:
            lease = {"until_s": time.time() + LASTS_S, "versions": held}
            self._folder.publish_json(name, lease, replace=True)

        def renew() -> None:
            while not ended.wait(_RENEW_S):
                with suppress(StoreError):  # the job's own writes will tell of it
                    write()

        write()
        (renewing := threading.Thread(target=renew, daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            renewing.join()
            with suppress(StoreError):  # it lapses
                self._folder.remove(name)

    def versions(self) -> set[str]:
        """Those that a job holds now."""
        held = set()
        for name in self._folder.names("running"):
            with suppress(FileNotFoundError):
                if (lease := self._folder.read_json(f"running/{name}"))["until_s"] > time.time():
                    held.update(lease["versions"])
        return held
