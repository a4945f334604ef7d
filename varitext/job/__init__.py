"""The steps of `varitext run` as plain functions: survey, ingest, arrange, gather, plan, augment, finish."""
