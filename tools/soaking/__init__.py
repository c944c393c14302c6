"""The soak, which tools/soak runs."""
