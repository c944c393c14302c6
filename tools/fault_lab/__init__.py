"""The fault lab. scenarios.py is its table, and docs/lab.md gives its method."""
