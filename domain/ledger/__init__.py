"""The event format, the hash chain, the Merkle tree, signatures and trust."""
