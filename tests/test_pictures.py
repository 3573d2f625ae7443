"""Graphviz and an HTML parser read back what irpy draws."""

import json
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import irpy
from irpy import cli

pytestmark = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")

NAMES = ['a"b', "a\\", "\\N\\l", "<script>alert(1)</script>", "&lt;&", "{x|y}", "]; x -> y [", "a: b", "é\n"]


def nest(m, name="nest"):
    f = m.add_function(name, m.context.function_type(m.context.void, [m.context.i64]))
    b = irpy.Builder(f.add_block("entry"))
    with b.for_range(0, f.args[0]) as i, b.for_range(0, i):
        pass
    b.ret()
    return f


def laid_out(dot):
    return json.loads(subprocess.check_output(["dot", "-Tjson0"], input=dot.encode()))


def svg_lines(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return [(it.text or "").replace("\xa0", " ").strip() for it in texts]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_the_graph_has_every_edge_and_a_box_for_each_loop(m):
    f = nest(m)
    graph = laid_out(f.draw().dot)
    boxes = [it for it in graph["objects"] if it["label"].startswith("loop, depth")]
    assert [len(box["nodes"]) for box in boxes] == [len(loop.blocks) for loop in irpy.LoopInfo(f).loops]
    assert len(graph["edges"]) == sum(len(block.successors) for block in f.blocks)
    assert sum("penwidth" in edge for edge in graph["edges"]) == 2


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text(m, name):
    f = nest(m, name)
    f.blocks[1].name = f.args[0].name = name
    shown = svg_lines(f.draw().svg)
    assert all(str(inst).strip() in shown for inst in f.instructions if len(str(inst)) <= 100)
    assert str(f.blocks[1]).strip().split("  ")[0].split(" ; preds")[0] in shown
    assert len(laid_out(f.draw().dot)["edges"]) == sum(len(block.successors) for block in f.blocks)
    for code in (m, f):
        page = Page(code._repr_html_())
        assert page.text.strip() == str(code).strip() and page.tags == {"div", "pre", "span"}


def test_a_switch_names_its_cases_and_a_long_block_is_cut():
    body = "".join(f"%v{k} = add i8 %x, 1 " for k in range(5000))
    m = irpy.parse(
        f"define void @f(i8 %x) {{ {body} switch i8 %x, label %a [i8 1, label %b i8 -2, label %b] a: ret void b: ret void }}"
    )
    assert {"default", "1, -2", "; 4954 more lines"} <= set(svg_lines(m.function("f").draw().svg))
    assert "more lines" in Page(m._repr_html_()).text


def test_unfinished_and_erased_code(m):
    f = m.add_function("f", m.context.function_type(m.context.void, []))
    with pytest.raises(irpy.IRValueError, match="with a body"):
        f.draw()
    f.add_block()
    assert "edges" not in laid_out(f.draw().dot)
    f.erase()
    assert f._repr_html_() is None


def test_the_command_picks_functions_and_the_format(m, tmp_path, capsys):
    nest(m, "first"), nest(m, "second")
    m.save(source := str(tmp_path / "in.ll"))
    assert cli.main(["cfg", source, "-f", "second", "-o", str(tmp_path / "out.svg")]) == 0
    assert [it for it in svg_lines((tmp_path / "out.svg").read_text()) if "define" in it] == [
        "define void @second(i64 %0)"
    ]
    assert cli.main(["cfg", source]) == 0 and capsys.readouterr().out.count("define") == 2
    assert cli.main(["cfg", source, "-f", "third"]) == 1 and "'third'" in capsys.readouterr().err


def test_a_missing_program_is_named(m, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(irpy.UnsupportedError, match="`dot`"):
        _ = nest(m).draw().svg
