import os

import pytest

from ralph.adapters.loop.git import WorkTree, begin, find_root
from ralph.domain.errors import InputError
from ralph.domain.loop.repository import Baseline
from support.repositories import BROKEN_CALC, Repository

USERS_WORK = """
echo staged >> calc.py; echo new > staged.txt; git add .; echo unstaged >> calc.py
rm test_calc.py; mkdir -p notes .oh-my-pi; echo idea > notes/idea; echo plan > .oh-my-pi/plan.md
"""


def changed(work):
    return {c.path: c.status for c in work.changes(work.baseline.tree, work.snapshot())}


def test_folder_outside_git_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(InputError, match="git init"):
        find_root(tmp_path)


def test_unfinished_merge_is_refused(repo):
    repo.sh("git switch -qc side; git commit -qm side --allow-empty; git switch -q main")
    repo.git("merge", "--no-ff", "--no-commit", "side")
    with pytest.raises(InputError, match="merge is under way"):
        begin(repo.root, "a")


def test_saved_work_is_never_overwritten(repo):
    begin(repo.root, "a")
    with pytest.raises(InputError, match="another loop"):
        begin(repo.root, "a")


def test_watching_touches_no_index_branch_or_stash(repo):
    repo.sh(USERS_WORK)
    index, status = (repo.root / ".git/index").read_bytes(), repo.status()
    work = begin(repo.root, "a")
    work.keep(work.snapshot(), "1-executing")
    assert changed(work) == {}
    assert ((repo.root / ".git/index").read_bytes(), repo.status()) == (index, status)
    assert repo.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/stash").split() == [
        "refs/heads/main"
    ]


def test_users_work_comes_back_after_reset_clean_and_gc(repo):
    repo.sh(USERS_WORK)
    view = "git status --porcelain -uall; git diff; git diff --cached; cat notes/* .oh-my-pi/*"
    before = repo.sh(view)
    work = begin(repo.root, "a")
    repo.sh("git reset -q --hard; git clean -qfdx; git gc -q --prune=now")
    assert work.disturbed(work.snapshot()) == [
        "calc.py",
        "notes/idea",
        "staged.txt",
        "test_calc.py",
    ]
    repo.sh(work.baseline.restore_command)
    assert repo.sh(view) == before
    assert changed(work) == {}


def test_staging_that_an_agent_overwrites_counts_as_disturbed(repo):
    repo.sh("echo staged >> calc.py; git add .; echo unstaged >> calc.py")
    work = begin(repo.root, "a")
    repo.sh("touch new; git add -A")
    assert work.disturbed(work.snapshot()) == ["calc.py"]


@pytest.mark.parametrize(
    "trick",
    [
        "git update-index --assume-unchanged calc.py",
        "git update-index --skip-worktree calc.py",
        "mkdir -p .git/info; echo calc.py > .git/info/exclude",
        "git config core.ignoreStat true; git config core.splitIndex true; git add .",
    ],
)
@pytest.mark.parametrize("before_start", [False, True])
def test_index_flags_and_settings_hide_no_edit(trick, before_start, repo):
    if before_start:
        repo.sh(trick)
    work = begin(repo.root, "a")
    repo.sh(f"{':' if before_start else trick}; echo edit >> calc.py")
    assert changed(work) == {"calc.py": "modified"}


def test_edits_of_one_size_within_one_second_are_all_seen(repo):
    work = begin(repo.root, "a")
    trees = {work.baseline.tree}
    for sign in "+*/%&":
        repo.write({"calc.py": BROKEN_CALC["calc.py"].replace("-", sign)})
        trees.add(work.snapshot())
    assert len(trees) == 6


def test_file_that_was_ignored_stays_out_when_its_rule_goes(repo):
    repo.write(
        {".gitignore": ".env\nbuild/\n*.log\n", ".env": "k", "build/a": "", "logs/a.log": ""}
    )
    work = begin(repo.root, "a")
    repo.write({".gitignore": "", "logs/README": "new"})
    assert changed(work) == {".gitignore": "modified", "logs/README": "added"}


def test_files_under_new_ignore_rules_are_reported_as_hidden(repo):
    repo.write({".gitignore": "*.log\n"})
    work = begin(repo.root, "a")
    repo.write({"new.log": "", ".cache/.gitignore": "*", ".cache/CACHEDIR.TAG": ""})
    assert work.hidden() == []
    repo.write({"t/.gitignore": "*", "t/conftest.py": "", ".git/info/exclude": "*x", ":(x": ""})
    assert changed(work) == {}
    assert {c.path for c in work.hidden()} == {"t/.gitignore", "t/conftest.py", ":(x"}


def test_skill_folder_is_not_watched_even_if_tracked(repo):
    repo.sh("mkdir .oh-my-pi; echo a > .oh-my-pi/plan; git add .; git commit -qm plan")
    repo.write({".oh-my-pi/plan": "edited"})
    work = begin(repo.root, "a")
    assert work.baseline.tree == repo.git("rev-parse", "HEAD^{tree}")
    repo.sh("rm -r .oh-my-pi; mkdir .oh-my-pi; touch .oh-my-pi/other")
    assert changed(work) == {}


def test_odd_names_modes_links_and_a_file_turned_folder(repo):
    work = begin(repo.root, "a")
    names = ["a b", "new\nline", "-rf", ":(top)*", '"é"']
    repo.write(dict.fromkeys(names, "odd\n"))
    repo.sh("rm calc.py; mkdir calc.py; ln -s nowhere calc.py/link; chmod +x test_calc.py")
    assert changed(work) == dict.fromkeys([*names, "calc.py/link"], "added") | {
        "calc.py": "deleted",
        "test_calc.py": "modified",
    }
    start, tree = work.baseline.tree, work.snapshot()
    starred = [change for change in work.changes(start, tree) if "*" in change.path]
    assert work.diff(start, tree, only=starred).count("diff --git") == 1


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such a name")
def test_resumed_loop_sees_the_same_tree_with_names_that_are_not_utf8(repo):
    repo.write({".gitignore": "*.o\n", os.fsdecode(b"\xff.o"): ""})
    work = begin(repo.root, "a")
    repo.write({".gitignore": "", os.fsdecode(b"caf\xe9"): ""})
    resumed = WorkTree(repo.root, Baseline.model_validate_json(work.baseline.model_dump_json()))
    assert resumed.snapshot() == work.snapshot()
    assert changed(resumed) == {".gitignore": "modified", "caf\\xe9": "added"}


def test_sparse_checkout_has_deleted_nothing(tmp_path):
    repo = Repository.create(tmp_path / "sparse", {"in/a": "", "out/b": ""})
    repo.git("sparse-checkout", "set", "--sparse-index", "in")
    work = begin(repo.root, "a")
    repo.write({"in/a": "edit"})
    assert work.baseline.tree == repo.git("rev-parse", "HEAD^{tree}")
    assert changed(work) == {"in/a": "modified"}


def test_nested_repository_counts_only_if_the_loop_made_it(repo):
    Repository.create(repo.root / "mine")
    work = begin(repo.root, "a")
    repo.sh("echo x > mine/calc.py; git init -q app; echo x > app/main; git worktree add -q other")
    assert changed(work) == {"app/main": "added"}


def test_edits_inside_a_submodule_and_new_submodules_change_the_tree(repo, tmp_path):
    library = Repository.create(tmp_path / "library")
    add = f"git -c protocol.file.allow=always submodule -q add {library.root}"
    repo.sh(f"{add} lib; git commit -qm lib; git config submodule.lib.ignore all")
    work = begin(repo.root, "a")
    assert changed(work) == {}
    repo.sh(f"echo edit >> lib/calc.py; {add} extra")
    assert changed(work) == {"lib": "modified", "extra": "added", ".gitmodules": "modified"}
    assert work.snapshot() == work.snapshot()


def test_no_driver_attribute_or_setting_shapes_a_diff(repo):
    work = begin(repo.root, "a")
    repo.write({".gitattributes": "calc.py -diff", ".git/info/attributes": "test_calc.py diff=x"})
    for setting in ("diff.x.binary true", "diff.external false", "color.ui always"):
        repo.git("config", *setting.split())
    repo.write({"calc.py": f"key = 'ghp_{'a' * 30}'\n", "test_calc.py": "pass\n"})
    repo.write({"a.lock": "line\n" * 200_000})
    diff = work.diff(work.baseline.tree, work.snapshot())
    assert "\n-assert add(1, 2) == 3\n" in diff
    assert "\n+key = '[secret removed]'\n" in diff
    assert len(diff) < 50_000


def test_patch_rebuilds_the_tree_in_a_sha256_repository(tmp_path):
    repo = Repository.create(tmp_path / "new", BROKEN_CALC, "--object-format=sha256")
    work = begin(repo.root, "a")
    repo.write({"image": "\0\1\2", "calc.py": "no end of line"})
    tree = work.snapshot()
    (tmp_path / "patch").write_bytes(work.patch(tree))
    repo.sh("git reset -q --hard; git clean -qf; git apply ../patch")
    assert work.snapshot() == tree
