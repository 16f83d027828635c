import re
from pathlib import Path

import pytest
from scripted_server import ScriptedServer

NOTEBOOKS = sorted((Path(__file__).resolve().parents[2] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


@each_notebook
def test_stored_outputs_are_whole_and_clean(path):
    nbformat = pytest.importorskip("nbformat")
    notebook = nbformat.read(path, 4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert any("image/png" in output.get("data", ()) for output in outputs(notebook))
    for output in outputs(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr"
        text = output.get("text") or output.data["text/plain"]
        assert not re.search(r"NOT CONVERGED|it/s|(?<![\w.])/\w+/\w+", text)


@pytest.mark.slow
@each_notebook
def test_runs_with_few_draws(path, tmp_path, monkeypatch, request):
    import nbclient
    import nbformat

    notebook = nbformat.read(path, 4)
    monkeypatch.setenv("HAWKDOVE_QUICK", "1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with ScriptedServer(keep=False) as server:
        if NOTEBOOKS.index(path) >= 3:
            monkeypatch.setenv("HAWKDOVE_DATA", str(request.getfixturevalue("shared")))
            monkeypatch.setenv("HAWKDOVE_BASE_URL", server.url)
            monkeypatch.setenv("HAWKDOVE_MODEL", "scripted")
        nbclient.NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    figures = [output for output in outputs(notebook) if "image/png" in output.get("data", ())]
    assert len(figures) == sum(
        "hd.plot." in cell.source for cell in notebook.cells if cell.cell_type == "code"
    )
