"""The columns that only some outputs have."""

ROW = "aug_row"  # Of a retrieved text, in the file that `aug_source` names.
CONFIDENCE = "aug_confidence"
PROBABILITIES = "aug_probabilities"
