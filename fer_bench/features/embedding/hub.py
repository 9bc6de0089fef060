"""Getting a model's files from the Hugging Face hub, and telling whether a folder holds all of them."""

import re
from collections.abc import Callable
from pathlib import Path

from fer_bench.core.errors import InputError, describe

CONFIG, WEIGHTS = "config.json", "model*.safetensors"
# An image processor's settings are in the first, or under `image_processor` in the second, which then counts.
IMAGE_PROCESSOR, PROCESSOR = "preprocessor_config.json", "processor_config.json"


def hub_folder(name: str, revision: str | None, states_its_input: Callable[[Path], bool]) -> Path:
    """The hub client's copy, named after its commit. A whole one is used as it is, so that it needs no connection."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, CONFIG, revision=revision)
        if isinstance(config, str) and has_weights(folder := Path(config).parent):
            if states_its_input(folder):
                return folder
            # Another program fetched the network alone. The rest must come from the same commit.
            revision = folder.name
        wanted = [CONFIG, IMAGE_PROCESSOR, PROCESSOR, WEIGHTS]
        return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
    except InputError:
        raise
    except Exception as error:
        # The client passes on the errors of its HTTP library, which changes between its releases.
        raise InputError(
            f"{name}{f' at revision {revision}' if revision else ''} is no folder here, and its files could not all be "
            f"fetched from Hugging Face ({describe(error)}). "
            "Check the name and the connection, or copy the model's folder here and give its path."
        ) from None


def has_weights(folder: Path) -> bool:
    """And their configuration. Large models come in parts, named as in model-00001-of-00003.safetensors."""
    parts = list(folder.glob(WEIGHTS))
    counted = re.search(r"-of-(\d+)$", parts[0].stem) if parts else None
    return (folder / CONFIG).is_file() and len(parts) >= (int(counted[1]) if counted else 1)
