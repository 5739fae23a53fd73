"""What Kubernetes tells about a pod."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Cause(Part):
    reason: str | None = None
    message: str | None = None

    @property
    def detail(self) -> str:
        return ": ".join(filter(None, (self.reason, self.message))).strip()


class Terminated(Cause):
    exit_code: int


class ContainerState(Part):
    waiting: Cause | None = None
    running: dict[str, object] | None = None
    terminated: Terminated | None = None


class ContainerStatus(Part):
    name: str
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()

    @property
    def is_running(self) -> bool:
        return self.state.running is not None

    @property
    def ended(self) -> Terminated | None:
        """Also if it has been started again."""
        return self.last_state.terminated or self.state.terminated


class Condition(Cause):
    type: str
    status: str


class PodStatus(Cause):
    phase: str = "Pending"
    conditions: list[Condition] = []
    container_statuses: list[ContainerStatus] = []


class Metadata(Part):
    name: str
    uid: str
    deletion_timestamp: str | None = None


class Pod(Part):
    metadata: Metadata
    status: PodStatus = PodStatus()

    def container(self, name: str) -> ContainerStatus:
        found = (each for each in self.status.container_statuses if each.name == name)
        return next(found, ContainerStatus(name=name))

    def condition(self, name: str, status: str) -> Condition | None:
        found = (
            each for each in self.status.conditions if (each.type, each.status) == (name, status)
        )
        return next(found, None)

    @property
    def unschedulable(self) -> Condition | None:
        return self.condition("PodScheduled", "False")
