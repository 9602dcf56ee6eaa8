"""How events name a work tree without holding its path."""

from hashlib import sha256


def work_tree_id(root: str) -> str:
    return sha256(root.encode(errors="surrogateescape")).hexdigest()
