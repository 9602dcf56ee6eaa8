"""The completion loop: execute, verify and fix, until the checks and a verifier agree."""
