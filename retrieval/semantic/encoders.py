"""The two back ends that turn text into vectors, and the re-ranker. Only `download=True` may use the network."""

import importlib.util
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from conversations.lib.errors import ArchiveError
from retrieval.semantic.settings import DEFAULT_MODEL

Vectors = NDArray[np.float32]

MAX_TOKENS = 256
BATCH = 8

# Nothing may leave the machine. These must be set before the libraries load.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
os.environ.setdefault("HF_HUB_VERBOSITY", "error")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


class ModelError(ArchiveError):
    pass


class Encoder(Protocol):
    def passages(self, texts: Sequence[str]) -> Vectors: ...

    def query(self, text: str) -> Vectors: ...


class OnnxEncoder:
    """The default model, without torch."""

    def __init__(self, *, download: bool) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer, weights = _default_files(download=download)
        onnxruntime.disable_telemetry_events()
        self.tokenizer = Tokenizer.from_file(tokenizer)
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.tokenizer.enable_padding()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = 0 if download else 1  # One query is not worth a pool of threads.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def passages(self, texts: Sequence[str]) -> Vectors:
        # Texts of like length go together, since a batch is padded to its longest.
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        batches = [
            self._encode([texts[at] for at in order[start : start + BATCH]]) for start in range(0, len(order), BATCH)
        ]
        return np.concatenate(batches)[np.argsort(order)]

    def query(self, text: str) -> Vectors:
        return self._encode([text]).ravel()

    def _encode(self, texts: list[str]) -> Vectors:
        encoded = self.tokenizer.encode_batch(texts)
        ids = np.array([text.ids for text in encoded])
        mask = np.array([text.attention_mask for text in encoded])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        # A sum serves as well as a mean, since only the direction is kept.
        return np.asarray((self.session.run(None, inputs)[0] * mask[..., None]).sum(axis=1), dtype=np.float32)


def _default_files(*, download: bool) -> list[str]:
    import huggingface_hub as hub

    files = []
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        cached = hub.try_to_load_from_cache(DEFAULT_MODEL, name)
        if not (isinstance(cached, str) or download):
            raise FileNotFoundError("it has not been downloaded")
        files.append(cached if isinstance(cached, str) else str(hub.hf_hub_download(DEFAULT_MODEL, name)))
    return files


class TorchEncoder:
    """Any model of the hub, or a local folder, on a GPU if there is one."""

    def __init__(self, model: str, *, download: bool) -> None:
        self.model = _from_extra("SentenceTransformer", model, download=download)

    def passages(self, texts: Sequence[str]) -> Vectors:
        return np.asarray(self.model.encode_document(list(texts), show_progress_bar=False), dtype=np.float32)

    def query(self, text: str) -> Vectors:
        return np.asarray(self.model.encode_query(text, show_progress_bar=False), dtype=np.float32)


class Reranker:
    def __init__(self, model: str, *, download: bool) -> None:
        self.model = _from_extra("CrossEncoder", model, download=download)

    def scores(self, query: str, texts: Sequence[str]) -> Vectors:
        return np.asarray(
            self.model.predict([(query, text) for text in texts], show_progress_bar=False), dtype=np.float32
        )


def _check_extra(model: str) -> None:
    if importlib.util.find_spec("sentence_transformers") is None:
        raise ModelError(
            f"The model {model} needs Threadark's extra `sentence-transformers`. Install it, or use the default model."
        )


def _from_extra(kind: str, model: str, *, download: bool) -> Any:
    _check_extra(model)
    import sentence_transformers

    return getattr(sentence_transformers, kind)(str(Path(model).expanduser()), local_files_only=not download)


@contextmanager
def _loading(model: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # The hub, the network and each runtime have errors of their own.
        cause = next(iter(str(error).splitlines()), repr(error)).rstrip(".")
        raise ModelError(
            f"Cannot load the model {model}: {cause}. Search works on keywords until `threadark embed` succeeds."
        ) from error


def check(model: str, *, download: bool = False) -> None:
    """Raises unless a model is at hand, as far as can be told without the seconds that it takes to load torch."""
    with _loading(model):
        if model == DEFAULT_MODEL:
            _default_files(download=download)
        else:
            _check_extra(model)


@cache
def encoder(model: str, *, download: bool = False) -> Encoder:
    with _loading(model):
        return OnnxEncoder(download=download) if model == DEFAULT_MODEL else TorchEncoder(model, download=download)


@cache
def reranker(model: str, *, download: bool = False) -> Reranker:
    with _loading(model):
        return Reranker(model, download=download)
