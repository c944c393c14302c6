"""Functions that put a Stage into some state: faults, their innocent look-alikes, and a job's needs."""
