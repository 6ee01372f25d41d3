"""A remote in an S3-compatible bucket."""

import base64
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import botocore.session
from botocore import exceptions
from botocore.config import Config

from ops.sync.stores.addresses import Bucket
from ops.sync.stores.base import RemoteError, Store, StoredObject

ATTEMPTS = 3
CONNECT_SECONDS = 7
READ_SECONDS = 30
BROKEN_DOWNLOAD = (exceptions.IncompleteReadError, exceptions.ResponseStreamingError)

GIVE_KEYS = (
    "Put its keys in ~/.aws/credentials, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. "
    "The background service sees only the file."
)
CHECK_KEYS = "Check the keys in ~/.aws/credentials or in the AWS_ variables, and renew them if they have expired."
FREE_SPACE = "Free some space in the bucket or raise its quota, and sync again."
TRY_LATER = "Check the network and the endpoint, and sync again."
NAME_REGION = "Add the bucket's region to the address, as in ?region=eu-west-1."
REMEDY_BY_CODE = {
    "NoSuchBucket": "Check the bucket's name, or create the bucket.",
    "AccessDenied": "Give these keys s3:ListBucket, s3:GetObject, s3:PutObject and s3:DeleteObject on the bucket.",
    "InvalidAccessKeyId": CHECK_KEYS,
    "SignatureDoesNotMatch": CHECK_KEYS,
    "ExpiredToken": CHECK_KEYS,
    "InvalidToken": CHECK_KEYS,
    "RequestTimeTooSkewed": "Set this machine's clock, and sync again.",
    "AuthorizationHeaderMalformed": NAME_REGION,
    "PermanentRedirect": NAME_REGION,
    "InvalidObjectState": "Restore the bucket's objects from cold storage, and turn off the rule that moves them.",
    "QuotaExceeded": FREE_SPACE,
    "XMinioAdminBucketQuotaExceeded": FREE_SPACE,
}
REMEDY_BY_STATUS = {401: CHECK_KEYS, 403: CHECK_KEYS, 507: FREE_SPACE}
# The library's own messages are not shown, since some of them quote a request's headers.
FAILURES: tuple[tuple[Any, str, str], ...] = (
    ((exceptions.NoCredentialsError, exceptions.PartialCredentialsError), "there are no keys for it", GIVE_KEYS),
    (exceptions.ProfileNotFound, "there is no such AWS profile", "Add it to ~/.aws/credentials, or name another."),
    (exceptions.ConfigParseError, "a file in ~/.aws is not valid", "Mend it, and save it as UTF-8 with no BOM."),
    ((exceptions.SSOError, exceptions.TokenRetrievalError), "its sign-in has expired", "Run `aws sso login`."),
    (exceptions.CredentialRetrievalError, "the profile did not yield any keys", GIVE_KEYS),
    (
        exceptions.SSLError,
        "its certificate is not trusted",
        "Name your authority's file as ca_bundle in ~/.aws/config.",
    ),
    ((exceptions.ConnectionError, exceptions.ReadTimeoutError), "the server does not answer", TRY_LATER),
    ((exceptions.ConnectionClosedError, *BROKEN_DOWNLOAD), "the connection broke", TRY_LATER),
)


class BucketStore(Store):
    def __init__(self, bucket: Bucket, *, known: bool) -> None:
        super().__init__(str(bucket), known=known)
        self.bucket = bucket
        self.root = f"{bucket.prefix}/" if bucket.prefix else ""
        self.client: Any = None

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            yield
        except (exceptions.BotoCoreError, exceptions.ClientError, ValueError) as error:
            cause, remedy = _diagnosis(error)
            raise RemoteError(f"{self.address} cannot be {action}: {cause}.", remedy) from None

    def _open(self) -> None:
        session = _session_without_metadata(self.bucket.profile)
        if session.get_credentials() is None:
            raise exceptions.NoCredentialsError
        # The first request is a small one, so a server that is silent need not be waited for as after an upload.
        with closing(self._new_client(session, attempts=2, read_seconds=CONNECT_SECONDS)) as impatient:
            first = impatient.list_objects_v2(Bucket=self.bucket.name, Prefix=self.root, MaxKeys=1)
        self.client = self._new_client(session, attempts=ATTEMPTS, read_seconds=READ_SECONDS)
        self._count()
        if self.known and not (first.get("Contents") or first.get("IsTruncated")):
            raise self._vanished("Check that these keys and this endpoint lead to the same bucket as before.")

    def _new_client(self, session: Any, *, attempts: int, read_seconds: int) -> Any:
        config = Config(
            retries={"mode": "standard", "total_max_attempts": attempts},
            connect_timeout=CONNECT_SECONDS,
            read_timeout=read_seconds,
            max_pool_connections=self.at_once,
            # Many servers other than Amazon's refuse the newer checksums. `_put` sends the MD5, which all know.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        return session.create_client(
            "s3",
            region_name=self.bucket.region or os.environ.get("AWS_REGION") or None,
            endpoint_url=self.bucket.endpoint or None,
            config=config,
        )

    def _close(self) -> None:
        if self.client:
            self.client.close()

    def _list(self, folder: str, prefix: str) -> Iterator[StoredObject]:
        # A page has at most 1,000 objects, and may have fewer though more follow.
        pages = self.client.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=self.bucket.name, Prefix=self.root + prefix):
            self._count()
            for listed in page.get("Contents", ()):
                yield StoredObject(listed["Key"].removeprefix(self.root), listed["Size"])

    def _get(self, name: str) -> bytes | None:
        # The library repeats a request that fails, but not a download that breaks off.
        for _ in range(ATTEMPTS - 1):
            with suppress(*BROKEN_DOWNLOAD):
                return self._download(name)
        return self._download(name)

    def _download(self, name: str) -> bytes | None:
        try:
            answer = self.client.get_object(Bucket=self.bucket.name, Key=self.root + name)
        except self.client.exceptions.NoSuchKey:
            return None
        with closing(answer["Body"]) as body:
            self._refuse_if_too_big(name, answer.get("ContentLength", 0))
            return bytes(body.read())

    def _put(self, name: str, data: bytes) -> None:
        digest = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        self.client.put_object(Bucket=self.bucket.name, Key=self.root + name, Body=data, ContentMD5=digest)

    def _delete(self, name: str) -> None:
        with suppress(self.client.exceptions.NoSuchKey):  # Amazon does not mind, but other servers do.
            self.client.delete_object(Bucket=self.bucket.name, Key=self.root + name)


def _session_without_metadata(profile: str) -> Any:
    """Left alone, the library asks a cloud's metadata address for keys, and waits for it on any other machine."""
    # This is its only switch for the two indirect ways there: `credential_source`, and `defaults_mode = auto`.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    session = botocore.session.Session(profile=profile or None)
    providers = session.get_component("credential_provider")
    providers.remove("iam-role")
    providers.remove("container-role")
    return session


def _diagnosis(error: Exception) -> tuple[str, str]:
    """Returns the cause and the remedy."""
    if isinstance(error, exceptions.ClientError):
        code = re.sub(r"\W", "", error.response.get("Error", {}).get("Code") or "")[:60]
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        remedy = REMEDY_BY_CODE.get(code) or REMEDY_BY_STATUS.get(status, TRY_LATER)
        return f"the server answered {code or status}", remedy
    for kinds, cause, remedy in FAILURES:
        if isinstance(error, kinds):
            return cause, remedy
    return f"the request failed ({type(error).__name__})", "Check the address, the AWS_ variables and ~/.aws."
