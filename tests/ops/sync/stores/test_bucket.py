import os
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ops.sync import stores
from tests.remote_servers import DUMMY_KEYS, serving

EMPTY_LISTING = (200, b"<ListBucketResult></ListBucketResult>")


def refusal(status, code):
    quoted = DUMMY_KEYS["AWS_ACCESS_KEY_ID"]
    return status, f"<Error><Code>{code}</Code><Message>About {quoted}</Message></Error>".encode()


@contextmanager
def scripted(*answers):
    """A server that gives these answers in turn, and then repeats the last. Yields its URL and the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, *promised = answers[min(len(requests), len(answers) - 1)]
            requests.append(self.headers)
            self.send_response(status)
            self.send_header("Content-Length", str(promised[0] if promised else len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = answer

        def log_message(self, *_):
            pass

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as url:
        yield url, requests


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)


def connect(endpoint):
    return stores.connect(stores.canonical(f"s3://bucket?endpoint={endpoint}"), known=False)


def drop_keys():
    for name in DUMMY_KEYS:
        del os.environ[name]


def test_a_listing_of_over_a_thousand_objects_is_whole(user, s3):
    bucket = s3.new_bucket()
    for number in range(1001):
        bucket.plant(f"o{number}", b"")
    with stores.connect(bucket.address, known=True) as store:
        assert len(store.list()) == 1001
        assert store.traffic.requests == 3


@pytest.mark.parametrize(
    "config",
    ["", "[default]\ndefaults_mode = auto\nrole_arn = arn:aws:iam::1:role/r\ncredential_source = Ec2InstanceMetadata"],
)
def test_without_keys_it_says_so_and_asks_no_metadata_service(user, config):
    drop_keys()
    user.write(".aws/config", config)
    with scripted((404, b"")) as (url, requests):
        # Were the guard to fail, the library would ask this test's server, and no other.
        for name in ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_ENDPOINT_URL"):
            os.environ[name] = url
        with pytest.raises(stores.RemoteError, match=r"keys.*~/\.aws/credentials"), connect(url):
            pass
    assert requests == []


def test_the_profile_and_the_endpoint_of_the_shell_are_remembered_for_the_service(user):
    drop_keys()
    user.write(".aws/credentials", "[work]\r\naws_access_key_id = WORKKEY\r\naws_secret_access_key = dummy\r\n")
    with scripted(EMPTY_LISTING) as (url, requests):
        os.environ.update(AWS_PROFILE="work", AWS_ENDPOINT_URL=url, AWS_REGION="eu-north-1")
        address = stores.canonical("s3://bucket/ark")
        assert address == f"s3://bucket/ark?endpoint={url}&profile=work"
        del os.environ["AWS_PROFILE"], os.environ["AWS_ENDPOINT_URL"]
        with stores.connect(address, known=False):
            assert "Credential=WORKKEY/" in requests[0]["Authorization"]
            assert "/eu-north-1/" in requests[0]["Authorization"]


@pytest.mark.parametrize(
    ("status", "code", "remedy"),
    [
        (403, "AccessDenied", "s3:PutObject"),
        (403, "InvalidAccessKeyId", "Check the keys"),
        (404, "NoSuchBucket", "create the bucket"),
        (507, "XMinioStorageFull", "Free some space"),
        (503, "SlowDown", "sync again"),
    ],
)
def test_a_refusal_has_its_remedy_and_quotes_no_key(user, status, code, remedy):
    with (
        scripted(EMPTY_LISTING, refusal(status, code)) as (url, _),
        connect(url) as store,
        pytest.raises(stores.RemoteError, match=f"{code}.*{remedy}") as failure,
    ):
        store.put("a", b"x")
    assert "DUMMY" not in str(failure.value)


def test_a_busy_server_and_a_broken_download_are_tried_again(user):
    cut_short = (200, b"who", 5)
    with scripted(EMPTY_LISTING, refusal(503, "SlowDown"), cut_short, (200, b"whole")) as (url, _), connect(url) as s:
        assert s.get("a") == b"whole"


def test_a_server_that_is_not_there_is_reported(user, unused_port):
    with pytest.raises(stores.RemoteError, match="does not answer"), connect(f"http://127.0.0.1:{unused_port}"):
        pass


def test_a_server_that_is_not_s3_is_reported(user):
    with scripted((200, b"<html><p>Welcome")) as (url, _), pytest.raises(stores.RemoteError), connect(url):
        pass
