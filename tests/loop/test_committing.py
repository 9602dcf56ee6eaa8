import pytest

from ralph.adapters.loop.git import GitError, begin, build_commit, find_root, land
from ralph.domain.loop.repository import Commit
from support.repositories import Repository

FIX = {"calc.py": "fixed\n", "new.py": "new\n"}


def built(work):
    return build_commit(work, work.snapshot(), "Fix add")


def committed_paths(repo):
    return repo.git("show", "--name-only", "--format=", "HEAD").split()


def test_commit_holds_the_loops_changes_and_the_users_stay_as_they_were(repo):
    repo.sh("echo a >> test_calc.py; git add .; echo b >> test_calc.py; touch notes planned")
    repo.git("add", "--intent-to-add", "planned")
    view = "git status --porcelain; git diff; git diff --cached"
    before, start = repo.sh(view), repo.git("rev-parse", "HEAD")
    work = begin(repo.root, "a")
    repo.write(FIX)
    commit = built(work)
    assert repo.git("rev-parse", "HEAD") == start
    assert land(work, commit) is None
    assert repo.git("log", "-1", "--format=%H %P %an %s") == f"{commit.id} {start} Test Fix add"
    assert (committed_paths(repo), repo.sh(view)) == (["calc.py", "new.py"], before)


def test_first_commit_of_a_repository_with_no_identity(tmp_path):
    repo = Repository.create(tmp_path / "empty", {})
    repo.sh("git config --remove-section user; git config user.useConfigOnly true; touch mine")
    work = begin(repo.root, "a")
    repo.write(FIX)
    assert land(work, built(work)) is None
    assert (committed_paths(repo), repo.status()) == (["calc.py", "new.py"], ["?? mine"])


def test_detached_head_moves_and_no_branch_does(repo):
    repo.git("switch", "--detach")
    work = begin(repo.root, "a")
    repo.write(FIX)
    assert land(work, built(work)) is None
    assert repo.git("rev-parse", "HEAD^") == repo.git("rev-parse", "main")
    assert repo.status() == []


def test_two_work_trees_commit_side_by_side(repo, tmp_path):
    repo.git("worktree", "add", "-q", "../linked")
    linked = Repository(find_root(tmp_path / "linked"))
    loops = {"a": repo, "b": linked}
    works = {name: begin(each.root, name) for name, each in loops.items()}
    for name, each in loops.items():
        each.write({name: name})
    for name, each in loops.items():
        assert land(works[name], built(works[name])) is None
        assert (committed_paths(each), each.status()) == ([name], [])


@pytest.mark.parametrize("afterwards", [":", "echo more >> calc.py"])
def test_agents_own_commits_are_built_on(afterwards, repo):
    work = begin(repo.root, "a")
    repo.sh(f"echo fix >> calc.py; git commit -qam agent; {afterwards}")
    commit = built(work)
    assert land(work, commit) is None
    assert (commit.id == commit.parent) == (afterwards == ":")
    assert (repo.git("rev-parse", "HEAD^{tree}"), repo.status()) == (work.snapshot(), [])


@pytest.mark.parametrize(
    ("user", "agent", "reason"),
    [
        (":", ":", "changed nothing"),
        ("echo mine >> calc.py", "echo fix >> calc.py", "uncommitted ones in calc.py"),
        ("touch mine", "git clean -qf; touch new", "uncommitted ones in mine"),
        ("touch mine", "touch new; git add .; git commit -qm all", "your own changes to mine"),
        ("rm calc.py", "mkdir calc.py; touch calc.py/a", "your change to calc.py"),
        (":", "git switch -qc other; touch new", "switched"),
        ("git commit -qm two --allow-empty", "git reset -q HEAD^; touch new", "no longer holds"),
    ],
)
def test_work_is_left_uncommitted_with_the_reason(user, agent, reason, repo):
    repo.sh(user)
    work = begin(repo.root, "a")
    repo.sh(agent)
    assert reason in built(work).reason


@pytest.mark.parametrize(("then", "is_committed"), [(":", False), ("git commit -qam mine", True)])
def test_file_that_the_user_edited_during_a_halt_is_the_users_until_committed(
    then, is_committed, repo
):
    work = begin(repo.root, "a")
    repo.sh(f"echo mine >> calc.py; {then}")
    now = work.snapshot()
    edits = work.edits_since(work.baseline.tree, now)
    assert [edit.path for edit in edits] == ["calc.py"]
    work.set_aside(edits, now)
    repo.sh("echo fix >> calc.py")
    assert isinstance(built(work), Commit) == is_committed


def test_branch_that_moved_after_the_pass_is_left_alone(repo):
    work = begin(repo.root, "a")
    repo.write(FIX)
    commit = built(work)
    repo.git("commit", "-qm", "meanwhile", "--allow-empty")
    assert commit.id in land(work, commit).reason
    assert repo.git("log", "-1", "--format=%s") == "meanwhile"


def test_landing_that_was_cut_short_is_finished_later_and_keeps_newer_staging(repo):
    work = begin(repo.root, "a")
    repo.write(FIX)
    commit = Commit.model_validate_json(built(work).model_dump_json())
    (repo.root / ".git/index.lock").touch()
    with pytest.raises(GitError, match=r"index\.lock"):
        land(work, commit)
    repo.sh("rm .git/index.lock; echo mine >> new.py; git add new.py")
    assert land(work, commit) is None
    assert (repo.git("rev-parse", "HEAD"), repo.status()) == (commit.id, ["M  new.py"])
