import gzip

import pytest

from plugins.module_utils._gpufabric import limits
from plugins.module_utils._gpufabric.package_manager.index import of_repository
from plugins.module_utils._gpufabric.package_manager.scratch import SourceError

REPOMD = b"""<repomd xmlns="http://linux.duke.edu/metadata/repo">
<data type="primary"><location href="repodata/primary.xml.gz"/></data></repomd>"""
INDEXES = {
    "apt": b"Package: doca-ofed\nVersion: 3.2.3-1\n",
    "dnf": b"""<metadata xmlns="http://linux.duke.edu/metadata/common">
<package><name>doca-ofed</name><version ver="3.2.3" rel="1"/></package></metadata>""",
}


def read(manager, packed):
    return of_repository(manager, "http://mirror", ["doca-*"], lambda url: REPOMD if "repomd" in url else packed)


@pytest.mark.parametrize("manager", INDEXES)
def test_an_index_that_is_cut_off_or_is_a_web_page_is_called_damaged(manager):
    packed = gzip.compress(INDEXES[manager])
    assert read(manager, packed) == {"doca-ofed": ["3.2.3-1"]}
    for damaged in (packed[:30], packed[:12] + bytes(20) + packed[32:], b"<html>Sign in</html>"):
        with pytest.raises(SourceError, match="damaged package index"):
            read(manager, damaged)


@pytest.mark.parametrize("manager", INDEXES)
def test_one_that_unpacks_past_the_limit_is_refused(manager, monkeypatch):
    monkeypatch.setattr(limits, "PACKAGE_INDEX", 2**20)
    with pytest.raises(SourceError, match="larger than 1 MiB"):
        read(manager, gzip.compress(bytes(2**21)))
