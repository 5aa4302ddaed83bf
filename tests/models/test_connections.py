"""The environment's say in how an endpoint is reached: OpenAI's variables, proxies and certificates."""

import base64
import os
import select
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
import trustme
from support.endpoints import Endpoint, completion, serving

from evalnb import ChatModel, Prompt
from evalnb.errors import InvalidInputError, ServiceError

KEY = "the-key-from-the-environment"


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "SSL_CERT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def secure(tmp_path):
    """An endpoint behind TLS, signed by the authority in the file `secure.authority`."""
    authority, context, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Endpoint()
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url, server.authority = server.url.replace("http", "https"), tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(server.authority)
    with running(server):
        yield server


class Tunnel(StreamRequestHandler):
    def handle(self):
        target = self.rfile.readline().split()[1].decode()
        while self.rfile.readline().strip():
            pass
        self.server.targets.append(target)
        with socket.create_connection(("127.0.0.1", int(target.rpartition(":")[2]))) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {upstream: self.connection, self.connection: upstream}
            while (ready := select.select(list(other), [], [], 5)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)


@pytest.mark.parametrize(
    ("variable", "value", "header", "sent"),
    [
        ("OPENAI_API_KEY", KEY, "Authorization", f"Bearer {KEY}"),
        ("OPENAI_ORG_ID", "org-1", "OpenAI-Organization", "org-1"),
        ("OPENAI_PROJECT_ID", "proj-1", "OpenAI-Project", "proj-1"),
        ("OPENAI_CUSTOM_HEADERS", "X-Team: a\nX-Route: b:c", "X-Route", "b:c"),
    ],
)
def test_openais_variables_are_followed(endpoint, monkeypatch, variable, value, header, sent):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{endpoint.url}/v1/")
    monkeypatch.setenv("OPENAI_API_KEY", "another")
    monkeypatch.setenv(variable, value)
    ChatModel("local")("hello")
    (request,) = endpoint.requests
    assert request.path == "/v1/chat/completions"
    assert request.headers.get_all(header) == [sent]


def test_a_models_own_settings_win_over_the_variables(endpoint, monkeypatch):
    with serving() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
        ChatModel("local", base_url=endpoint.url, extra_headers={"openai-organization": "org-2"})("hello")
    (request,) = endpoint.requests
    assert request.headers.get_all("OpenAI-Organization") == ["org-2"]
    assert KEY not in str(request.headers)


def test_a_gateways_authorization_among_the_custom_headers_replaces_the_key(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer for-the-gateway")
    ChatModel("local", base_url=endpoint.url, api_key=KEY)("hello")
    assert endpoint.requests[0].headers.get_all("Authorization") == ["Bearer for-the-gateway"]


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_a_request_goes_through_the_proxy(endpoint, monkeypatch, variable):
    with serving() as proxy:
        proxy.reply = lambda request: completion("by proxy")
        monkeypatch.setenv(variable, proxy.url.replace("//", "//user:word@"))
        assert ChatModel("local", base_url=endpoint.url)("hello") == "by proxy"
    assert endpoint.url.endswith(proxy.requests[0].headers["Host"])
    assert proxy.requests[0].headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'user:word').decode()}"


def test_no_proxy_is_followed(endpoint, monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        ChatModel("local", base_url=endpoint.url)("hello")
    assert len(endpoint.requests) == 1


def test_an_unknown_certificate_stops_the_run_until_its_authority_is_named(ws, numbers, secure, monkeypatch):
    rows, prompt = numbers(2), Prompt("{{n}}", model=ChatModel("local", base_url=secure.url))
    with pytest.raises(ServiceError, match="(?i)certificate"):
        ws.run(rows, prompt, retries=0)
    assert secure.requests == []
    monkeypatch.setenv("SSL_CERT_FILE", str(secure.authority))
    assert list(ws.run(rows, prompt).to_frame().output) == ["0", "1"]


def test_a_missing_file_of_certificates_is_named(secure, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with pytest.raises(InvalidInputError, match="missing.pem"):
        ChatModel("local", base_url=secure.url)("hello")


def test_https_is_tunnelled_through_the_proxy(secure, monkeypatch):
    with running(ThreadingTCPServer(("127.0.0.1", 0), Tunnel)) as proxy:
        proxy.targets, proxy.daemon_threads = [], True
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.server_address[1]}")
        monkeypatch.setenv("SSL_CERT_FILE", str(secure.authority))
        assert ChatModel("local", base_url=secure.url)("hello") == "hello"
    assert proxy.targets == [f"127.0.0.1:{secure.server_port}"]


def test_a_login_in_the_url_is_sent_as_basic_authorization(endpoint):
    ChatModel("local", base_url=endpoint.url.replace("//", "//user:w%40rd@"))("hello")
    assert endpoint.requests[0].headers["Authorization"] == f"Basic {base64.b64encode(b'user:w@rd').decode()}"


@pytest.mark.slow
def test_a_program_that_called_a_model_on_any_loop_ends_in_silence(endpoint):
    program = f"""
import asyncio, evalnb
model = evalnb.ChatModel("local", base_url={endpoint.url!r})
model("hello")
asyncio.run(model.complete("hello"))
asyncio.new_event_loop().run_until_complete(model.complete("hello"))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr == ""
    assert len(endpoint.requests) == 3


@pytest.mark.parametrize(("is_elsewhere", "sent"), [(False, f"Bearer {KEY}"), (True, None)])
def test_a_redirect_is_followed_with_the_key_only_on_the_same_server(endpoint, is_elsewhere, sent):
    def moved(request):
        return completion("here") if request.path == "/moved" else (308, {}, {"Location": f"{target.url}/moved"})

    with serving() as other:
        target, endpoint.reply, other.reply = other if is_elsewhere else endpoint, moved, moved
        model = ChatModel("local", base_url=endpoint.url, api_key=KEY, extra_headers={"Cookie": "a=b"})
        assert model("hello") == "here"
    assert "Cookie" not in target.requests[-1].headers
    assert target.requests[-1].body == endpoint.requests[0].body
    assert target.requests[-1].headers.get("Authorization") == sent


def test_a_key_in_the_query_is_not_quoted_in_an_error():
    class NoHttp(StreamRequestHandler):
        def handle(self):
            self.rfile.readline()
            self.wfile.write(b"nonsense\r\n\r\n")

    with running(ThreadingTCPServer(("127.0.0.1", 0), NoHttp)) as server:
        model = ChatModel(
            "local", base_url=f"http://127.0.0.1:{server.server_address[1]}?note=it's&api_key=Zq85abcd%2BEFGHijkl%3D"
        )
        with pytest.raises(ServiceError) as raised:
            model("hello")
    assert "Zq85" not in str(raised.value)


def test_a_redirect_that_cannot_be_read_is_a_service_error(endpoint):
    endpoint.reply = lambda request: (308, {}, {"Location": "/moved\xe9"})
    with pytest.raises(ServiceError, match="could not be reached"):
        ChatModel("local", base_url=endpoint.url)("hello")


@pytest.mark.parametrize("header", ["api-key", "X-Api-Key", "Helicone-Auth", "Ocp-Apim-Subscription-Key"])
@pytest.mark.parametrize("way", [["same"], ["other"], ["same", "other"], ["other", "same"]])
@pytest.mark.parametrize("has_proxy", [False, True])
def test_a_key_in_a_header_of_its_own_stays_on_its_server(endpoint, header, way, has_proxy, monkeypatch):
    if has_proxy:
        monkeypatch.setenv("HTTPS_PROXY", endpoint.url)

    def moved(request):
        return (307, {}, {"Location": f"{ahead.pop(0).url}/moved"}) if ahead else completion("here")

    with serving() as other:
        ahead = [{"same": endpoint, "other": other}[step] for step in way]
        last, endpoint.reply, other.reply = ahead[-1], moved, moved
        model = ChatModel("local", base_url=endpoint.url, extra_headers={header: KEY, "X-Title": "evals"})
        assert model("hello") == "here"
    assert last.requests[-1].headers.get(header) == (None if "other" in way else KEY)
    assert last.requests[-1].headers["X-Title"] == "evals"


def test_redirects_that_never_end_are_a_service_error(endpoint):
    endpoint.reply = lambda request: (307, {}, {"Location": "/again"})
    with pytest.raises(ServiceError, match="redirects"):
        ChatModel("local", base_url=endpoint.url)("hello")


@pytest.mark.parametrize("written", ["Xq85abcd%2BEFGH%2Fijkl%3D", "Wq85abcd%2bEFGH", "Vq85abcd+EFGH/ijkl="])
def test_a_key_in_the_query_is_hidden_when_the_server_quotes_it_escaped(endpoint, written):
    endpoint.reply = lambda request: (404, f"No route for {request.path}?api_key={written}&v=2".encode())
    with pytest.raises(ServiceError) as raised:
        ChatModel("local", base_url=f"{endpoint.url}?api_key={written}&v=2")("hello")
    assert str(raised.value).endswith("?api_key=[hidden]&v=2")


@pytest.mark.parametrize("scheme", ["Bearer", "bearer", "Api-Key", "Token", "Basic", None])
def test_a_key_is_hidden_whatever_the_scheme_before_it(endpoint, scheme):
    endpoint.reply = lambda request: (401, {"error": f"Invalid: {request.headers['Authorization'].split()[-1]}"})
    if scheme:
        model = ChatModel("local", base_url=endpoint.url, extra_headers={"Authorization": f"{scheme} Uq85.{scheme}.x"})
    else:
        model = ChatModel("local", base_url=endpoint.url.replace("//", "//me:Uq85abcdEFGH@"))
    with pytest.raises(ServiceError) as raised:
        model("hello")
    assert str(raised.value).endswith("Invalid: [hidden]")
