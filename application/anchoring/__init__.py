"""Put checkpoints in other hands: on request, and during and after runs and loops."""
