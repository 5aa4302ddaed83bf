"""Keeps API keys out of everything that is stored or shown."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit, urlunsplit

HIDDEN = "[hidden]"
_SHORTEST = 8  # shorter values are placeholders such as "none", and hiding them would garble messages
# A name says one of three things of its value: surely a credential, plainly data, or perhaps either.
_SECRET_NAME = re.compile(
    r"(?i)(api[_-]?key|secret|password|auth(orization|entication)?|cookie|token|(^|(?<!cache)[_-])key)$"
)
_CREDENTIAL_NAME = re.compile(
    r"(?i)(api[_-]?key|password|auth(orization|entication)|cookie"
    r"|(^|[_-])(api|app|access|admin|auth|bearer|client|license|private|refresh|secret|subscription"
    r"|anthropic|azure|cohere|gemini|github|google|groq|hf|mistral|openai|openrouter)[_-]?(key|token|secret))$"
)
_DATA_NAME = re.compile(
    r"(?i)(^|[_-])((answer|cache|column|context|dedup|field|foreign|group|idempotency|index|input|issue|item|label"
    r"|lookup|object|order|output|partition|primary|question|range|record|row|sort|text|ticket)[_-]key"
    r"|(bos|continuation|end|eos|mask|next|pad|page|sep|start|stop)[_-]?token)$"
)
# Words, paths, ids such as PROJ-1, and whatever is too short for a key.
_DATA = re.compile(
    r"(?![sprc]k[-_])(?:[a-z]{1,20}(?:[_./-][a-z]{1,20})*\d?|(?:[A-Z]{1,20}[_-]?)?[\d-]{0,12}|.{0,7}|.*\s.*)"
)
_KEY_SHAPES = re.compile(
    r"\b(sk|pk|rk)-[\w*-]{12,}|\b(hf|gsk|lsv2)_\w{16,}|\bAIza[\w-]{30,}"
    r"|(?<=Bearer )(?=\S*\d|\S{24})[\w.~+/=-]{12,}|(?<=://)[^/\s:@]+:[^/\s@]+(?=@)"
)
# As in api_key="…", environ["X_KEY"] = "…" and token: str = "…".
_ASSIGNED = re.compile(
    r"""(?i)(?P<before>(?P<name>api[_-]?key|secret|password|token|(?P<vague>key|auth))"""
    r"""["']?\]?(?:: ?[\w |]{1,30})?\s*[:=]\s*["'])"""
    r"""(?P<value>[^"'\s<>]{8,})"""
)
_SCHEME = re.compile(r"^[A-Za-z-]+ +(?=\S+$)")  # as in "Api-Key …"; a server quotes only what follows
_RANDOM = re.compile(r"(?=.*\d)\S{20,}")
_TOKEN = re.compile(r"(?<![^\W_])(?=[A-Za-z]*[0-9])(?=[0-9]*[A-Za-z])[A-Za-z0-9]{16}")
_known: set[str] = set()  # hidden in errors and descriptions
_certain: set[str] = set()  # hidden in outputs too, where hiding a mere word would change a score


def remember(key: str | None) -> None:
    if key and len(key) >= _SHORTEST:
        _known.add(key)
        if len(key) >= 12 and not key.isalpha():  # not a placeholder such as "anything" or "lm-studio"
            _certain.add(key)


def remember_among(fields: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Remember the keys among headers or a URL's query, and return the rest. What only looks like one may be an id."""
    rest = []
    for name, value in fields:
        if is_secret_name(name):
            remember(value.removeprefix("Bearer "))
            remember(_SCHEME.sub("", value))
        else:
            rest.append((name, value))
            if _TOKEN.search(value):
                _known.add(value.removeprefix("Bearer "))
    return rest


def remember_environment() -> None:
    for name, value in list(os.environ.items()):
        if is_secret_name(name) and _TOKEN.search(value):
            remember(value)


def is_secret_name(name: str) -> bool:
    """For a header or a variable, the name is enough."""
    return bool(_SECRET_NAME.search(name))


def hide_known(text: str) -> str:
    """For outputs: `text` without what is surely a key in use."""
    for key in tuple(_certain):
        text = text.replace(key, HIDDEN)
    return text


def _throughout(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _throughout(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_throughout(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def hide_known_in(value: Any) -> Any:
    """`hide_known` throughout a JSON value."""
    return _throughout(value, hide_known)


def hide_keys_in(value: Any) -> Any:
    """For prompts: `hide_known_in`, and also anything shaped like a key."""
    return _throughout(value, lambda text: _KEY_SHAPES.sub(HIDDEN, hide_known(text)))


def redact(text: str) -> str:
    """`text` without anything that may be a key: in use, in the environment, or assigned to a name like `password`."""
    in_environment = (os.environ.get(name, "") for name in os.environ if is_secret_name(name))
    for key in sorted({*_known, *in_environment}, key=len, reverse=True):
        text = _spellings(key).sub(HIDDEN, text) if len(key) >= _SHORTEST else text
    return _ASSIGNED.sub(_without_value, _KEY_SHAPES.sub(HIDDEN, text))


@lru_cache(maxsize=1024)
def _spellings(key: str) -> re.Pattern[str]:
    """As it is, or escaped as in a URL, which a server's error may quote."""

    def either(mark: re.Match[str]) -> str:
        return f"(?:(?i:%{ord(mark[0]):02x})|{'[ +]' if mark[0] == ' ' else re.escape(mark[0])})"

    return re.compile(re.sub(r"\W", either, key))


def _without_value(assigned: re.Match[str]) -> str:
    harmless = assigned["vague"] and not _RANDOM.fullmatch(assigned["value"])  # as in SORT_KEY = "question"
    return assigned[0] if harmless else assigned["before"] + HIDDEN


def may_be_key(name: str, value: Any) -> bool:
    if not isinstance(value, str) or not is_secret_name(name):
        return False
    if name.lower().startswith("x-"):  # a header
        return True
    if _DATA_NAME.search(name):  # unless it is long and random: a database's access key is its "primary key"
        return name.lower().endswith("key") and len(value) >= 24 and bool(_TOKEN.search(value))
    if name.lower().endswith("token"):
        return bool(re.fullmatch(r"[^\s<\[]{8,}", value))
    if name == "key":  # more often a field's name, as in key="answer"
        return bool(_RANDOM.fullmatch(value))
    if name.lower().endswith("key") and not _CREDENTIAL_NAME.search(name):
        return not _DATA.fullmatch(value)
    return True


def is_credential(name: str, value: Any) -> bool:
    """Whether `value` was surely given as a key, so that another in its place changes no result."""
    if not may_be_key(name, value):
        return False
    is_bare = name.strip("_").lower() in ("key", "token", "secret", "auth")
    return bool(_CREDENTIAL_NAME.search(name) or (is_bare and _TOKEN.search(value)))


def without_credentials(value: Any) -> Any:
    """For digests: a JSON value without its sure keys. What only looks like a key may decide a result, and stays."""
    if isinstance(value, dict):
        return {
            name: HIDDEN if is_credential(name, item) else without_credentials(item) for name, item in value.items()
        }
    if isinstance(value, list):
        return [without_credentials(item) for item in value]
    return hide_known(value) if isinstance(value, str) else value


def without_named_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """Headers or a query, where a name such as `X-Anything-Key` is enough to tell a key."""
    return {name: HIDDEN if is_secret_name(name) else value for name, value in fields.items()}


def source_without_credentials(source: str) -> str:
    def replaced(assigned: re.Match[str]) -> str:
        name = re.findall(r"\w+$", source[max(assigned.start() - 40, 0) : assigned.end("name")])[0]
        return assigned["before"] + HIDDEN if is_credential(name, assigned["value"]) else assigned[0]

    return hide_known(_ASSIGNED.sub(replaced, source))


def redact_all(value: Any) -> Any:
    """`redact` throughout a JSON value; text under a name such as `api_key` is hidden whole."""
    if isinstance(value, dict):
        return {name: HIDDEN if may_be_key(name, item) else redact_all(item) for name, item in value.items()}
    if isinstance(value, list):
        return [redact_all(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def public_url(url: str) -> str:
    """`url` without the login and query, where keys travel."""
    parts = urlsplit(url)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))
