import sys

import pytest

from retrieval.symbols import parsing
from retrieval.symbols.names import Name

SOURCES = {
    "a.py": ("LIMIT = 3\nclass Cart:\n    @property\n    def total(self):\n        x = 1\n", "LIMIT Cart Cart.total"),
    "a.js": ("export const pay = () => 1;\nclass Cart { add() {} drop = () => {} }", "pay Cart Cart.add Cart.drop"),
    "a.ts": ("interface Item {}\ntype Id = string;\nexport abstract class Cart { #add() {} }", "Item Id Cart Cart.add"),
    "a.tsx": ("const Row = memo(() => <b />);\nfunction App() { const go = () => <Row />; }", "Row App App.go"),
    "a.go": ("package a\nconst Max = 1\ntype Cart[T any] struct{}\nfunc (c *Cart[T]) Add() {}\n", "Max Cart Cart.Add"),
    "a.rs": ("struct Cart<T>(T);\nimpl<T> Pay for Cart<T> { fn pay() {} }\nmod m { fn f() {} }", "Cart Cart.pay m.f"),
    "a.java": ("class Cart { Cart() {} void add() {} void add(int n) {} }", "Cart Cart.Cart Cart.add"),
    "a.c": (
        "typedef struct { int n; } cart;\nstatic char *name(int n) { return 0; }\nint declared(void);",
        "cart name",
    ),
    "a.cpp": ("namespace s { class Cart { void a() {} }; }\nint &s::Cart::b() {}", "s.Cart s.Cart.a s.Cart.b"),
    "a.cs": ("namespace S { class Cart { int N { get; } void Add() {} } }", "S.Cart S.Cart.N S.Cart.Add"),
    "a.rb": ("module S\n  class Cart\n    def self.empty?; end\n  end\nend\n", "S S.Cart S.Cart.empty?"),
    "a.php": ("<?php\nfunction pay() {}\nclass Cart { function add() {} }", "pay Cart Cart.add"),
    "a.kt": ("class Cart {\n    fun add() {}\n}\n", "Cart Cart.add"),
    "a.sh": ("deploy() { true; }\n", "deploy"),
    "broken.py": ("def whole():\n    pass\n\n)))) ???\n", "whole"),
}


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_are_found_with_qualified_names(path):
    source, expected = SOURCES[path]
    assert [symbol.name for symbol in parsing.symbols_in(path, source.encode())] == expected.split()


def digest(source):
    return parsing.symbols_in("a.py", source.encode())[-1].sha256


def test_a_digest_follows_the_definition_and_not_its_place():
    original = digest("def pay():\n    return 1\n")
    assert digest("import os\r\nif os:\r\n    def pay():\r\n\r\n        return 1\r\n") == original
    assert digest("def pay():\n    return 2\n") != original
    assert digest("@cache\ndef pay():\n    return 1\n") != original


@pytest.mark.parametrize("written", ["add", "Cart::add", "Cart#add", "(*Cart).add", "cart.Cart.add", "cart.go:add()"])
def test_a_name_may_be_qualified_in_any_languages_way(written):
    assert Name.parse(written).fits("shop/cart.go", "Cart.add")


@pytest.mark.parametrize("written", ["Add", "Cart", "art.add", "Order.add", "art.go:add"])
def test_a_name_fits_only_whole_parts(written):
    assert not Name.parse(written).fits("shop/cart.go", "Cart.add")


def test_a_missing_grammar_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter_ruby", None)
    parsing._grammar.cache_clear()
    with pytest.raises(parsing.MissingGrammarError, match=r"threadark\[symbols\]"):
        parsing.symbols_in("a.rb", b"")
