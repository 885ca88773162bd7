ARG BASE=python:3.13-slim
FROM $BASE

# git serves `mutate --diff`, and requirements that name a repository.
RUN apt-get update -qq \
 && apt-get install -y -qq --no-install-recommends git >/dev/null \
 && rm -rf /var/lib/apt/lists/* \
 && git config --system safe.directory '*'

# pip compiles what it installs; the base image ships its standard library without bytecode.
# Of zig's C libraries, only Linux's are ever used.
COPY requirements.lock /opt/shotgate/
RUN python -m pip install --quiet --no-cache-dir --ignore-installed --no-deps -r /opt/shotgate/requirements.lock \
 && python -m compileall -q -x 'test|-packages' "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
 && cd "$(python -c 'import ziglang; print(ziglang.__path__[0])')/lib/libc" \
 && rm -rf mingw wasi darwin include/*windows* include/*darwin* include/*macos* include/*bsd* include/*wasi*

COPY pyproject.toml README.md LICENSE /tmp/source/
COPY shotgate /tmp/source/shotgate
RUN python -m pip install --quiet --no-cache-dir --no-deps /tmp/source && rm -rf /tmp/source

# zig's cache must be found under any HOME, on any kernel, by any user. Gating the examples fills it.
ENV ZIG_GLOBAL_CACHE_DIR=/opt/shotgate/zig-cache SHOTGATE_ZIG_GLIBC=2.36 HOME=/tmp
COPY suites /tmp/warm/suites
RUN cd /tmp/warm && HOME=/tmp/warm shotgate run --jobs 1 && cd / && rm -rf /tmp/warm \
 && chmod -R a+rwX /opt/shotgate/zig-cache

COPY entrypoint.py /opt/shotgate/
LABEL org.opencontainers.image.source=https://github.com/shotgate/action \
      org.opencontainers.image.licenses=Apache-2.0
# Exec form, because a shell would drop the inputs whose names hold a hyphen.
ENTRYPOINT ["python", "/opt/shotgate/entrypoint.py"]
