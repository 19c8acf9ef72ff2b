"""HTTP, with retries, a size limit, and no address in any error that a library words."""

import os
from collections.abc import Iterator
from http.client import responses

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from headrace import __version__
from headrace.core.invocation import Invocation
from headrace.deps.declared import PackageError, masked

DOWNLOAD_BYTES = 512 << 20
_TIMEOUT_SECONDS = 30
_RETRY = Retry(
    total=3,
    backoff_factor=0.2,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,
)
_CAUSES = (
    (requests.exceptions.SSLError, "its certificate could not be verified"),
    (requests.exceptions.ProxyError, "the proxy could not be reached"),
    (requests.Timeout, f"there was no answer in {_TIMEOUT_SECONDS} seconds"),
    (requests.ConnectionError, "the connection failed"),
    (ValueError, "it is not an http or https address"),
)


class NotFound(PackageError):
    pass


class Damaged(PackageError):
    """What arrived is incomplete, so another attempt may do better."""


def download(invocation: Invocation, url: str) -> Iterator[bytes]:
    shown = masked(url, invocation)
    lead, size = f"Cannot download {shown}", 0
    invocation.emit("PackageDownload", "debug", f"GET {shown}")
    try:
        with requests.Session() as session:
            session.headers["User-Agent"] = f"headrace/{__version__}"
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
            response = session.get(url, stream=True, timeout=_TIMEOUT_SECONDS)
            if (status := response.status_code) != 200:
                kind = NotFound if status == 404 else PackageError
                raise kind(f"{lead}: the server answered {status} {responses.get(status, '')}.")
            for chunk in response.iter_content(1 << 16):
                if (size := size + len(chunk)) > DOWNLOAD_BYTES:
                    raise PackageError(f"{lead}: it is larger than {DOWNLOAD_BYTES >> 20} MiB.")
                if invocation.cancelled.is_set():
                    raise PackageError(f"{lead}: stopped.")
                yield chunk
    except requests.exceptions.ChunkedEncodingError:
        raise Damaged(f"{lead}: the transfer broke off.") from None
    except (requests.RequestException, ValueError) as error:
        causes = (cause for kind, cause in _CAUSES if isinstance(error, kind))
        raise PackageError(f"{lead}: {next(causes, type(error).__name__)}.") from None


def save(invocation: Invocation, url: str, folder: str) -> str:
    with open(path := os.path.join(folder, "download"), "wb") as file:
        file.writelines(download(invocation, url))
    return path
