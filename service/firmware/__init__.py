"""A model turned into C tables, and written out with the firmware's sources."""

from service.firmware.folder import firmware_files, write_firmware
from service.firmware.layers import FirmwareError
from service.models.keyword_model import model_id

__all__ = ["FirmwareError", "firmware_files", "model_id", "write_firmware"]
