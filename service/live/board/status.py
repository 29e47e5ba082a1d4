"""A connected board, as the API describes it."""

from pydantic import BaseModel, Field

from mcu_bridge.host.events import LinkState
from service.board.differences import Difference
from service.live.board.plan import EngineChoice
from service.live.board.printed_adaptation import Adaptation


class BoardStatus(BaseModel):
    port: str
    baud: int | None = Field(description="Null for a piped log.")
    state: LinkState
    message: str = Field(default="", description="What is wrong with the link, and how to mend it.")
    virtual: bool = Field(description="A simulation, not a device.")
    name: str = ""
    firmware: str = ""
    stock: str | None = Field(default=None, description="The kind of unchanged firmware; null for the kwscope link.")
    engine: EngineChoice = Field(description="The engines that run.")
    wanted_engine: EngineChoice | None
    notice: str = Field(default="", description="Why the engines or the source are not what was wanted.")
    decides: bool = Field(
        default=False, description="Its detections come from its own detector, which the thresholds do not reach."
    )
    model_name: str = ""
    labels: list[str] = Field(default=[], description="In the board's order and the host's spelling.")
    keywords: list[str] = []
    sample_rate: int | None = None
    modes: list[str] = []
    outputs: list[str] = []
    record_seconds: float = Field(default=0, description="The longest recording.")
    adaptation: Adaptation | None = Field(default=None, description="ODDA's latest, as it was printed.")
    differences: list[Difference] = Field(default=[], description="Where its hello contradicts the host's model.")
