"""Which class does the work when a front end carries state.

Callers build a `FrontEnd` or a stream whatever the config. The subclasses enter themselves here, as they import their
bases and the bases therefore cannot import them.
"""

from typing import Any, Self, TypeVar

_Class = TypeVar("_Class", bound=type)
_SUBCLASSES: dict[type, Any] = {}


def when_stateful(subclass: _Class) -> _Class:
    """Have `subclass` built in place of its base for a config that `carries_state`."""
    _SUBCLASSES[subclass] = _SUBCLASSES[subclass.__bases__[0]] = subclass
    return subclass


class ChosenByConfig:
    """A class whose first argument is a config, or a front end that has one."""

    def __new__(cls, *arguments: Any, **named: Any) -> Self:
        first = arguments[0] if arguments else named.get("config", named.get("front_end"))
        carries_state = getattr(getattr(first, "config", first), "carries_state", False)
        return super().__new__(_SUBCLASSES.get(cls, cls) if carries_state else cls)
