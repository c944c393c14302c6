"""Real faults on a real kernel. A package, so that its modules' names cannot clash with another tier's."""
