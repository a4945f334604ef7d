"""A first guess at a text's language, by py3langid."""

import functools
from typing import Any, NamedTuple

from varitext.languages import language_names

_SURE = 0.5  # The probability from which a guess counts as reliable.


class Guess(NamedTuple):
    code: str | None
    reliable: bool


def guess(text: str, best_effort: bool = False) -> Guess:
    """Without `best_effort`, an unreliable guess names no language."""
    code, probability = _langid().classify(text)
    reliable = probability >= _SURE
    is_named = (reliable or (best_effort and text)) and code not in ("la", "zxx")  # Latin is "lorem ipsum".
    return Guess(code if is_named else None, reliable)


@functools.cache
def _langid() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.nb_classes if code in language_names() or code == "zxx"])
    return identifier
