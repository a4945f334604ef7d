"""Local paths and object stores behind one interface."""

import contextlib
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa

from varitext.errors import UserError

if TYPE_CHECKING:
    import fsspec


_REQUESTS_AT_ONCE = 32
_CLIENTS = ("botocore", "aiobotocore", "aiohttp", "gcsfs", "google.auth", "google.api_core")
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
_WEB = ("http", "https")
_PASSING = re.compile(r"expired|rate ?limit|quota", re.IGNORECASE)
_SECRET = re.compile(r"://[^/]*:[^@]*@|\?.*(signature|sig|token|key|credential)[\w-]*=", re.IGNORECASE)


def is_local(url: str) -> bool:
    return "://" not in url


def full_url(url: str) -> str:
    """The one spelling of a place: an absolute path, or a URL with no slash at its end."""
    url = url.removeprefix("file://")
    return os.path.abspath(os.path.expanduser(url)) if is_local(url) else _without_secrets(url).rstrip("/")


def _without_secrets(url: str) -> str:
    """URLs go into shards, manifests and logs, so one that holds a secret is refused, and not repeated."""
    if _SECRET.search(url):
        scheme = url.partition("://")[0]
        raise UserError(f"A {scheme}:// address holds a credential. Give credentials in the environment instead.")
    return url


def locate(url: str, **options: Any) -> tuple["fsspec.AbstractFileSystem", str]:
    """The file system of a path or URL, and the path within it."""
    import fsspec

    if is_local(url):
        return fsspec.filesystem("file"), full_url(url)
    scheme = _without_secrets(url).partition("://")[0]
    if scheme in _WEB:  # Else a server may count the size in one encoding, and ranges in another.
        options["headers"] = fsspec.config.conf.get(scheme, {}).get("headers", {}) | {"Accept-Encoding": "identity"}
    try:
        return fsspec.core.url_to_fs(url, use_listings_cache=False, **options)
    except ImportError as error:
        remedy = f"Install varitext with its '{_EXTRAS[scheme]}' extra." if scheme in _EXTRAS else str(error)
        raise UserError(f"{url} needs a package that is not installed. {remedy}") from None
    except ValueError:
        raise UserError(f"{url}: {scheme}:// is not a known store. Give a path, or an s3:// or gs:// URL.") from None


def open_input(url: str) -> pa.NativeFile:
    """A seekable binary stream; a local file is read without the GIL. It may still have a store's gzip encoding."""
    if is_local(url):
        return pa.OSFile(url)
    filesystem, path = locate(url)
    file = filesystem.open(path, "rb")
    details = getattr(file, "details", {})
    if details.get("contentEncoding", "identity") != "identity" or details.get("size", 0) is None:
        file.close()
        file = _download(url)
    return pa.PythonFile(file, mode="r")


def _download(url: str) -> IO[bytes]:
    """A temporary copy of an object whose size and ranges do not count the bytes that its client would give."""
    # aiohttp would unpack it too, but does not notice when the packed data ends early.
    as_sent = {"auto_decompress": False}
    session = "client_kwargs" if url.partition("://")[0] in _WEB else "session_kwargs"
    options = locate(url)[0].storage_options.get(session) or {}
    filesystem, path = locate(url, **{session: options | as_sent})
    handle, copy = tempfile.mkstemp(prefix="varitext-")
    os.close(handle)
    try:
        # With headers of our own, gcsfs makes one request, and none for a range.
        filesystem.get_file(path, copy, headers={"Accept-Encoding": "gzip"})
        # Windows cannot remove an open file, and does so on closing it when given this flag.
        return open(copy, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_TEMPORARY", 0)))
    finally:
        with contextlib.suppress(OSError):
            os.unlink(copy)


def read(url: str, start: int = 0, end: int | None = None) -> bytes:
    if is_local(url):
        with open(url, "rb") as file:
            file.seek(start)
            return file.read(None if end is None else end - start)
    filesystem, path = locate(url)
    return filesystem.cat_file(path, start=start or None, end=end)


def write(url: str, data: bytes | pa.Buffer, drafts: str | None = None, durable: bool = False) -> None:
    """The file appears whole or not at all. On a disk it is first written beside its place, or in `drafts`."""
    if not is_local(url):
        filesystem, path = locate(url)
        filesystem.pipe_file(path, bytes(data))
        return
    draft = os.path.join(drafts or os.path.dirname(url), f".{uuid.uuid4().hex}")
    try:
        with _in_its_folder(draft, lambda: open(draft, "wb")) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        move(draft, url)
    except OSError:
        remove(draft)
        raise


def move(url: str, to: str) -> None:
    if is_local(url):
        _in_its_folder(to, lambda: os.replace(url, to))
        return
    filesystem, path = locate(url)
    filesystem.cp_file(path, locate(to)[1])
    filesystem.rm_file(path)


def _in_its_folder[R](path: str, make: Callable[[], R]) -> R:
    try:
        return make()
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return make()


def remove(url: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        if is_local(url):
            os.unlink(url)
        else:
            filesystem, path = locate(url)
            filesystem.rm_file(path)


def size(info: Mapping[str, Any]) -> int:
    """A web server may state none. Such a file counts as one byte, since it is not known to be empty."""
    return 1 if info.get("size") is None else info["size"]


def stamp(info: Mapping[str, Any]) -> str:
    """What tells one version of an object from the next, from the store's description of it."""
    for key in ("ETag", "etag", "generation", "mtime", "LastModified", "Last-Modified", "created"):
        if info.get(key):
            return str(info[key]).strip('"')
    return ""


def stat(url: str) -> tuple[int, str] | None:
    """A file's size and stamp, or None where there is no such file."""
    try:
        if is_local(url):
            status = os.stat(url)
            return status.st_size, str(status.st_mtime_ns)
        filesystem, path = locate(url)
        info = filesystem.info(path)
        return size(info), stamp(info)
    except (FileNotFoundError, NotADirectoryError):
        return None


def each[T, R](action: Callable[[T], R], items: Iterable[T], local: bool) -> list[R]:
    """`action` on each item: in turn on a disk, and many at once on an object store, where a request is slow."""
    if local:
        return [action(item) for item in items]
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(action, items))


def is_denial(error: Exception) -> bool:
    """Whether a store has refused these credentials, so that trying again cannot help."""
    if type(error).__module__.startswith(_CLIENTS):
        denied = getattr(error, "status" if hasattr(error, "status") else "code", None) in (401, 403)
    elif isinstance(error, OSError) and error.errno is None:  # A disk's errors have a number.
        denied = isinstance(error, PermissionError) or str(error).startswith("Forbidden")  # s3fs's, and gcsfs's
    else:
        return False
    return denied and not _PASSING.search(str(error).rpartition("\n")[2])


@contextlib.contextmanager
def client_errors_as(kind: type[Exception]) -> Iterator[None]:
    """The stores' clients raise errors of their own, and no OSError, for credentials and connections.

    A denial is always the user's to put right.
    """
    try:
        yield
    except Exception as error:
        if is_denial(error):
            cause = " ".join(str(error).split()).rstrip(".")
            raise UserError(
                f"The object store denies access: {cause}. Check your credentials and their rights."
            ) from None
        if not type(error).__module__.startswith(_CLIENTS):
            raise
        raise kind(f"The object store cannot be used: {error}. Check its address and your credentials.") from None
