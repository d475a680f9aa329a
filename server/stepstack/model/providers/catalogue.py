"""Looks up a hosted model's window and prices in genai-prices, and prices a reply."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stepstack.core.settings import Settings
from stepstack.model.providers.adapter import Counts
from stepstack.model.providers.address import Address, maker_of

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


@dataclass(frozen=True)
class CatalogueEntry:
    provider: "Provider"
    model: "ModelInfo"

    @property
    def window(self) -> int | None:
        return self.model.context_window

    def cost(self, counts: Counts) -> float:
        """Return the list price in dollars, with cached tokens at their own prices."""
        from genai_prices import Usage

        usage = Usage(
            input_tokens=counts.prompt,
            cache_read_tokens=counts.cache_read,
            cache_write_tokens=counts.cache_write,
            output_tokens=counts.completion,
        )
        return float(self.model.calc_price(usage, self.provider).total_price)


def find_in_catalogue(address: Address, model: str) -> CatalogueEntry | None:
    """Return the host's entry for the model, or else its maker's, as for a gateway.

    The catalogue is slow to import, so a model that cannot be in it does not import it.
    """
    name = model.rpartition("/")[2]
    maker = maker_of(name)
    places: list[tuple[str, str | None, str | None]] = []
    if address.url.startswith("https:") and not address.is_loopback:
        places.append((model, None, address.url))
    if maker:
        places.append((name, maker.id, None))
    for reference, provider_id, url in places:
        from genai_prices.data_snapshot import get_snapshot

        with suppress(LookupError):
            found = get_snapshot().find_provider_model(reference, None, provider_id, url)
            return CatalogueEntry(*found)
    return None


def cost_by_settings(counts: Counts, settings: Settings) -> float:
    """Return the cost in dollars at the user's own prices."""
    cached_price = settings.price_input if settings.price_cached is None else settings.price_cached
    return (
        (counts.prompt - counts.cache_read) * settings.price_input
        + counts.cache_read * cached_price
        + counts.completion * settings.price_output
    ) / 1e6
