"""Results as tables and sentences, in LaTeX, Markdown and CSV."""
