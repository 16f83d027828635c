"""How the journals here were written, with release 6b26b86 first on the path. They are never written again.

Every input is made up. Each ``NAME.toml`` gives a finished ``NAME.jsonl``, a ``NAME-cut.jsonl`` that ends in
the middle of a line, and in ``NAME.json`` what that release sent and read back.
"""

import hashlib
import json
from pathlib import Path

from scripted_server import ScriptedServer, fill

import hawkdove as hd

HERE = Path(__file__).parent


def script(request):
    """Replies that depend on the prompt alone. In one case the dove answers in words, then unreadable."""
    if "Orders fell" in request.prompt and "Your outlook: Strong Dovish" in request.prompt:
        return "Vote: Lower"
    texts = [key for key, kind in request.properties.items() if "enum" not in kind]
    return fill(request, **dict.fromkeys(texts, "As the papers suggest."))


def write(name):
    path = HERE / f"{name}.jsonl"
    with ScriptedServer(script) as server:
        run = hd.run(HERE / f"{name}.toml", out=path, base_url=server.url, concurrency=1, progress=False)
    Path(f"{path}.lock").unlink(missing_ok=True)
    lines = path.read_bytes().splitlines(keepends=True)
    kept = 2 * len(lines) // 3
    (HERE / f"{name}-cut.jsonl").write_bytes(b"".join(lines[:kept]) + lines[kept][:40])
    log = run.log()
    read = {
        "digest": log.digest,
        "cost": run.totals.cost,
        "prompts": sorted({hashlib.sha256(r.prompt.encode()).hexdigest()[:12] for r in server.requests}),
        "votes": log.votes.to_csv(index=False).splitlines(),
    }
    (HERE / f"{name}.json").write_text(json.dumps(read, indent=1) + "\n")


if __name__ == "__main__":
    for each in ("debate", "grid", "minifed"):
        write(each)
