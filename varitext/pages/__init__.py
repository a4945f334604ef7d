"""What pages and the terminal are drawn with: markup, charts and diffs."""
