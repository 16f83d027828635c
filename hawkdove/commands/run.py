"""``hawkdove run``: hold debates, into a journal."""

import argparse
import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from beliefs.errors import HawkdoveError
from debate.config import templates
from debate.config.models import DEFAULTS
from debate.config.settings import Settings
from debate.protocols.registry import PROTOCOLS
from hawkdove.commands import output

_OWN = {"main", "config", "out", "json", "dry_run", "all_prompts", "copy_files", "quiet"}


def add_server(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose a model."""
    add = parser.add_argument_group("model").add_argument
    add("--model", help=f"default: {DEFAULTS.model}, or that of the journal to resume")
    add("--base-url", metavar="URL", help="any OpenAI-compatible server; default: OpenAI")
    add("--api-key-env", metavar="NAME", help="the environment variable that holds this server's key")
    add("--temperature", metavar="T", help="default: 1; the word 'default' sends none")
    add(
        "--max-tokens",
        type=int,
        metavar="N",
        help="the longest reply, reasoning included; default: 1024, or more to think",
    )
    add("--max-characters", type=int, metavar="N", help="the longest text in a reply, as a schema limit")


def _switch(group: Any, flag: str, text: str) -> None:
    group.add_argument(flag, action="store_true", default=None, help=text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", nargs="?", help="a TOML file of settings, which these options override")
    add("--out", metavar="JOURNAL", help="the journal to write, or to resume")
    add("--protocol", choices=list(PROTOCOLS), help="default: debate, the latent-beliefs paper's")
    add("--dry-run", action="store_true", help="print prompts and estimate the cost; send nothing")
    add("--all-prompts", action="store_true", help="with --dry-run: every prompt, not one of each kind")
    add("--copy-files", metavar="FOLDER", help="copy our templates and profiles there, to edit")
    add("--quiet", action="store_true", help="show no progress")
    output.add_json(parser)

    cases = parser.add_argument_group("cases")
    cases.add_argument("--data", metavar="FOLDER", help="FOMC tables")
    cases.add_argument("--since", metavar="DATE")
    cases.add_argument("--until", metavar="DATE")
    cases.add_argument("--sample", choices=["all", "paper"], help="paper: 15 Raise, 30 Hold and 15 Lower")
    _switch(cases, "--upcoming", "debate the next meeting, which has no outcome yet")

    add_server(parser)
    study = parser.add_argument_group("study")
    study.add_argument("--repeats", type=int, metavar="N", help="debates of each case in each arm")
    study.add_argument(
        "--seed", type=int, metavar="N", help="for the sample and any random order of speaking"
    )
    study.add_argument("--templates", metavar="FOLDER", help="prompt templates to use in place of ours")
    _switch(study, "--recall", "also ask for each decision from its date alone")
    study.add_argument("--add", action="append", metavar="PERSONA", help="seat another member")
    study.add_argument("--remove", action="append", metavar="NAME", help="unseat a member")
    study.add_argument("--reuse", metavar="JOURNAL", help="take the opening votes from an earlier run")
    study.add_argument(
        "--meetings", nargs="+", metavar="MEETING", help="hold only these, or those in a pilot's CSV file"
    )

    add = parser.add_argument_group("limits, which may change on resuming").add_argument
    add("--concurrency", type=int, metavar="N", help="calls at once; default: 8")
    add("--budget", type=float, metavar="DOLLARS", help="for the whole journal")
    add("--token-budget", type=int, metavar="N", help="for the whole journal")
    add("--price", type=float, nargs=2, metavar=("INPUT", "OUTPUT"), help="dollars per million tokens")
    add("--timeout", type=float, metavar="SECONDS", help="for one request; default: 600")
    add("--retries", type=int, metavar="N", help="after a server error or time-out; default: 6")

    for name, protocol in PROTOCOLS.items():
        _add_own_settings(parser.add_argument_group(f"with --protocol {name}"), protocol.settings)


def _add_own_settings(group: Any, kind: type[Settings]) -> None:
    """An option for each setting that a protocol declares with `option`."""
    for name, field in kind.model_fields.items():
        flag = "--" + name.replace("_", "-")
        if field.description and field.title:
            group.add_argument(flag, metavar=field.title, help=field.description)
        elif field.description:
            _switch(group, flag, field.description)


def main(args: argparse.Namespace) -> None:
    if args.copy_files:
        _copy_files(Path(args.copy_files))
        return
    if args.out is None and not args.dry_run:
        raise HawkdoveError("Name the journal with --out, or look first with --dry-run.")
    from debate.runs import runner

    settings = {name: value for name, value in vars(args).items() if name not in _OWN}
    if args.price:
        settings["price"] = dict(zip(("input", "output"), args.price, strict=True))
    if args.dry_run:
        estimate = runner.dry_run(args.config, out=args.out, **settings)
        shown = estimate.prompts if args.all_prompts else estimate.prompts.drop_duplicates(["arm", "step"])
        for row in () if args.json else shown.itertuples():
            print(f"--- {row.meeting}: {row.step}, {row.agent} ---\n{row.prompt}\n")
        output.show({"estimate": estimate.usage} | ({"prompts": shown} if args.json else {}), args.json)
        return
    result = runner.run(args.config, out=args.out, progress=not args.quiet, **settings)
    print(json.dumps(asdict(result), indent=2, default=str) if args.json else result)


def _copy_files(folder: Path) -> None:
    sources = {"templates": templates.shipped()}
    sources |= {name: sorted(path.iterdir()) for each in PROTOCOLS.values() for name, path in each.folders}
    for target in (folder / name for name in sources):
        if target.exists():
            raise HawkdoveError(f"{target} exists, and may hold your edits. Choose another folder.")
    for name, files in sources.items():
        (folder / name).mkdir(parents=True)
        for file in files:
            shutil.copyfile(file, folder / name / file.name)
        print(folder / name)
