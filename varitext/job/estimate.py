"""About how long a run would take, for --dry-run."""

from varitext.job.sizing import model_work
from varitext.job.survey import Survey

# Measured on an AMD EPYC (Zen 3): bytes of text a second on one core at four copies a row, and seconds to start.
_SCORING_RATE, _EDITING_RATE = 3_600, 12_000_000
_START, _MODEL_START = 2.0, 3.0
_SECONDS_A_FILE = 0.001
_TEXTS_A_ROW = 5.5  # That the default job encodes, where one of the pool is encoded once.


def estimate_seconds(survey: Survey, workers: int) -> float:
    """By the output's own receipts where it has some, and by typical rates for a CPU where it has none."""
    if survey.nothing_to_do:
        return 0.0
    job, work = survey.job, model_work(survey.job.settings)
    found, earlier = survey.inventory, {} if survey.replaces else survey.inventory.in_place
    done = [part for source in earlier.values() for part in source.slices]
    done_text = sum(part.text_size for part in done)
    spent = sum(receipt.seconds for receipt in survey.previous.receipts()) if survey.previous and earlier else 0
    typical = _SCORING_RATE / work if work else _EDITING_RATE * 4 / max(1, job.settings.copies)
    rate = done_text / spent if spent > 5 else typical
    share = survey.head.text_share if survey.head else done_text / max(1, sum(s.size for s in earlier.values()))

    text = (
        sum(part.text_size for part in done if any(shard.path in survey.missing.broken for shard in part.shards)) + 0.0
    )
    for file in found.read:
        before = earlier.get(file.url)
        if before and (file.size, file.stamp) == (before.size, before.stamp):
            continue
        if before and before.slices and file.size > before.size:  # Taken to have only grown.
            text += (file.size - before.size) * share + before.slices[-1].text_size
        else:
            text += file.size * share
    if job.settings.balance or survey.replaces:  # Other class counts, or other settings, change every slice.
        text = share * (sum(file.size for file in found.read) + sum(source.size for source in found.current))
    if not survey.previous:  # A rerun finds most of the pool's vectors stored.
        text += sum(file.size for file in found.others["unlabelled"]) * rate / (_SCORING_RATE * _TEXTS_A_ROW)
    return _START + _MODEL_START * bool(work) + len(found.read) * _SECONDS_A_FILE + text / rate / workers
