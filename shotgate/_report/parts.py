"""What every part of a report has in common."""

from pydantic import BaseModel, ConfigDict


class ReportPart(BaseModel):
    """Built on first use, which keeps start-up quick."""

    model_config = ConfigDict(defer_build=True)
