"""Where a phrase stands in a text. It needs no compiled code, so readers of an output may import it."""


def occurrences(text: str, phrase: str) -> list[int]:
    """Each place at which the phrase begins, overlapping ones too."""
    places, at = [], -1
    while (at := text.find(phrase, at + 1)) >= 0:
        places.append(at)
    return places
