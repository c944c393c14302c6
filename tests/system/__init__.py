"""The installed product under systemd and Slurm. A package, so that its modules' names are its own."""
