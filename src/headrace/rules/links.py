"""Ask whether URLs are alive."""

from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import HTTPRedirectHandler, Request, build_opener

from headrace import __version__

_AT_ONCE = 8


class _StayPut(HTTPRedirectHandler):
    """A redirect mostly leads to a sign-in page, and always to a host that nobody listed."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


def dead_links(urls: list[str], seconds: float) -> dict[str, str]:
    """What is wrong with each dead URL, as the end of a sentence."""
    urls = [url for url in urls if url.strip().lower().startswith(("http://", "https://"))]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        faults = pool.map(lambda url: _fault(url, seconds), urls)
        return {url: fault for url, fault in zip(urls, faults, strict=True) if fault}


def _fault(url: str, seconds: float) -> str | None:
    try:
        address = quote(url.strip(), safe="%/:=&?~#+!$,;'@()*[]")
        request = Request(address, headers={"User-Agent": f"headrace/{__version__}"})
        build_opener(_StayPut).open(request, timeout=seconds).close()
    except HTTPError as error:
        error.close()
        is_dead = error.code in (404, 410) or error.code >= 500
        return f"answers with status {error.code}" if is_dead else None
    except (OSError, HTTPException, ValueError) as error:
        return f"gives no answer ({getattr(error, 'reason', error)})"
    return None
