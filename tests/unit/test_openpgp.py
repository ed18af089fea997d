import shutil
import tempfile
from pathlib import Path

import pytest

from lab.payload import Signer
from lab.steps import KEY
from plugins.plugin_utils._controller.install import openpgp


@pytest.mark.skipif(not shutil.which("gpg"), reason="gpg is not installed")
@pytest.mark.parametrize("options", [[], ["--armor"]])
def test_fingerprints_and_armor_agree_with_gpg(options):
    # Not tmp_path: the agent's socket needs a short path.
    with tempfile.TemporaryDirectory() as home, Signer(home) as signer:
        file = Path(home, "key")
        signer.export(file, *options)
        keys = openpgp.keys_in(file.read_bytes())
        assert list(keys) == [signer.fingerprint]
        file.write_text(openpgp.armored(keys[signer.fingerprint]))
        assert signer.fingerprint in signer.gpg("--show-keys", "--with-colons", file)


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "no public key"), (b"<html>Sign in</html>", "not an OpenPGP key"), (KEY[:-1], "cut off")]
)
def test_what_is_no_key_is_refused(data, cause):
    with pytest.raises(ValueError, match=cause):
        openpgp.keys_in(data)
