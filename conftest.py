"""The tests run in a process for each core, so BLAS must not start threads of its own."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
