"""Downloads a recipe's public files, resuming where it stopped and checking each one."""

from __future__ import annotations

import hashlib
import http.client
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from metatron_envs.motions.clip import LARGEST_FILE
from metatron_envs.motions.recipe import Source

_TIMEOUT_SECONDS = 60
_PARTIAL_CONTENT, _RANGE_NOT_SATISFIABLE = 206, 416


def _matches(path: Path, source: Source) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == source.sha256


def fetch(source: Source, folder: Path, host: str) -> bool:
    """Get `host/repo/commit/path`. Returns False if the file was there already."""
    if urllib.parse.urlsplit(host).scheme not in ("http", "https"):
        raise ValueError(f"host must begin with https:// or http://; got {host!r}")
    path = folder / source.file
    if path.exists():
        if not _matches(path, source):
            raise OSError(f"{path} is not the recipe's file; move it away to fetch that")
        return False
    url = "/".join([host.rstrip("/"), urllib.parse.quote(f"{source.repo}/{source.commit}/{source.path}")])
    partial = path.with_name(f".{path.name}.partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    try:
        _download(url, partial)
    except (OSError, http.client.HTTPException) as error:
        raise OSError(f"{source.file}, from {url}: {error}") from error
    if not _matches(partial, source):
        partial.unlink()
        raise OSError(f"{source.file}, from {url}: its checksum is not the recipe's, so it was discarded")
    partial.replace(path)
    return True


def _download(url: str, partial: Path) -> None:
    done = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={done}-"} if done else {})
    try:
        response = urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        if done and error.code == _RANGE_NOT_SATISFIABLE:  # It was whole already.
            return
        raise
    with response, partial.open("ab" if response.status == _PARTIAL_CONTENT else "wb") as file:
        while chunk := response.read(1 << 16):
            file.write(chunk)
            if file.tell() > LARGEST_FILE:
                raise OSError(f"it is larger than the limit of {LARGEST_FILE >> 20} MiB")
        if response.length:
            raise OSError(f"the connection closed {response.length} bytes early; run again to resume")
