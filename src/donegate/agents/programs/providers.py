"""For programs that work with many providers, and name a model as `provider/model`."""

from donegate.agents.programs.base import Options
from donegate.errors import InputError

_KEYS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "google": "GEMINI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
}
CREDENTIALS = tuple(dict.fromkeys(_KEYS.values()))


def key_for(options: Options) -> dict[str, str]:
    """Only the key of the model's own provider, since the agent can read whatever its program is given."""
    if not options.model or not (options.base_url or "/" in options.model):
        raise InputError("this agent needs --model: as provider/model, or with --base-url by the endpoint's own name")
    provider = "openai" if options.base_url else options.model.partition("/")[0]
    return {name: key for name, key in options.credentials.items() if name == _KEYS.get(provider)}
