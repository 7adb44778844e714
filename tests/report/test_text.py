from xml.etree import ElementTree

import cmarkgfm
from cmarkgfm.cmark import Options
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cubinet.report import document, text


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(st.text("`|\\<>&*_[]()!@:#~$a1", min_size=1, max_size=12))
@example("<img src=x onerror=alert(1)>")
@example("operator|(a) `x` @octocat www.example.com")
def test_a_name_stays_text_in_githubs_markdown(name):
    columns = [document.Column("Name"), document.Column("Next")]
    table = document.Table("t", "T", columns, [[name, "end"]])
    source = text.markdown(document.Document(name, [], [], [table]), 0)
    html = cmarkgfm.github_flavored_markdown_to_html(source, Options.CMARK_OPT_UNSAFE)
    page = ElementTree.fromstring(f"<page>{html}</page>")
    tags = {"page", "h2", "h3", "table", "thead", "tbody", "tr", "th", "td", "code"}
    assert {node.tag for node in page.iter()} <= tags
    cells = ["".join(cell.itertext()) for cell in page.iter("td")]
    assert cells == [name.replace("\\|", "\\ |"), "end"]


def test_a_name_cannot_start_a_line_or_move_the_cursor(saved, cubinet):
    out = cubinet("report", saved([{"name": "a\n::error::\x1b[2J"}])).out
    assert r"a\n::error::\x1b[2J" in out


def test_a_large_build_fits_a_job_summary(saved, cubinet):
    build = saved([{"name": "x" * 3000}] * 2000)
    out = cubinet("report", build, "--format=markdown").out
    assert len(out) < 50_000 and "### Kernels (15 of 2000)" in out
    assert cubinet("report", build, "--rows=0").out.count("x...x") == 2000
