"""BentoML as its tutorial has it, with the access log off."""

import bentoml
import served


@bentoml.service(workers=1, logging={"access": {"enabled": False}})
class Peer:
    @bentoml.api(route="/name")
    def by_name(self, instances: list[served.Named]) -> dict:
        return {"predictions": served.by_name(instances)}

    @bentoml.api(route="/position")
    def by_position(self, instances: list[served.Positional]) -> dict:
        return {"predictions": served.by_position(instances)}
