"""What a corpus's columns and rows mean: texts, labels, annotations, and which rows get copies."""
