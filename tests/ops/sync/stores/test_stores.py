from ops.sync import stores


def test_objects_are_stored_listed_and_deleted(tmp_path):
    with stores.connect(str(tmp_path / "remote"), known=False) as store:
        assert store.list() == []
        store.put_many([("a/1.age", b"one"), ("a/b/2.age", b"two"), ("ab", b"")])
        assert [stored.name for stored in store.list("a/")] == ["a/1.age", "a/b/2.age"]
        store.delete("a/1.age")
        assert list(store.get_many(["a/1.age", "a/b/2.age"])) == [("a/1.age", None), ("a/b/2.age", b"two")]
