"""What the tests of pushing share."""
