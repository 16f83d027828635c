"""`full.stan` through CmdStanPy, with Stan's default NUTS. The program is built in ``$STAN_CACHE_DIR``."""

import logging
import os
import shutil
import time
from pathlib import Path

import cmdstanpy
from prepared import TERMS, arguments, save


def stan_data(d):
    personas = d.persona.max() + 1
    sizes = {"N": len(d.label), "A": len(d.persona), "P": personas * (personas > 1), "K": len(d.positions)}
    sizes |= dict(zip("CFDRL", (*d.x.shape, *d.axes.shape, d.peers.shape[1]), strict=True))
    places = {"agent": d.agent + 1, "item": d.case + 1, "label": d.label + 1, "persona": d.persona + 1}
    flags = {"ranked": int(d.ordered), "talks": int(d.talks), "later": d.later.astype(int)}
    return vars(d) | sizes | places | flags | {"change": d.switch}


if __name__ == "__main__":
    data, out, chains, warmup, draws = arguments()
    cmdstanpy.utils.get_logger().setLevel(logging.ERROR)
    folder = Path(os.environ["STAN_CACHE_DIR"])
    folder.mkdir(parents=True, exist_ok=True)
    source = shutil.copy2(Path(__file__).with_name("full.stan"), folder)
    model = cmdstanpy.CmdStanModel(stan_file=source, cpp_options={"STAN_NO_RANGE_CHECKS": True})
    start = time.perf_counter()
    run = model.sample(
        stan_data(data), chains=chains, iter_warmup=warmup, iter_sampling=draws, seed=1, show_progress=False
    )
    seconds, stats = time.perf_counter() - start, run.method_variables()
    found = {k: v.reshape(chains, draws, *v.shape[1:]) for k, v in run.stan_variables().items() if k in TERMS}
    save(out, found, seconds, stats["divergent__"], stats["n_leapfrog__"])
