"""What a run's settings take from its policy, and whether they fit it."""

from typing import Any

from varitext.agent.folder import DESCRIPTION, RETRAIN, read_description
from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.models.hub import Role, find_model


def trained_with(url: str) -> dict[str, Any]:
    """The settings that a run takes from the policy, unless they are given."""
    described = read_description(url)
    values = {name: getattr(described, name) for name in ("min_similarity", "synonyms", "lexicon")}
    return values | ({"text_column": described.text_columns} if len(described.text_columns) > 1 else {})


def fit_to_policy(settings: Settings) -> Settings:
    """The settings with the policy's encoder. They must have their language."""
    assert settings.policy
    url, described = settings.policy, read_description(settings.policy)

    def mismatch(trained: str, now: str, remedy: str) -> UserError:
        return UserError(f"The policy {url} was trained {trained}, but this run has {now}. {remedy}, {RETRAIN}")

    if settings.min_similarity != described.min_similarity:
        at = f"at the threshold {described.min_similarity}"
        raise mismatch(at, f"--min-similarity {settings.min_similarity}", "Leave that option out")
    if settings.language != described.language:
        remedy = f"Pass --language {described.language} if that is the corpus's"
        raise mismatch(f"on the language {described.language}", f"the language {settings.language}", remedy)
    if (sides := len(settings.text_column) or 1) != len(described.text_columns):
        raise mismatch(f"on {' and '.join(described.text_columns)}", f"{sides} of --text-column", "Give as many")
    if described.lexicon and not settings.lexicon:
        raise mismatch(f"with the lexicon {described.lexicon}", "none", "Pass --lexicon")
    if settings.edit_option not in ((), described.edit_option):
        raise mismatch("with other options of its edits", "its own --edit-option", "Leave that option out")
    encoder = settings.encoder or described.encoder
    role = Role("encoder", f"The policy {url} needs it. If it has moved, give its new place with --encoder.")
    if (revision := find_model(encoder, role).revision) != described.encoder_revision:
        trained = f"with the encoder {described.encoder} at revision {described.encoder_revision[:12]}"
        raise mismatch(trained, f"{encoder} at revision {revision[:12]}", "Give --encoder that very model")
    if described.classifier:
        role = Role("classifier", f"The policy {url} needs it. If it has moved, correct its place in {DESCRIPTION}.")
        if (revision := find_model(described.classifier, role).revision) != described.classifier_revision:
            trained = f"with the classifier {described.classifier} at revision {described.classifier_revision}"
            raise mismatch(trained, f"its revision {revision}", "Restore that model")
    return settings.replace(encoder=encoder, edit_option=described.edit_option)
