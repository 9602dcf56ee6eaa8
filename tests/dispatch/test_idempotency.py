from hypothesis import given
from hypothesis import strategies as st

from ralph.domain.dispatch.idempotency import RootsByKey

KEYS = ["a", "b", "manifest:", "manifest:a", "manifest:b", "manifest:manifest:a"]


@given(st.lists(st.tuples(st.sampled_from(KEYS), st.sampled_from([None, *KEYS]))))
def test_each_key_names_its_own_lineage_whatever_the_refs(jobs):
    roots, plain = RootsByKey(), {}
    for root, (key, ref) in enumerate(jobs, 1):
        roots.add(key, ref, root)
        plain[key] = root
    assert [*map(roots.get, [None, *KEYS])] == [*map(plain.get, [None, *KEYS])]
