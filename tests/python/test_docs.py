"""The manual's Python, and the notebook, run and give what they show."""

import doctest
import re
import sys

from conftest import ROOT, library


def test_the_examples_of_the_python_page_give_what_it_shows():
    outcome = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False)
    assert outcome.failed == 0 and outcome.attempted > 20


def test_the_python_of_the_readme_runs():
    names = {}
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[0], names)
    assert len(names["series"]) == 100 and names["series"]["spread"][-1] > 9


def test_the_notebook_finds_the_litter_size_that_fits(monkeypatch):
    nbclient, nbformat = library("nbclient"), library("nbformat")
    monkeypatch.setenv("PATH", sys.prefix + "/bin", prepend=":")
    folder = ROOT / "client/examples/voles"
    notebook = nbformat.read(folder / "voles.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert not any("Warning" in output.get("text", "") for output in outputs)
    assert abs(int(re.findall(r"give (\d+) voles", outputs[-1]["text"])[0]) - 400) < 30
