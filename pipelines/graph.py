"""The Beam pipeline of `varitext run`."""

from typing import Any

import apache_beam as beam
from apache_beam.pvalue import AsIter

from transforms.steps import Arrange, AugmentSlices, Commit, Ingest, ListFiles, Plan, Spread, Summarise
from varitext.job.description import Job
from varitext.job.gather import merge


def build(pipeline: Any, job: Job) -> None:
    """It touches no file. A side input makes each corpus-wide step wait for all of the step before it."""
    once = pipeline | "Start" >> beam.Impulse()
    sources = (
        once
        | "List files" >> beam.ParDo(ListFiles(job))
        | "Spread files" >> Spread()
        | "Ingest" >> beam.ParDo(Ingest(job))
    )
    receipts = (
        once
        | "Arrange" >> beam.ParDo(Arrange(job), AsIter(sources))
        | "Spread errands" >> Spread()
        | "Summarise" >> beam.ParDo(Summarise(job))
        | "Merge summaries" >> beam.CombineGlobally(merge).without_defaults()
        | "Plan" >> beam.ParDo(Plan(job))
        | "Spread slices" >> Spread()
        | "Augment" >> beam.ParDo(AugmentSlices(job))
    )
    once | "Commit" >> beam.ParDo(Commit(job), AsIter(receipts))
