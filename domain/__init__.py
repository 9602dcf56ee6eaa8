"""Events, rules and arithmetic, with no I/O, clock or randomness."""
