"""What a test does when the machine lacks something that it needs."""

import os

import pytest


def require(condition: object, reason: str) -> None:
    """Skip the test unless `condition` holds. CI has everything, so there a skip would hide a gap."""
    if condition:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must run every test: {reason}", pytrace=False)
    pytest.skip(reason)
