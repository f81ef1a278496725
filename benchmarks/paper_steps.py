"""Each `paper` training step beside a plain PyTorch loop, on the device that is present."""

import sys

from benchmarks import icm_step, image_step, numerical_step

if __name__ == "__main__":
    for benchmark in (numerical_step, image_step, icm_step):
        print(f"\n{benchmark.__doc__}", file=sys.stderr)
        benchmark.main()
