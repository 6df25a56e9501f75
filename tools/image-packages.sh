# For the checks that build the Dockerfile, at the root of the checkout. A private engine reaches no
# index, so packages are fetched first, to be put into stand-ins for the base images.
PACKAGES=$CACHE/compose-check

fetch_packages() {
    local pins
    pins=$(cat pyproject.toml constraints.txt apps/web/package-lock.json | cksum)
    [ "$(cat "$PACKAGES/pins" 2>/dev/null)" != "$pins" ] || return 0
    say "Fetching wheels and npm packages into $PACKAGES"
    rm -rf "$PACKAGES"/{wheels,web,pins}
    mkdir -p "$PACKAGES/web"
    .venv/bin/python -m venv "$PACKAGES/pip"
    .venv/bin/python - >"$PACKAGES/requirements.txt" <<'PYTHON'
import tomllib
with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)
print(*project["project"]["dependencies"], *project["build-system"]["requires"], sep="\n")
print(*project["project"]["optional-dependencies"]["kubernetes"], sep="\n")
PYTHON
    quietly "$PACKAGES/pip/bin/pip" download --python-version 3.11 --only-binary :all: \
        --constraint constraints.txt --requirement "$PACKAGES/requirements.txt" --dest "$PACKAGES/wheels"
    cp apps/web/{package.json,package-lock.json,.npmrc} "$PACKAGES/web"
    (cd "$PACKAGES/web" && quietly npm ci --include=dev --ignore-scripts --no-audit --no-fund \
        --cache "$PACKAGES/npm")
    rm -rf "$PACKAGES/web"
    echo "$pins" >"$PACKAGES/pins"
}

if own_engine_answers; then
    say "Using the official base images"
else
    fetch_packages
    export CREWDOCK_CHECK_PACKAGES=$PACKAGES DOCKER_BUILDKIT=0
fi
