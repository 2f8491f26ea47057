"""Objects in Google Cloud Storage, with application default credentials."""

from __future__ import annotations

import base64
import functools
import itertools
import mimetypes
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, TypeVar, cast

import google_crc32c
import requests
from google.api_core import exceptions
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption, InvalidResponse

from podlake.lake.errors import DeniedError, NotFoundError, PodlakeError, StorageError
from podlake.lake.storage.interface import BILLING_PROJECT, REQUESTS, File, in_parallel, matches

_Result = TypeVar("_Result")

_SPOOL_BYTES = 64 * 2**20
_TRANSFERS = 4
_PAGE_FILES = 1000
_TABLE = re.compile(r"(?s).*/data/[^/]+/")
_LISTED = "items(name,size,generation,crc32c,timeCreated),nextPageToken"


@functools.cache
def _client(process: int, emulator: str | None) -> Any:
    """One client for each process and endpoint; the arguments are the cache's key."""
    try:
        return Client(project=None)
    except DefaultCredentialsError as error:
        raise PodlakeError(
            "no Google credentials for gs://; run `gcloud auth application-default login` "
            "or set GOOGLE_APPLICATION_CREDENTIALS"
        ) from error


def _bucket_and_name(uri: str) -> tuple[Any, str]:
    """The client's bucket for a URI, and the object's name in it."""
    bucket, _, name = uri.removeprefix("gs://").partition("/")
    client = _client(os.getpid(), os.environ.get("STORAGE_EMULATOR_HOST"))
    try:
        return client.bucket(bucket, user_project=os.environ.get(BILLING_PROJECT) or None), name
    except ValueError as error:
        raise PodlakeError(f"{uri}: {error}") from error


@contextmanager
def _explained(uri: str) -> Iterator[None]:
    """Turn what Google's client raises in the block into a `StorageError` that names the file."""
    try:
        yield
    except exceptions.NotFound as error:
        raise NotFoundError(f"{uri}: no such bucket or object") from error
    except exceptions.Forbidden as error:
        raise DeniedError(f"{uri}: access denied; check the account's roles on the bucket") from error
    except DataCorruption as error:
        raise StorageError(f"{uri}: the bytes changed on the way (checksum mismatch)") from error
    except (exceptions.GoogleAPIError, GoogleAuthError, InvalidResponse, requests.RequestException) as error:
        cause = " ".join(str(error).split())
        if "requester pays" in cause.lower():
            cause = f"the bucket is requester-pays; name the project to bill in --billing-project or ${BILLING_PROJECT}"
        raise StorageError(f"{uri}: {cause}") from error


def _file(blob: Any) -> File:
    uri = f"gs://{blob.bucket.name}/{blob.name}"
    fingerprint = f"{blob.size}:{blob.crc32c or blob.generation}"
    return File(uri, blob.size, blob.generation, fingerprint, blob.time_created.timestamp(), not blob.crc32c)


@functools.lru_cache(2**14)  # A generation never changes, and a watch lists the same ones again and again.
def _with_checksum(file: File) -> File:
    """A listed object with its CRC32C, or as it is if it has been replaced since.

    A listing leaves out that of an object with a customer-managed key, but a request for the one object gives it.
    """
    bucket, name = _bucket_and_name(file.uri)
    with _explained(file.uri):
        blob = bucket.get_blob(name)
    return _file(blob) if blob is not None and blob.generation == file.generation else file


def _retry_if_corrupted(transfer: Callable[[], _Result]) -> _Result:
    """Run a transfer and give its result, trying again if its checksum fails.

    The client itself repeats a request that fails or is cut, but not one whose bytes were changed.
    """
    for _ in range(_TRANSFERS - 1):
        try:
            return transfer()
        except DataCorruption:
            continue
        except exceptions.BadRequest as error:  # How the server reports the same of an upload.
            if "crc32c" not in str(error).lower():
                raise
    return transfer()


def _glob(suffixes: Sequence[str]) -> str | None:
    """The `matchGlob` for names with one of some suffixes, in any letter case."""
    cased = (re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", suffix) for suffix in suffixes)
    return f"**.{{{','.join(cased)}}}" if suffixes else None


class GcsStorage:
    """The `Storage` for `gs://` URIs. That protocol describes the methods."""

    def canonical(self, uri: str) -> str:
        return uri

    def stat(self, uri: str) -> File | None:
        bucket, name = _bucket_and_name(uri)
        with _explained(uri):
            blob = bucket.get_blob(name) if name else None
        return None if blob is None else _file(blob)

    def stat_all(self, uris: Sequence[str]) -> dict[str, File]:
        tables = defaultdict(set)
        for uri in uris:
            tables[found[0] if (found := _TABLE.match(uri)) else uri].add(uri)
        files = {file.uri: file for listed in in_parallel(self._list_some, tables.values()) for file in listed}
        rest = in_parallel(self.stat, (uri for uri in uris if uri not in files))
        return files | {file.uri: file for file in rest if file}

    def _list_some(self, uris: set[str]) -> list[File]:
        """Those of some files that a listing shows before it has cost more than asking for each would."""
        if len(uris) == 1:
            return []
        listed = self._list(os.path.commonprefix(list(uris)), re.compile(".*"))  # noqa: RUF071 (any prefix will do)
        first = itertools.islice(listed, _PAGE_FILES * (1 + len(uris) // REQUESTS))
        return list(itertools.islice((file for file in first if file.uri in uris), len(uris)))

    def walk(self, uri: str, wanted: re.Pattern[str], suffixes: Sequence[str] = ()) -> Iterator[File]:
        return self._list(f"{uri}/", wanted, suffixes)

    def glob(self, pattern: str, wanted: re.Pattern[str], suffixes: Sequence[str] = ()) -> Iterator[File]:
        files = self._list(re.split(r"[*?\[]", pattern)[0], wanted, suffixes)
        return (file for file in files if matches(file.uri, pattern))

    def children(self, uri: str, wanted: re.Pattern[str]) -> list[File]:
        return [file for file in self.walk(uri, wanted) if file.uri.rpartition("/")[0] == uri]

    def _list(self, start: str, wanted: re.Pattern[str], suffixes: Sequence[str] = ()) -> Iterator[File]:
        """The objects whose URIs begin with `start`, and whose last part matches `wanted`."""
        bucket, prefix = _bucket_and_name(start)
        with _explained(start):
            for blob in bucket.list_blobs(prefix=prefix, match_glob=_glob(suffixes), fields=_LISTED):
                if wanted.fullmatch(blob.name.rpartition("/")[2]):
                    yield _file(blob)

    def read(self, uri: str, generation: int | None = None) -> bytes:
        bucket, name = _bucket_and_name(uri)
        with _explained(uri):
            # Raw, so that an object stored with gzip encoding still has its checksum verified.
            blob = bucket.blob(name, generation=generation)
            return cast(
                bytes, _retry_if_corrupted(lambda: blob.download_as_bytes(raw_download=True, checksum="crc32c"))
            )

    def read_range(self, uri: str, start: int, stop: int, generation: int | None = None) -> bytes:
        bucket, name = _bucket_and_name(uri)
        with _explained(uri):
            # Raw, or GCS would expand an object stored with gzip encoding, and ignore the range.
            blob = bucket.blob(name, generation=generation)
            return cast(bytes, blob.download_as_bytes(start=start, end=stop - 1, raw_download=True, checksum=None))

    def with_checksum(self, file: File) -> File:
        if file.lacks_checksum:
            with suppress(StorageError):  # As with a disabled key. Whoever reads the file will say so.
                return _with_checksum(file)
        return file

    def holds(self, file: File, content: bytes) -> bool:
        checksum = base64.b64encode(google_crc32c.value(content).to_bytes(4, "big")).decode()
        return file.size == len(content) and self.with_checksum(file).fingerprint == f"{len(content)}:{checksum}"

    @contextmanager
    def create(self, uri: str, replace: bool = False) -> Iterator[BinaryIO]:
        bucket, name = _bucket_and_name(uri)
        with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
            yield cast(BinaryIO, spool)
            upload = functools.partial(
                bucket.blob(name).upload_from_file,
                spool,
                rewind=True,
                size=spool.tell(),
                content_type=mimetypes.guess_type(name)[0],
                checksum="crc32c",
                if_generation_match=None if replace else 0,
            )
            # A name is random or has fixed content, so if it is taken, an earlier attempt wrote these very bytes.
            with _explained(uri), suppress(exceptions.PreconditionFailed):
                _retry_if_corrupted(upload)

    def delete(self, uri: str) -> None:
        bucket, name = _bucket_and_name(uri)
        with _explained(uri), suppress(exceptions.NotFound):
            bucket.blob(name).delete()
