"""What executors and the api exchange about the packages of a project that has no lock."""

from datetime import datetime

from pydantic import BaseModel


class RecordedEnvironment(BaseModel):
    pins: list[str]
    """Lines of a requirements file, each with one exact version. They hold no login."""
    recorded_at: datetime
