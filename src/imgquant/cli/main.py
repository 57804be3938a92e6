"""The `imgquant` program: its commands, and how the process starts and ends."""

import gc
import os
import signal
import sys
from typing import NoReturn

import click

from imgquant import __version__
from imgquant.cli.commands.cluster import cluster
from imgquant.cli.commands.compress import compress
from imgquant.cli.commands.decompress import decompress, info
from imgquant.cli.commands.palette import palette
from imgquant.cli.commands.segment import segment
from imgquant.cli.commands.sweep import sweep
from imgquant.cli.streams import StandardOutputError, open_streams
from imgquant.cli.wording import complain
from imgquant.files import reason

INTERRUPTED = 130
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
EXAMPLES = """\b
Examples:
  imgquant compress photo.png -k 16
  imgquant compress photo.png -k 64 --dither auto
  imgquant compress photos/ -d out/ --json
  imgquant segment gray.png -k 3
"""


@click.group(
    commands=[compress, decompress, segment, cluster, palette, sweep, info],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=EXAMPLES,
)
@click.version_option(__version__, prog_name="imgquant")
def main() -> None:
    """Reduce images to K colors, segment them, and cluster points, with k-means."""


def run() -> NoReturn:
    """Run the command line as the whole of this process."""
    # Our matrix products are small: BLAS threads would only slow start-up and fight the workers.
    for name in BLAS_THREADS:
        os.environ.setdefault(name, "1")
    gc.set_threshold(100_000)  # Importing NumPy makes many objects, and no garbage.
    bytes(24 << 20)  # Once it has freed a block this large, glibc recycles smaller ones.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    open_streams()
    try:
        status = main(prog_name="imgquant", standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort, KeyboardInterrupt:
        status = INTERRUPTED
    except StandardOutputError as error:
        if str(error):
            complain(f"cannot write to standard output: {error}")
        status = 1
    except OSError as error:
        complain(f"{error.filename}: {reason(error)}" if error.filename else reason(error))
        sys.stdout = None  # If it is to blame, the interpreter would try it again as it exits.
        status = 1
    gc.freeze()  # This spares the interpreter a last collection over all of those objects.
    sys.exit(status)
