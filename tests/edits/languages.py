"""Makes files in many languages from named parts, so that a test can send some or all of them."""

from dataclasses import dataclass
from string import Template

NAMES = ["total", "price", "width", "retry", "label", "owner", "depth", "color", "limit"]


@dataclass(frozen=True)
class Language:
    path: str
    part: str
    """A template with `$name` and `$value`."""
    between: str = "\n"
    head: str = ""
    tail: str = ""

    def text(self, values: dict[str, int], *, wrapped: bool = True) -> str:
        parts = [Template(self.part).safe_substitute(name=n, value=v) for n, v in values.items()]
        body = self.between.join(parts).removesuffix("\n") + "\n"
        return self.head + body + self.tail if wrapped else body


def _in_class(path: str, header: str, body: str, head: str, tail: str = "}\n") -> Language:
    return Language(path, f"    {header}\n        {body}\n    }}\n", "\n", head, tail)


LANGUAGES = [
    Language("a.py", "def $name(x):\n    y = x + $value\n    return y\n", "\n\n"),
    Language("a.js", "function $name(x) {\n  return x + $value;\n}\n"),
    Language("a.ts", "export const $name = (x: number) => {\n  return x + $value;\n};\n"),
    Language("a.go", "func $name(x int) int {\n\treturn x + $value\n}\n", head="package a\n\n"),
    Language("a.rs", "fn $name(x: u32) -> u32 {\n    x + $value\n}\n"),
    Language("a.c", "int $name(int x)\n{\n    return x + $value;\n}\n"),
    _in_class("A.java", "int $name(int x) {", "return x + $value;", "class A {\n"),
    _in_class("A.cs", "public int $name(int x)\n    {", "return x + $value;", "class A\n{\n"),
    _in_class("A.kt", "fun $name(x: Int): Int {", "return x + $value", "class A {\n"),
    _in_class("A.swift", "func $name(_ x: Int) -> Int {", "return x + $value", "struct A {\n"),
    _in_class("A.scala", "def $name(x: Int): Int = {", "x + $value", "object A {\n"),
    _in_class("a.dart", "int $name(int x) {", "return x + $value;", "class A {\n"),
    _in_class("A.php", "public function $name($x) {", "return $x + $value;", "<?php\nclass A {\n"),
    Language("a.rb", "  def $name(x)\n    x + $value\n  end\n", "\n", "class A\n", "end\n"),
    Language(
        "a.ex", "  def $name(x) do\n    x + $value\n  end\n", "\n", "defmodule A do\n", "end\n"
    ),
    Language("a.lua", "local function $name(x)\n  return x + $value\nend\n"),
    Language("a.pl", "sub $name {\n    return shift() + $value;\n}\n"),
    Language("a.R", "$name <- function(x) {\n  x + $value\n}\n"),
    Language("a.sh", '$name() {\n  echo "$1" $value\n}\n', head="#!/bin/sh\n\n"),
    Language("a.ps1", "function Get-$name {\n    $args[0] + $value\n}\n"),
    Language("a.hs", "$name :: Int -> Int\n$name x = x + $value\n"),
    Language("a.clj", "(defn $name [x]\n  (+ x $value))\n"),
    Language("a.ml", "let $name x =\n  x + $value\n"),
    Language(
        "A.vue", "function $name() {\n  n.value += $value\n}\n", "\n", "<script>\n", "</script>\n"
    ),
    Language("a.sql", "CREATE TABLE $name (\n  size INT DEFAULT $value\n);\n"),
    Language("a.tf", 'variable "$name" {\n  default = $value\n}\n'),
    Language("a.proto", "message $name {\n  int32 size = $value;\n}\n"),
    Language("a.css", ".$name {\n  z-index: $value;\n  margin: 0;\n}\n"),
    Language(
        "a.html", '    <p id="$name">$value</p>\n', "", "<html>\n  <body>\n", "  </body>\n</html>\n"
    ),
    Language("a.xml", "  <$name>$value</$name>\n", "", "<config>\n", "</config>\n"),
    Language("a.json", '  "$name": $value', ",\n", "{\n", "}\n"),
    Language("b.json", '"$name": {"size": $value}', ", ", "{", "}\n"),
    Language("a.yml", "  $name:\n    size: $value\n    shown: true\n", "", "services:\n"),
    Language("a.toml", "[$name]\nsize = $value\n"),
    Language("a.ini", "$name = $value\n", "", "[main]\n"),
    Language("a.csv", "$name,$value\n", ""),
    Language("Makefile", "$name:\n\techo $value\n"),
    Language("Dockerfile", "ENV $name=$value\n", "", "FROM debian:13\n"),
    Language("requirements.txt", "$name==$value\n", ""),
    Language("a.md", "## The $name\n\nIt is $value by default.\n", head="# Manual\n\n"),
    Language("a.rst", "The $name\n---------\n\nIt is $value by default.\n"),
]
