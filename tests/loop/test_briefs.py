import json

import pytest

from ralph.adapters.loop.briefs import adopt, read_brief
from ralph.domain.errors import InputError
from ralph.domain.loop.brief import Document, fidelity_gaps
from ralph.domain.loop.brief_parsing import parse_brief
from support.repositories import Repository

PLAN = ".oh-my-pi/plans/plan-auth.md"
SPEC = ".oh-my-pi/specs/deep-interview-auth.md"
STATE = ".oh-my-pi/state/deep-interview-auth.json"


@pytest.fixture
def project(tmp_path):
    return Repository(tmp_path)


def listed(brief):
    return [f"{item.id} {item.text}" for item in brief.items]


def from_markdown(text):
    return listed(parse_brief(None, Document(path="spec.md", text=text), None))


def test_plan_leads_to_the_others_and_each_kind_comes_from_the_first_that_has_it(project):
    state = {
        "acceptance_criteria": ["login", " ", "login", {"text": "logout"}],
        "out_of_scope": "SSO",
    }
    project.write({STATE: "\ufeff" + json.dumps(state), PLAN: "## Constraints\n- from the plan"})
    project.write({SPEC: "\ufeff## Constraints\r\n- no ORM\r\n## Acceptance criteria\r\n- other"})
    brief = read_brief(project.root, plan=project.root / PLAN)
    assert listed(brief) == ["AC-1 login", "AC-2 logout", "C-1 no ORM", "NG-1 SSO"]
    assert [document.path for document in brief.documents] == [SPEC, PLAN, STATE]
    assert fidelity_gaps(brief, ("pytest",)) == []


def test_reviews_lead_to_a_brief_of_another_slug_but_not_out_of_the_skills_folder(project):
    links = {"source_brief_state": STATE, "source_brief_spec": "private.md"}
    project.write({".oh-my-pi/plans/plan-b.md": "", STATE: "{}", "private.md": ""})
    project.write({".oh-my-pi/plans/reviews-b.json": json.dumps(links)})
    brief = read_brief(project.root, plan=project.root / ".oh-my-pi/plans/plan-b.md")
    assert (brief.state.path, brief.spec) == (STATE, None)
    assert fidelity_gaps(brief, ("pytest",)) == ["the brief has no acceptance criteria"]


def test_no_brief_and_no_check_are_both_named(project):
    assert len(fidelity_gaps(read_brief(project.root), ())) == 2


def test_markdown_as_models_write_it():
    assert from_markdown("""
# Add constraints to the schema
Some prose.

## 3. Acceptance Criteria
The work is done when:
- [ ] `login()` returns
  200
  - also for admins
### Errors
1. **Speed:** under a second

## Scope
**In:** the API
**Out:** the UI
**Constraints:**
- no new packages

**In scope**
- not an item

## Decision boundaries
| May | May not |
|---|---|
| rename | drop |

## Risks
- none of these
```
## Constraints
- quoted
```
""") == [
        "AC-1 `login()` returns 200 also for admins",
        "AC-2 **Speed:** under a second",
        "C-1 no new packages",
        "NG-1 the UI",
        "DB-1 rename | drop",
    ]


def test_labels_in_a_list_and_empty_sections():
    text = "## Scope\n- **In**: a\n- **Out**:\n  - b\n  - c\n- d\n## Constraints\nNone.\n"
    assert from_markdown(text) == ["NG-1 b", "NG-2 c"]


def test_item_that_merely_mentions_a_section_keeps_its_kind():
    text = "## Acceptance criteria\n- Foreign key constraints: all hold\n\n**Notes:** hm\n"
    assert from_markdown(text) == ["AC-1 Foreign key constraints: all hold"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("{", "line 1"),
        ("[]", "JSON object"),
        ('{"constraints": [1]}', r"constraints\[0\]"),
        ('{"consumed_by": "team"}', "consumed_by"),
        (json.dumps({"constraints": ["x" * 500_000]}), "split the task"),
    ],
    ids=range(5),
)
def test_bad_state_is_refused_with_its_cause(text, problem, project):
    project.write({STATE: text})
    with pytest.raises(InputError, match=problem):
        read_brief(project.root, state=project.root / STATE)


def test_adoption_is_recorded_once_and_keeps_all_else(project):
    project.write({STATE: '{"z": {"é": 0.2}, "consumed_by": ["ralplan"], "a": null}'})
    (project.root / STATE).chmod(0o664)
    brief = read_brief(project.root, state=project.root / STATE)
    adopt(project.root, brief)
    adopt(project.root, brief)
    kept = [("z", {"é": 0.2}), ("consumed_by", ["ralplan", "ralph"]), ("a", None)]
    assert list(json.loads(project.read(STATE)).items()) == kept
    assert (project.root / STATE).stat().st_mode & 0o777 == 0o664
