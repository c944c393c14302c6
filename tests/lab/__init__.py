"""Real MPI jobs under staged faults, and the lab that stages and scores them."""
