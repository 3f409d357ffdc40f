"""What an agent's error message means: whether waiting can help, and for how long."""

import re
import time
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from arstate import text

KEY = "key"  # permanent: a bad key, no login, no credit
USAGE = "usage"  # permanent: no such program, flag or model
OUTAGE = "outage"  # a rate limit, a server error, the network
OTHER = "error"

# The first that matches counts: a rate limit may mention the key, and an empty account may answer 429.
_SIGNS = (
    (KEY, r"credit balance|insufficient.(quota|balance|credit)|quota.*check your plan"),
    (OUTAGE, r"\b(status|code|error|http):? (408|429|5\d\d)\b|(rate|usage).limit|hit your .*limit|too many requests"),
    (OUTAGE, r"is refreshing|temporar|transient|try again (later|in|at)|retry in"),
    (KEY, r"status:? 40[12]\b|401 unauthori[sz]ed|not logged in|run /login|(log|sign) ?in again"),
    (KEY, r"(invalid|incorrect|missing|no) (x-)?api.?key|api.?key is (invalid|missing)|missing environment variable"),
    (USAGE, r"(unknown|unrecognized|unexpected) (option|flag|argument)|^\S*sh: .*syntax error|can't open file"),
    (USAGE, r"model.{0,80}(not found|not exist)|(no such|unknown) model|ModelNotFound|status:? 404\b.*model"),
    (OUTAGE, r"overloaded|high demand|at capacity|timed out|connect|network|server error|unavailable"),
)
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(ms|[smhd])[a-z]*"
_DAY = 86400


def classify(message: str) -> str:
    return next((kind for kind, signs in _SIGNS if re.search(signs, message, re.IGNORECASE)), OTHER)


def seconds_to_reset(message: str) -> float:
    """How long the message says to wait; 0 if it does not say."""
    if match := re.search(r"(?:limit reached\||resets.?at\W+)(\d{10})\b", message, re.IGNORECASE):
        return max(0, int(match[1]) - time.time())
    if match := re.search(rf"(?i)(?:again|retry|resets?)\W(?:in|after)\W+((?:{_AMOUNT}(?: and|,)? ?)+)", message):
        return sum(text.parse_duration(amount + unit) for amount, unit in re.findall(_AMOUNT, match[1].lower()))
    if match := re.search(r"(?i)retry.after\W+(\d{1,9})\b", message):
        return int(match[1])
    # A date before the time is passed over: one try a day does no harm.
    clock = r"\b(\d\d?)(?::(\d\d))? ?([ap])m\b(?: \(([\w/+-]+)\))?"
    if match := re.search(rf"(?i)(?:again at|resets?)\b.{{0,30}}?{clock}", message):
        now = datetime.now()
        with suppress(LookupError, ValueError, OSError):
            now = datetime.now(ZoneInfo(match[4] or ""))
        hour = int(match[1]) % 12 + (12 if match[3].lower() == "p" else 0)
        seconds = ((hour - now.hour) * 3600 + (int(match[2] or 0) - now.minute) * 60 - now.second) % _DAY
        return seconds if seconds < _DAY - 3600 else 0  # a time that has just passed does not mean tomorrow
    return 0
