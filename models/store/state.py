"""What can change about a model, whose versions cannot: which of them plays which role."""

import msgspec

from ...errors import InputError
from .layout import PRODUCTION, SHADOW


class Canary(msgspec.Struct, frozen=True, kw_only=True):
    """A version that answers `percent` of the requests for production. It is not an alias."""

    version: int
    percent: float


class State(msgspec.Struct, kw_only=True):
    """The content of a model's state.json."""

    promotions: list[int] = []  # the last one is in production
    aliases: dict[str, int] = {}
    highest: int = 0  # the highest number that was deleted
    canary: Canary | None = None
    deleting: list[int] = []  # versions whose files are being removed, which take no role
    edits: int = 0  # makes each state differ from all earlier ones, so that no edit goes unseen

    @property
    def production(self) -> int:
        return self.promotions[-1]

    def all_aliases(self) -> dict[str, int]:
        return {PRODUCTION: self.production, **self.aliases}

    def roles_of(self, version: int) -> list[str]:
        roles = [alias for alias, named in self.all_aliases().items() if named == version]
        if self.canary is not None and self.canary.version == version:
            roles.append("the canary")
        return roles

    def promote(self, version: int) -> None:
        self.end_trials()
        if self.production != version:
            self.promotions.append(version)

    def end_trials(self) -> bool:
        """End the shadow and the canary, and say whether there was either."""
        had_trial = SHADOW in self.aliases or self.canary is not None
        self.aliases.pop(SHADOW, None)
        self.canary = None
        return had_trial

    def undo_promotion(self, name: str) -> None:
        current = self.production
        while self.promotions and self.promotions[-1] == current:
            self.promotions.pop()
        if not self.promotions:
            raise InputError(f"{name} has no earlier production version to go back to.")

    def begin_deleting(self, version: int) -> None:
        self.highest = max(self.highest, version)
        self.promotions = [promoted for promoted in self.promotions if promoted != version]
        if version not in self.deleting:
            self.deleting.append(version)

    def finish_deleting(self, version: int) -> None:
        self.deleting = [other for other in self.deleting if other != version]
