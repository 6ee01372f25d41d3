"""With real models, which are downloaded once. The torch back end runs wherever its extra is installed."""

import importlib.util
import json

import pytest

from retrieval.semantic import encoders
from tests.transcripts import Claude

PARAPHRASE = "automobile repair costs"
HAS_EXTRA = importlib.util.find_spec("sentence_transformers") is not None
needs_extra = pytest.mark.skipif(not HAS_EXTRA, reason="the sentence-transformers extra is not installed")


@pytest.fixture
def archive(machine):
    del machine.env["THREADARK_SEMANTIC"]
    Claude("car", "2026-01-01T10:00:00").chat("The mechanic charged a fortune to fix my car.", "That is a lot.").save(
        machine
    )
    Claude("bread", cwd="/srv/food").chat("My sourdough loaf came out flat again.", "It proofed too long.").save(
        machine
    )
    machine.ingest()
    return machine


@pytest.fixture
def embedded(archive, model):
    assert archive.found(PARAPHRASE) == []
    assert archive.json("embed")["new"] == 4
    return archive


def test_a_paraphrase_is_found_and_nonsense_is_not(embedded):
    assert embedded.found(PARAPHRASE) == ["car"]
    assert embedded.found(PARAPHRASE, "--project", "shop") == ["car"]
    assert embedded.found(PARAPHRASE, "--project", "food") == []
    assert embedded.found(f'"{PARAPHRASE}"') == []
    assert embedded.found("xqzzy plugh") == []


def test_a_turns_conclusion_ranks_above_the_same_words_in_passing(archive, model):
    words = "The kettle leaks because its seal has perished."
    look = ("Bash", {"command": "ls"})
    Claude("concluded", "2026-01-10T10:00:00").user("hello there").tool(*look).reply(words).save(archive)
    Claude("passing").user("hello there").reply(words).tool(*look).save(archive)
    archive.run("ingest", "--embed")
    assert archive.found("why does the kettle leak")[:2] == ["concluded", "passing"]


def test_vectors_are_made_once_and_outlive_the_index(embedded):
    embedded.run("reindex")
    assert embedded.found(PARAPHRASE) == ["car"]
    Claude("again").chat("It proofed too long.", "Something quite new.").save(embedded)
    assert embedded.ingest()["new_threads"] == 1
    assert embedded.json("status")["semantic"]["pending"] == 1
    assert json.loads(embedded.run("ingest", "--embed", "--json").out)["new_events"] == 0
    assert embedded.json("status")["semantic"].items() >= {"active": True, "embedded": 5, "pending": 0}.items()


def test_only_the_first_search_says_that_vectors_are_missing(archive, model):
    archive.run("embed")
    Claude("more").chat("Something quite new.").save(archive)
    archive.ingest()
    notice = "Search by meaning covers about 80% of the archive so far. Keywords cover all of it."
    assert archive.search("sourdough loaf")["notices"] == [notice]
    assert archive.search("sourdough loaf")["notices"] == []


def test_setup_offers_meaning_and_a_refusal_holds_until_it_is_taken_back(archive, model):
    only_meaning = ("setup", "--yes", "--no-service", "--no-mcp", "--no-skill")
    assert "23 MB" in archive.run("setup").out
    archive.run(*only_meaning, "--no-meaning")
    archive.run(*only_meaning)
    assert archive.json("embed")["new"] == 0
    archive.run(*only_meaning, "--meaning")
    assert archive.found(PARAPHRASE) == ["car"]


def test_an_interrupted_embed_keeps_the_newest_and_resumes(embedded, monkeypatch):
    next(embedded.archive.glob("vectors/*.db")).unlink()
    real = encoders.OnnxEncoder.passages
    calls = []

    def stop_after_one(self, texts):
        calls.append(texts)
        if len(calls) > 1:
            raise KeyboardInterrupt
        return real(self, texts)

    with monkeypatch.context() as patch:
        patch.setattr("retrieval.semantic.embedding.CHUNK", 2)
        patch.setattr(encoders.OnnxEncoder, "passages", stop_after_one)
        embedded.run("embed", expect=1)
    assert calls[0] == ["It proofed too long.", "My sourdough loaf came out flat again."]
    assert embedded.json("embed")["new"] == 2


def test_turned_off_or_without_its_model_search_works_on_keywords(embedded):
    embedded.write(".threadark/config.toml", "[semantic]\nenabled = false")
    assert embedded.found(PARAPHRASE) == []
    assert "turned off" in embedded.run("status").out
    (embedded.archive / "config.toml").unlink()
    embedded.env["HF_HOME"] = str(embedded.home / "no-models")
    answer = json.loads(embedded.start("search", "--json", "the mechanic").communicate()[0])
    assert [result["session_id"] for result in answer["results"]] == ["car"]
    assert "has not been downloaded" in answer["notices"][0]
    assert b"search works on keywords" in embedded.start("status").communicate()[0]
    assert not list(embedded.home.glob("no-models/**/*.onnx"))


def test_a_download_that_fails_is_a_plain_error(archive):
    archive.env |= {"HF_HOME": str(archive.home / "no-models"), "HF_HUB_OFFLINE": "1"}
    process = archive.start("embed")
    error = process.communicate()[1].decode()
    assert (process.returncode, "Traceback" in error) == (1, False)
    assert "Search works on keywords" in error


def test_damaged_vectors_cost_only_meaning(embedded):
    next(embedded.archive.glob("vectors/*.db")).write_bytes(b"rubbish" * 100)
    assert embedded.found("the mechanic") == ["car"]
    assert "Cannot use the vectors" in embedded.problems()[0]


@pytest.mark.skipif(HAS_EXTRA, reason="the sentence-transformers extra is installed")
def test_another_model_needs_the_extra_and_never_uses_the_defaults_vectors(embedded):
    embedded.env["THREADARK_MODEL"] = "intfloat/e5-small-v2"
    assert embedded.found(PARAPHRASE) == []
    assert "needs Threadark's extra" in embedded.run("embed", expect=1).err


@needs_extra
def test_the_extra_runs_a_hub_model_and_a_local_folder_with_vectors_of_their_own(embedded):
    model = "sentence-transformers/all-MiniLM-L6-v2"
    encoders.encoder(model, download=True).model.save(str(embedded.home / "mine"))
    for name in (model, str(embedded.home / "mine")):
        embedded.env["THREADARK_MODEL"] = name
        assert embedded.found(PARAPHRASE) == []
        assert embedded.json("embed")["new"] == 4
        assert embedded.found(PARAPHRASE) == ["car"]
    assert len(list(embedded.archive.glob("vectors/*.db"))) == 3


@needs_extra
def test_the_extra_reranks_with_a_cross_encoder(embedded):
    question = "how many people live in Berlin"
    texts = [
        "How many people live in Berlin is a fine question.",
        "Berlin has a population of 3.5 million inhabitants.",
    ]
    Claude("berlin").chat(*texts).save(embedded)
    embedded.ingest("--embed")
    before = embedded.search(question)["results"][0]
    embedded.env["THREADARK_RERANKER"] = "cross-encoder/ms-marco-MiniLM-L6-v2"
    embedded.run("embed")
    after = embedded.search(question)["results"][0]
    assert [before["hits"][0]["snippet"], after["hits"][0]["snippet"]] == texts


def test_a_note_is_found_by_meaning(embedded):
    embedded.run("note", "bread", "The dentist pulled out my wisdom tooth.")
    assert embedded.json("embed")["new"] == 1
    for flags in ([], ["--project", "food"]):
        (result,) = embedded.search("oral surgery", *flags)["results"]
        assert result["hits"][0]["snippet"] == "The dentist pulled out my wisdom tooth."
