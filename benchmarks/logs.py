"""The logs that the speed benchmarks fit, as the arguments of `read_log` on a user's files."""

from pathlib import Path

import pandas as pd
import synthetic

import hawkdove as hd

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def reading(name: str, folder: Path, data: Path = DATA) -> dict[str, object]:
    """``bundled``, ``boe``, ``mmlu``, or a number of votes to simulate. Files are written to the folder."""
    votes, evidence = folder / f"votes-{name}.csv", folder / f"evidence-{name}.csv"
    if name == "boe":
        return {"source": str(data / "committees" / "boe_mpc" / "votes.csv")}
    if name == "mmlu":
        rows = pd.read_csv(data / "debates" / "adversary_debates" / "mmlu.csv", keep_default_na=False)
        rows.query("model == 'gpt35' and committee == '3plain'").to_csv(votes, index=False)
        return {"source": str(votes), "ordered": False, "columns": {"case": "question"}}
    if name == "bundled":
        tables = hd.example_log().votes, hd.example_log().evidence.reset_index()
    else:
        tables = synthetic.tables(int(name))
    for table, path in zip(tables, (votes, evidence), strict=True):
        table.to_csv(path, index=False)
    return {"source": str(votes), "evidence": str(evidence)}
