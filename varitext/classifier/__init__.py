"""Predicting a row's label from its vectors."""
