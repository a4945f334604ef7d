"""Fills each row's copies: draw, drop what is not new, score the rest, and redraw a bounded number of times."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from varitext.chance import derive, derive_all
from varitext.drawing import Batch, Drawer, Drawn
from varitext.jit import compiled
from varitext.settings import Settings
from varitext.text.texts import Texts
from varitext.verdicts import Verdict

if TYPE_CHECKING:
    from varitext.encoder.model import Encoder

_KEPT, _NOTHING, _UNCHANGED, _DUPLICATE = map(int, list(Verdict)[:4])


class Candidates(NamedTuple):
    """Every candidate that was drawn. `kept` lists those that became copies, by row and copy number."""

    rows: np.ndarray
    numbers: np.ndarray
    sides: list[Texts]
    edits: np.ndarray
    verdicts: np.ndarray
    similarity: np.ndarray  # NaN where it was not scored.
    kept: np.ndarray

    def counts(self, edits: tuple[str, ...]) -> Counter[str]:
        """The candidates by verdict and edit. A single name stands for all edits."""
        tally = np.bincount(self.verdicts * len(edits) + (self.edits[:, 0] if len(edits) > 1 else 0)).tolist()
        counts: Counter[str] = Counter()
        for index, count in enumerate(tally):
            if count:
                verdict, edit = divmod(index, len(edits))
                counts[
                    f"dropped/{Verdict(verdict).name.lower()}/{edits[edit]}" if verdict else f"kept/{edits[edit]}"
                ] += count
        return counts


def row_digests(sides: list[Texts]) -> np.ndarray:
    """A hash of each row's texts."""
    digests = sides[0].digests()
    for side in sides[1:]:
        digests = derive_all(digests, 0) ^ side.digests()
    return digests


class Filter:
    """The cosine threshold, for the candidates of one batch."""

    def __init__(self, encoder: "Encoder", batch: Batch, threshold: float) -> None:
        self._threshold = threshold
        self._sides = [(encoder.scorer(words.texts.to_arrow()), words.texts.digests()) for words in batch.sides]

    def judge(self, drawn: Drawn, rows: np.ndarray, may_guess: bool) -> np.ndarray:
        """Fail the candidates that stray too far on any side. Returns their lowest scores."""
        verdicts, similarity = drawn.verdicts, np.full(len(rows), np.nan)
        for guessing in (True, False) if may_guess else (False,):
            for texts, (scorer, originals) in zip(drawn.sides, self._sides, strict=True):
                todo = np.flatnonzero((verdicts == _KEPT) & (texts.digests() != originals[rows]))
                if not len(todo):
                    continue
                asked = texts.take(todo).to_arrow(), rows[todo]
                if guessing:
                    verdicts[todo[scorer.hopeless(*asked, self._threshold)]] = Verdict.UNLIKELY_TO_PASS
                else:
                    scores = np.asarray(scorer.similarity(*asked), np.float64)
                    similarity[todo] = np.fmin(similarity[todo], scores)
                    verdicts[todo[~(scores >= self._threshold)]] = Verdict.BELOW_THRESHOLD
        return similarity


def sample(
    batch: Batch, wanted: np.ndarray, drawer: Drawer, encoder: "Encoder | None", settings: Settings
) -> Candidates:
    """Draw up to `wanted` copies of each row. At least one row must want one."""
    originals = row_digests([words.texts for words in batch.sides])
    first_slot, slots, slot_rows, slot_numbers = _lay_out(wanted)
    seen = np.zeros((settings.attempts, len(slots)), np.uint64)
    threshold = settings.min_similarity
    cosine = Filter(encoder, batch, threshold) if encoder and threshold is not None else None

    rounds, undrawn = [], None
    for attempt in range(settings.attempts):
        rows, numbers = slot_rows[slots], slot_numbers[slots]
        drawn = drawer.draw(batch, rows, numbers, _draw_keys(batch.keys, rows, numbers, attempt))
        slots, rows = slots[drawn.order], rows[drawn.order]
        _drop_repeats(drawn.verdicts, row_digests(drawn.sides), originals, rows, slots, first_slot, seen, attempt)
        if batch.annotations:
            astray = (drawn.verdicts == _KEPT) & ~batch.annotations.aligned(drawn.sides[0], rows)
            drawn.verdicts[astray] = Verdict.MISALIGNED
        similarity = drawn.similarity
        if similarity is None:
            # A guess spares the encoder only where a redraw can make up for a wrong one.
            may_guess = settings.attempts > 1
            similarity = cosine.judge(drawn, rows, may_guess) if cosine else np.full(len(rows), np.nan)
        rounds.append((slots, drawn.edits, drawn.verdicts, similarity, drawn.sides))
        slots = slots[drawn.verdicts > _NOTHING]
        if attempt == 0 and len(slots):
            undrawn = drawer.variety(batch)
        if undrawn is not None:  # A row that has had all its candidates could only draw them again.
            new = (drawn.verdicts == _KEPT) | (drawn.verdicts > _DUPLICATE)
            undrawn -= np.bincount(rows[new], minlength=len(wanted))
            slots = slots[undrawn[slot_rows[slots]] > 0]
        if not len(slots):
            break
        slots.sort(kind="stable")  # They are in sorted runs already.

    slots, edits, verdicts, similarity, sides = rounds[0] if len(rounds) == 1 else _joined(rounds)
    kept = _kept_by_slot(slots, verdicts, len(slot_rows))
    return Candidates(slot_rows[slots], slot_numbers[slots], sides, edits, verdicts, similarity, kept)


def _joined(rounds: list[tuple]) -> tuple:
    *columns, sides = zip(*rounds, strict=True)
    return *map(np.concatenate, columns), [Texts.concatenate(parts) for parts in zip(*sides, strict=True)]


@compiled
def _lay_out(wanted: np.ndarray) -> tuple:
    """A slot is one wanted copy. Returns each row's first slot, and each slot with its row and its copy's number."""
    first = np.empty(len(wanted) + 1, np.int64)
    first[0] = 0
    for row in range(len(wanted)):
        first[row + 1] = first[row] + wanted[row]
    slots, rows, numbers = np.empty(first[-1], np.int64), np.empty(first[-1], np.int64), np.empty(first[-1], np.int64)
    for row in range(len(wanted)):
        for slot in range(first[row], first[row + 1]):
            slots[slot], rows[slot], numbers[slot] = slot, row, slot - first[row]
    return first, slots, rows, numbers


@compiled
def _kept_by_slot(slots: np.ndarray, verdicts: np.ndarray, count: int) -> np.ndarray:
    """A slot's last candidate is the only one that it may have kept."""
    last, found = np.empty(count, np.int64), 0
    for index in range(len(slots)):
        last[slots[index]] = index
    for slot in range(count):
        last[found] = last[slot]
        found += verdicts[last[slot]] == _KEPT
    return last[:found]


@compiled
def _draw_keys(row_keys: np.ndarray, rows: np.ndarray, numbers: np.ndarray, attempt: int) -> np.ndarray:
    keys = np.empty(len(rows), np.uint64)
    for slot in range(len(rows)):
        keys[slot] = derive(derive(row_keys[rows[slot]], numbers[slot]), attempt)
    return keys


@compiled
def _drop_repeats(
    verdicts: np.ndarray,
    digests: np.ndarray,
    originals: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    first_slot: np.ndarray,
    seen: np.ndarray,
    attempt: int,
) -> None:
    """Drop what equals its original, or any earlier candidate of its row: a sibling, or one that has failed."""
    for index in range(len(rows)):
        if verdicts[index] != _KEPT:
            continue
        if digests[index] == originals[rows[index]]:
            verdicts[index] = _UNCHANGED
            continue
        repeats, digest = 0, digests[index]
        for earlier in range(attempt + 1):
            for slot in range(first_slot[rows[index]], first_slot[rows[index] + 1]):
                repeats += seen[earlier, np.uint64(slot)] == digest
        verdicts[index] = _DUPLICATE if repeats else _KEPT
        seen[attempt, slots[index]] = digest
