"""The rails that the operator lists: in the inventory, in a file on the controller, or at a URL."""

from __future__ import annotations

import os
from typing import Callable

from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.documents import from_json, read_file
from ....module_utils._gpufabric.network.numbering import numbered_rails
from ....module_utils._gpufabric.network.wanted import Listed, addresses_by_scheme, likely_rail_count
from ....module_utils._gpufabric.settings import rails
from ....module_utils._gpufabric.settings.variables import Settings
from ..work.host import Host


def listed_rails(settings: Settings, fetch: Callable[[str], str] | None = None) -> tuple[Listed | None, list[str]]:
    """Return the rails, and notes on them. Without `fetch`, which asks through the host, a URL gives no rails."""
    if settings.fabric_network_file:
        source = os.path.abspath(os.path.expanduser(settings.fabric_network_file))
        try:
            document = from_json(read_file(source), source)
        except OSError as error:
            raise InputError(f"{source} cannot be read: {error.strerror}. Correct fabric_network_file.") from error
    elif settings.fabric_network_url and fetch:
        source = settings.fabric_network_url
        document = from_json(fetch(source), source)
    elif settings.fabric_network_url:
        return None, [f"The rails are fetched from {settings.fabric_network_url} when site runs."]
    else:
        return settings.fabric_network_rails, []
    given = rails.from_document(document, settings.fabric_network_fields, source)
    unmatched = rails.unmatched_fields(document, settings.fabric_network_fields)
    return given, [f"No rail in {source} has {listed(unmatched)}. Check fabric_network_fields."] if unmatched else []


def planned_addresses(host: Host) -> list[str]:
    """Return the addresses that the host is to get, or none if its own checks will refuse it."""
    facts, settings = host.facts, host.settings
    try:
        if not settings.fabric_network_scheme:
            return [rail["address"] for rail in listed_rails(settings, host.fetch)[0] or ()]
        numbers = [rail.number for rail in numbered_rails(facts, settings) if rail.number is not None]
        return addresses_by_scheme(settings, max(numbers) + 1 if numbers else likely_rail_count(facts, settings))
    except InputError:
        return []
