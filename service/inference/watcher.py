"""Keeps the catalog in step with the store. If the store is in trouble, what is loaded goes on."""

import time
from collections import defaultdict
from collections.abc import Hashable

from ...errors import NotFoundError, StoreUnavailableError, SvmserveError
from ...models.store.registry import SHADOW
from ..faults import repeat_in_background, report_fault
from .catalog import Catalog

_POLL_SECONDS = 0.4
# A worker that starts while the store is away leaves the requests to its siblings for this long.
_STARTUP_PATIENCE_SECONDS = 10


class StoreWatcher:
    """Each look costs a revision for each name. Only names that changed are resolved again."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._registry = catalog.registry
        self._revisions: dict[str, Hashable] = {}
        self._settled: set[str] = set()  # names whose references were right at these revisions

    def start(self) -> None:
        """Load what fits of the production versions, and then follow the store."""
        names = self._readable_names()
        self._note_names(names)
        if self._catalog.default:
            self._load_default(self._catalog.default)
        for name in names:
            if self._catalog.count_bytes() >= self._catalog.max_bytes / 2:
                break
            self._follow(name)
        repeat_in_background("store", self.look, pause=_POLL_SECONDS)

    def look(self) -> None:
        # The revisions come first, so that a change during this look is seen by the next.
        revisions = self._read_revisions()
        if revisions != self._revisions:
            if not self._catalog.default:
                self._note_names(self._registry.names())
            self._settled = {
                name for name in self._settled if revisions.get(name) == self._revisions.get(name)
            }
            self._revisions = revisions

        for name, references in self._unsettled_references().items():
            outcomes = [self._follow(reference) for reference in references]
            if all(outcomes):
                self._settled.add(name)

    def _read_revisions(self) -> dict[str, Hashable]:
        targets = self._catalog.targets().values()
        stamps = (version.stamp for target in targets for version in target.versions())
        try:
            revisions = self._registry.revisions(stamps)
        except StoreUnavailableError as error:
            self._catalog.outage = str(error)
            raise
        self._catalog.outage = None
        return revisions

    def _load_default(self, reference: str) -> None:
        give_up_at = time.monotonic() + _STARTUP_PATIENCE_SECONDS
        while time.monotonic() < give_up_at:
            had_models = bool(self._readable_names())
            self._follow(reference)
            if self._catalog.loaded(reference):
                return
            if had_models and self._readable_names():
                return  # the store is there, so waiting would not help
            time.sleep(_POLL_SECONDS)

    def _unsettled_references(self) -> dict[str, set[str]]:
        self._catalog.wait_for_loads()  # one may have read the store before it changed
        targets = self._catalog.targets()
        self._settled -= {name for name, target in targets.items() if target.lacks_canary}
        references = set(targets)
        if self._catalog.default:
            references.add(self._catalog.default)
        by_name: dict[str, set[str]] = defaultdict(set)
        for reference in references:
            name = reference.partition(":")[0]
            if name not in self._settled:
                by_name[name] |= {reference, f"{name}:{SHADOW}"}
        return by_name

    def _follow(self, reference: str) -> bool:
        """Return whether the catalog now agrees with the store about this reference."""
        try:
            if reference.endswith(f":{SHADOW}") and reference != self._catalog.default:
                self._catalog.load_if_it_fits(reference)
            else:
                self._catalog.load(reference)
        except NotFoundError:
            self._catalog.drop(reference)
        except Exception as error:  # the version that was serving goes on
            report_fault("store", error)
            return False
        return True

    def _readable_names(self) -> list[str]:
        try:
            return self._registry.names()
        except (SvmserveError, OSError) as error:
            report_fault("store", error)
            return []

    def _note_names(self, names: list[str]) -> None:
        """The first model that a server ever sees becomes its default, if it is alone."""
        is_first = not self._catalog.stored_names and len(names) == 1
        if is_first and not self._catalog.default:
            self._catalog.default = names[0]
        self._catalog.stored_names = names
