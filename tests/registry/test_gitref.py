import pytest

from ontick_registry.errors import Invalid
from ontick_registry.gitref import is_remote, parse_ref


@pytest.mark.parametrize(
    ("source", "parts"),
    [
        ("Example.org/team/repo", ("https://example.org/team/repo", "", "")),
        ("example.org/team/repo/a/b@v1", ("https://example.org/team/repo", "a/b", "v1")),
        ("example.org/team/repo@release/1.0", ("https://example.org/team/repo", "", "release/1.0")),
        ("git@example.org:Team/repo.git//a/@main", ("git@example.org:Team/repo.git", "a", "main")),
        ("git@alias:repo", ("git@alias:repo", "", "")),
        ("ssh://Ada@example.org:2222/srv/repo//a", ("ssh://Ada@example.org:2222/srv/repo", "a", "")),
        ("https://example.org/group/sub/repo/@v2", ("https://example.org/group/sub/repo", "", "v2")),
        ("file:///srv/my repo//a/manifest.md@v1", ("file:///srv/my repo", "a", "v1")),
    ],
)
def test_forms(source, parts):
    assert is_remote(source) and parse_ref(source) == parts


@pytest.mark.parametrize("source", ["backup.sh", "./example.org/a/b", "reports/weekly", "~/a.b/c", "/a.b/c/d", "../x"])
def test_local_paths(source):
    assert not is_remote(source)


@pytest.mark.parametrize(
    "source",
    [
        "--upload-pack=touch x",
        "ext::sh -c date",
        "http://example.org/a/b",
        "git://example.org/a/b",
        "ssh://-oProxyCommand=date/a",
        "git@-oProxyCommand=date:a",
        "git@example.org:-a",
        "example.org/a/b@--help",
        "example.org/a/b@v1..v2",
        "example.org/a/b@",
        "example.org/a/b/../c",
        "file:///repo//a/.git",
        "file:///repo\n",
        "my.scripts/backup.sh",
        "https://ada:hunter2@example.org/a/b",
    ],
)
def test_refusals(source):
    assert is_remote(source)
    with pytest.raises(Invalid) as caught:
        parse_ref(source)
    assert "hunter2" not in str(caught.value)
