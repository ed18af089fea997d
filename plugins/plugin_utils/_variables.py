"""The check of a host's variables that comes before any change."""

from __future__ import annotations

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.fabric.override import checked_syntax
from ..module_utils._gpufabric.findings import NoSafePlanError
from ..module_utils._gpufabric.settings.variables import normalise
from ._action import Action, is_live, public
from ._controller.run.preflight import stop_on
from ._controller.work import templates


def checked_variables(action: Action, *, driver: bool = True) -> Data:
    """Return what is registered as `_rdma_variables`. Raises InputError with every bad variable."""
    settings = normalise(action.given(driver=driver))
    stop_on(action.typos(driver=driver))
    templates.replacements(settings)
    try:
        if settings.hca:
            checked_syntax(settings.hca)
    except NoSafePlanError as error:
        raise InputError(str(error)) from error
    return {"settings": public(settings), "live": is_live(settings)}
