"""Taking off what serial monitors and firmware loggers put around a printed line."""

import re

# Monitors that show no colours drop the escape, or spell it out.
_COLOUR = re.compile(r"(?:\x1b|\u241b|\^\[)\[[0-?]{0,40}[ -/]{0,4}[@-~]|\[[01](?:;\d\d){0,2}m(?![\]s])")
_CLOCK = r"\d{1,6}:\d\d:\d\d(?:[.:]\d{1,9})?(?:,\d{3})?(?: ?[AP]M)?"
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T_]|(?:[A-Z][a-z]{2} ){1,2}[ \d]?\d "
_TIME = rf"(?:{_DATE})?{_CLOCK}(?:Z|[-+]\d\d:?\d\d)?"
_TAG = r"[\w./-]{1,60}"
_PREFIXES = (
    # Arduino's "->", PlatformIO's ">", and a bare time. Before a comma it is a table's column.
    rf"{_TIME}(?: -?>| -(?= )|:)?(?=[ \t]|$)",
    # minicom, Tera Term, tio and Zephyr.
    rf"\[ ?(?:{_TIME}(?: \d{{4}})?|\d\d:\d\d\.\d{{1,6}}| {{0,9}}\d{{1,12}} ?[mu]s) ?\]",
    # Ticks or seconds. A row of an array, "[1.5]", has nothing behind it but more of the array.
    r"\[ {0,9}\d{1,12}(?:\.\d{1,9})?(?: \d{1,6}\.\d{6})?\](?= {0,20}[^\s\[\],;=:]|\[[VDIWE]\]| ?\[\d\d:)",
    # ESP-IDF.
    rf"[VDIWE] \((?:\d{{1,12}}|{_TIME})\) [^:\n]{{1,60}}(?:::\w{{1,40}}){{0,3}}:",
    # Arduino on the ESP32, and ESPHome.
    r"\[[VDIWEC]\]\[[^\]\n]{1,80}\](?::| \w{1,60}\(\):)?",
    # Zephyr and Nordic's SDK. Zephyr's debug level adds the function.
    rf"<dbg> {_TAG}:(?: [a-z]\w{{0,30}}_\w{{1,40}}:)?",
    rf"<(?:inf|wrn|err|info|debug|warning|error)> (?:\[[^\]\n]{{1,40}}\] )?{_TAG}:",
    # Zephyr's minimal mode, and its shell's prompt.
    r"[DIWE]:(?= )",
    r"(?:uart|rtt):~\$",
    # Mbed, and loggers of the home-made kind.
    r"\[(?:TRACE|DEBUG|DBG|INFO|INF|WARN|WARNING|ERROR|ERR) {0,2}\](?:\[[^\]\n]{1,20}\])?:?",
    # SEGGER's RTT Viewer numbers its terminals.
    r"[ \d]?\d>(?= |$)",
)
# Only one space goes with each: some firmware indents its results.
_PREFIX = re.compile(rf"^(?:(?:{'|'.join(_PREFIXES)})[ \t]?){{1,5}}", re.MULTILINE)


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def without_prefixes(text: str) -> str:
    """One line or many, as the firmware's own code printed them."""
    return _PREFIX.sub("", without_colours(text))
