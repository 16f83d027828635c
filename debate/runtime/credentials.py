"""Which key and which headers a server may see. Each goes to its own server alone."""

import os
import re
from urllib.parse import parse_qsl, urlsplit

import openai

from beliefs.errors import HawkdoveError
from debate.config.models import LLM, openai_url

_KEY_VARIABLES = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
    "api.deepseek.com": "DEEPSEEK_API_KEY",
    "api.groq.com": "GROQ_API_KEY",
    "api.mistral.ai": "MISTRAL_API_KEY",
    "api.together.xyz": "TOGETHER_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
}
"""Where each provider's own tools look for its key."""
_SHORTEST_SECRET = 8
"""Hiding anything shorter would garble ordinary words in replies."""


def _is_default(model: LLM) -> bool:
    return model.base_url.rstrip("/") == openai_url().rstrip("/")


def api_key(model: LLM) -> str | None:
    """The key in the variable that the user names, or else in the provider's usual one."""
    name = model.api_key_env
    if name is None and _is_default(model) and "OPENAI_API_KEY" in os.environ:
        name = "OPENAI_API_KEY"
    if name is None and urlsplit(model.base_url).scheme == "https":
        name = _KEY_VARIABLES.get(model.host)
    if name is None:
        return None
    key = os.environ.get(name, "").strip()
    # Someone may have given the key itself in place of its variable's name.
    variable = name if re.fullmatch(r"[A-Z][A-Z0-9_]*", name) else "that api_key_env names"
    if not key:
        raise HawkdoveError(
            f"{model.server} needs a key: set the environment variable {variable}, "
            "or name another server with --base-url."
        )
    if not (key.isascii() and key.isprintable()):
        raise HawkdoveError(f"The environment variable {variable} holds characters that no key has.")
    return key


def _custom_headers() -> dict[str, str]:
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"))
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


def header_overrides(model: LLM, key: str | None) -> dict[str, str | openai.Omit]:
    """What keeps the headers that the ``openai`` client takes from the environment away from other servers."""
    if _is_default(model) or model.host == "api.openai.com":
        return {}
    ambient = ["OpenAI-Organization", "OpenAI-Project", *_custom_headers()]
    own = {"Authorization": f"Bearer {key or 'none'}", "Content-Type": "application/json"}
    return {name: openai.Omit() for name in ambient if name.title() not in own} | own


def secrets(model: LLM, key: str | None) -> set[str]:
    """What a server might echo, and no journal or message may hold."""
    address = urlsplit(model.base_url)
    found = [key, address.password, *(value for _, value in parse_qsl(address.query))]
    found += [value.rpartition(" ")[2] for value in _custom_headers().values()]
    return {secret for secret in found if secret and len(secret) >= _SHORTEST_SECRET}
