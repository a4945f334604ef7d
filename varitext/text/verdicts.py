"""What becomes of a candidate: it is kept, or dropped for a reason. All but NOTHING_TO_EDIT lead to a redraw."""

import threading

KEPT, NOTHING_TO_EDIT = 0, 1
REASONS = ["kept", "nothing_to_edit"]  # By verdict. Only the names are ever stored.
_adding = threading.Lock()


def verdict(reason: str) -> int:
    """The number that stands for a reason in this process."""
    with _adding:
        if reason not in REASONS:
            REASONS.append(reason)
        return REASONS.index(reason)
