"""Scenarios of an earlier format, as today's."""

FORMAT = 2


def upgraded(given: object) -> object:
    """Every key of format 1 is one of format 2, and keeps its value: a stored scenario says what was run.

    That holds for defaults that have changed since, too. Each is still a valid setting.
    """
    return given | {"format": FORMAT} if isinstance(given, dict) and given.get("format") == 1 else given
