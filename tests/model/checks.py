"""What the checks of views and of queries share: comparing, and spelling times."""

import time
from calendar import timegm

SECOND = 10**9


def expect(question, got, expected):
    """Compares two dicts."""
    if got != expected:
        wrong = sorted(key for key in got | expected if got.get(key) != expected.get(key))
        lines = [
            f"{key!r}\n  pastfs: {got.get(key)!r:.600}\n  model:  {expected.get(key)!r:.600}"
            for key in wrong[:4]
        ]
        raise AssertionError("\n".join([f"{question}: {len(wrong)} differ", *lines]))


def spell(instant):
    seconds, nanoseconds = divmod(instant, SECOND)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{nanoseconds:09}Z"


def spell_window(window):
    return f"{spell(window.first)}..{spell(window.last)}"


def parse(text):
    return timegm(time.strptime(text[:19], "%Y-%m-%dT%H:%M:%S")) * SECOND + int(text[20:29])
