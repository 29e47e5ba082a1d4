"""The spotter's front end: the headers that `features/` is compiled with, and what it costs."""

from service.firmware.features.costs import FeatureCosts, feature_costs
from service.firmware.features.headers import feature_headers
from service.firmware.features.support import streams

__all__ = ["FeatureCosts", "feature_costs", "feature_headers", "streams"]
