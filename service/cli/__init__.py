"""The `kwscope` command. A module is one command or group, and imports heavy code only when it runs."""

import os

# numpy's products here are small; on a busy machine, BLAS threads spend more time waiting for each other than working.
# Only the command owns its process, so only it sets this: here, before numpy loads. Child processes inherit it.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# pydantic would read the entry points of every installed package, in search of plugins.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
