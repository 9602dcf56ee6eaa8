"""The demo's scripted agent. It is no model: it makes the same two edits every time.

Its first edit is half of the job, though it says that it is done.
"""

import json
import os
import sys
from pathlib import Path

SOURCE = Path("slug.py")
_HALF_DONE = 'def slug(title):\n    return title.lower().replace(" ", "-")\n'
_DONE = (
    "import re\n\n\n"
    'def slug(title):\n    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))\n'
)


def verdict() -> dict[str, object]:
    """Try the code against each criterion of the demo's brief."""
    source = SOURCE.read_text()
    names: dict[str, object] = {}
    exec(source, names)
    slug = names["slug"]
    assert callable(slug)
    examples = {"AC-1": ("Two Words", "two-words"), "AC-2": ("Wait, what?", "wait-what")}
    criteria = [
        {
            "id": name,
            "status": "pass" if slug(title) == wanted else "fail",
            "evidence": f"slug({title!r}) is {slug(title)!r}",
        }
        for name, (title, wanted) in examples.items()
    ]
    imports = {line.split()[1] for line in source.splitlines() if line.startswith("import ")}
    violated = "YES" if imports - sys.stdlib_module_names else "NO"
    is_done = violated == "NO" and all(each["status"] == "pass" for each in criteria)
    return {
        "verdict": "pass" if is_done else "fail",
        "summary": "; ".join(each["evidence"] for each in criteria),
        "criteria": criteria,
        "boundaries": [{"id": "NG-1", "violated": violated, "evidence": f"imports: {imports}"}],
    }


if __name__ == "__main__":
    if (role := os.environ["RALPH_ROLE"]) == "verifier":
        print(json.dumps(verdict()))
    else:
        SOURCE.write_text(_HALF_DONE if role == "implementer" else _DONE)
        print("All done, and every test passes.")
