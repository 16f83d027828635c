"""All the evidence on counterfactuals: real reruns, held-out scores and calibration."""

import calibration
import held_out
import reruns

if __name__ == "__main__":
    for benchmark in (reruns, held_out, calibration):
        benchmark.main()
