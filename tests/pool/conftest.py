import pytest

from tests.support.hosts import Host


@pytest.fixture
def hosts(user_home, cluster):
    url = cluster.url(cluster.new_database())
    hosts = [Host(user_home, name, url) for name in "abc"]
    yield hosts
    for host in hosts:
        host.close()
