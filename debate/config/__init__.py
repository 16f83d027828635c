"""What a run asks: settings as users write them, and the `Study` that they resolve to."""
