"""Write the stored fits and their tables, from made-up votes. Run it with the release whose files are to be kept.

Usage: python write.py FOLDER [NAME...]
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

import hawkdove as hd

SCALE = ["Lower", "Hold", "Raise"]
MEMBERS = {"Ada": ("dove", -0.8), "Bo": ("dove", -0.4), "Zoë": ("hawk", 0.4), "李": ("hawk", 0.8)}


def votes(seed, meetings=8, rounds=3):
    """Members lean, and move towards the last round's mean. One vote is missing."""
    random, rows = np.random.default_rng(seed), []
    for meeting in range(meetings):
        mood = heard = random.normal(0, 0.6)
        for round_ in range(rounds):
            cast = [
                int(np.clip(round(lean + (mood + heard) / 2 + random.normal(0, 0.4)), -1, 1))
                for _, lean in MEMBERS.values()
            ]
            heard, date = np.mean(cast), f"{2001 + meeting // 3}-0{1 + 3 * (meeting % 3)}-15"
            for (agent, (persona, _)), vote in zip(MEMBERS.items(), cast, strict=True):
                rows.append([date, round_, agent, persona, SCALE[vote + 1], f"I say “{vote}”."])
    frame = pd.DataFrame(rows, columns=["meeting", "round", "agent", "persona", "label", "justification"])
    frame.loc[5, "label"] = None
    return frame


def evidence(frame, text=False):
    cases, random = frame["meeting"].unique(), np.random.default_rng(0)
    table = pd.DataFrame({"meeting": cases, "inflation": random.normal(2, 1, len(cases)).round(1)})
    table["unemployment"] = [np.nan, *random.normal(5, 1, len(cases) - 1).round(1)]
    if text:
        words = ["prices", "wages", "rose", "fell", "slack", "tight", "café"]
        table["summary"] = [" ".join(random.choice(words, 5)) for _ in cases]
    return table


def ordered():
    arms = [votes(seed, 6).assign(arm=arm) for seed, arm in enumerate(["plain", "briefed"])]
    frame = pd.concat(
        [each.assign(case=each.meeting, meeting=each.meeting + "/" + each.arm) for each in arms]
    )
    table = evidence(arms[0], text=True).rename(columns={"meeting": "case"})
    return hd.read_log(frame.assign(tokens=np.arange(len(frame))), evidence=table), {}


def unordered():
    frame = votes(2)
    place = pd.factorize(frame["meeting"])[0]
    frame["label"] = frame["label"].map(dict(zip(SCALE, "ABC", strict=True)))
    frame = frame.assign(
        truth=np.array(list("ABC"))[place % 3], options=np.where(place % 2, "A,B,C", "A,B,C,D")
    )
    return hd.read_log(frame, list("ABCD"), ordered=False), {}


def drift():
    frame = votes(3, 9, 2)
    return hd.read_log(frame, protocol=hd.Protocol(2, "never", "chair", ("Zoë",))), {"drift": "smooth"}


def one_round():
    frame = votes(4, 12, 1)
    return hd.read_log(frame, evidence=evidence(frame)), {}


def by_persona():
    frame = votes(5)
    options = {"emission": "persona", "slopes": "persona", "speaker_weights": True}
    priors = hd.Priors(openness=(0.5, 1.0))
    return hd.read_log(frame, evidence=evidence(frame), turns=True), options | {"priors": priors}


def approximate():
    return hd.read_log(votes(6, 8, 2), anonymous=True), {"method": "approximate", "model": "lemma2"}


def answers(fit):
    tables = {name: getattr(fit, name)() for name in ("agents", "stances", "emission", "beliefs")}
    tables["votes"] = fit.log.votes
    if fit.log.evidence is not None:
        tables["evidence"] = fit.log.evidence
    if fit.design.options.drift:
        tables["drift"] = fit.drift()
    flat = {name: table.reset_index(drop=not any(table.index.names)) for name, table in tables.items()}
    health = ("ok", "max_rhat", "min_ess", "divergences", "on_prior")
    return {
        "digest": fit.log.digest,
        "labels": fit.log.labels,
        "protocol": asdict(fit.log.protocol),
        "settings": dict(fit.settings),
        "diagnostics": {name: getattr(fit.diagnostics, name) for name in health},
        "tables": {name: json.loads(t.to_json(orient="split", index=False)) for name, t in flat.items()},
    }


if __name__ == "__main__":
    folder, *chosen = sys.argv[1:]
    for make in ordered, unordered, drift, one_round, by_persona, approximate:
        if not chosen or make.__name__ in chosen:
            log, options = make()
            path = Path(folder) / f"{make.__name__}.nc"
            hd.fit(log, chains=2, draws=20, warmup=40, retries=0, progress=False, **options).save(path)
            found = json.dumps(answers(hd.load(path)), ensure_ascii=False, default=int)
            path.with_suffix(".json").write_text(found + "\n", "utf-8")
