import pytest

from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import Settings
from plugins.module_utils._gpufabric.state.devices import nvidia_gpus
from plugins.module_utils._gpufabric.state.jobs import busy_with


@pytest.fixture(scope="session", autouse=True)
def facts():
    """Of this machine, which the tests only read and compute on."""
    read = probe()
    if not nvidia_gpus(read) or "nvidia" not in read["modules"]["loaded"]:
        pytest.skip("this machine has no NVIDIA GPU with a loaded driver")
    if jobs := busy_with(read, Settings()):
        pytest.skip(f"this machine is busy: {jobs}")
    return read
